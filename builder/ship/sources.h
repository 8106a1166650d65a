/*
 * The sources bundle: every input that an image's lock pins, with Debian's signed indexes. It is a
 * plain tar, since the inputs are compressed already: sources.json, then sha256/HEX for each file.
 */
#pragma once

#include "builder/store/store.h"
#include "spec/lock.h"
#include "verify/image.h"

#define SOURCES_FORMAT 1

/* Writes the bundle for IMAGE to PATH, whole or not at all, and fetches what the store lacks. */
MUST_USE bool sources_export(struct arena *arena, const struct image *image, const char *path,
                             struct error *err);

/* Takes the WANTED files from the bundle at PATH into STORE. One that is absent is an error. */
MUST_USE bool sources_import(const char *path, const struct lock_files *wanted,
                             const struct store *store, struct error *err);

/* The same, for those of them that it has. */
MUST_USE bool sources_import_available(const char *path, const struct lock_files *wanted,
                                       const struct store *store, struct error *err);
