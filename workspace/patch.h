/* One change as git's diffs have it. Nothing that a terminal would act on is ever written. */
#pragma once

#include <stdio.h>

#include "workspace/change_set.h"

enum patch_purpose {
    PATCH_FOR_GIT,     /* what is not plain text becomes a binary patch */
    PATCH_FOR_READING, /* it is escaped, or only its size is given */
};

/* PREFIX comes before the change's path, and is empty or ends with a slash. libgit2 must be set up.
 */
MUST_USE bool patch_write(FILE *out, enum patch_purpose purpose, const char *prefix,
                          const struct path_change *change, struct error *err);

/* Appends each line of TEXT after INDENT, with escapes for all but its tabs. */
void patch_append_lines(struct buffer *out, const char *indent, struct bytes text);
