/* Changing one member of a policy file, and keeping the rest as it is. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct policy_edit {
    const char *member; /* "keys" */
    const char *add;    /* an item to put last in that list; or NULL */
    const char *remove; /* an item to take out of it; or NULL */
    const char *value;  /* if neither is set: the member's new JSON, or NULL to take it out */
    bool removes_by_prefix;
};

/* Editors of one file take turns. A result that policy_parse() refuses is not written. */
MUST_USE bool policy_edit(const char *path, const struct policy_edit *edit, struct error *err);
