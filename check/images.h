/* The images that trials boot, from check/probe as it was compiled into hutch. */
#pragma once

#include "check/check.h"

/* The recipe's image, in which the probe is an application under the stock init. */
#define PLAIN "plain"

/*
 * What a hostile author could sign: the same with the probe as init, and the inventory left as it
 * was. Its plan has three more grants, each with a band of its name: `server` for the check's
 * granted canary, `identity`, and the workspace `work`.
 */
#define ROGUE "rogue"
#define ROGUE_WORKSPACE_SIZE (16 * MIB)

/* The plain one, with a plan that says that the probe is an executor. */
#define DRIVEN "driven"

/* The recipe, in the copy that they were built from. */
#define SOURCE "source"
#define RECIPE "/check/probe"

MUST_USE bool images_build(struct check *check, struct error *err);

/* The number by which the wire and the input disk know a grant of the rogue. */
ptrdiff_t images_grant_number(const struct check *check, const char *name);

/* Writes another copy of the sources and their lock beneath FOLDER, with MORE_SPEC in its spec. */
MUST_USE bool images_copy_source(struct check *check, const char *folder, mode_t mode,
                                 const char *more_spec, struct error *err);
