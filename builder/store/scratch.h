/* Room for what a command needs only while it runs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/*
 * The folder NAME in hutch's cache; or $TMPDIR, else /tmp, if that can't be written. So a command
 * that only reads an image needs no home. Others may write there too: use names that they can't
 * guess.
 */
const char *scratch_folder(struct arena *arena, const char *name);

/* Frees what FOLDER holds elsewhere, just before it is removed. */
typedef void scratch_release(const char *folder);

/*
 * A new folder in $TMPDIR, else /tmp, whose name starts with PREFIX. Should a kill leave it, the
 * next call with that prefix removes it, after RELEASE if there is one; so keep *LOCK_OUT open
 * while it is in use.
 */
MUST_USE bool scratch_make_outside(struct arena *arena, const char *prefix,
                                   scratch_release *release, const char **folder_out, int *lock_out,
                                   struct error *err);

/* A new folder in SECTION of a build cache. Should a kill leave it, `hutch gc` removes it at once.
 */
MUST_USE bool scratch_make_work(struct arena *arena, const char *section, const char **folder_out,
                                struct error *err);
