/*
 * ${NAME} in the addresses and logins of pip's and npm's files. Whoever wrote a project chooses
 * where its addresses lead, so its files get only the variables that the user names.
 */
#pragma once

#include "base/command.h"

#define OPTION_EXPAND \
    {.name = "expand", \
     .value = "NAME", \
     .repeats = true, \
     .help = "let the project's pip and npm files use this variable"}

/* Refuses an --expand that is no variable's name, or that would give away a signing key. */
MUST_USE bool variables_check_option(const struct invocation *call, struct error *err);

/*
 * TEXT with each variable that is set replaced by its value; others stay as they are written, as in
 * pip and npm. One that is set and is not among ALLOWED is an error. For the user's own settings,
 * ALLOWED is NULL and allows any.
 */
MUST_USE bool variables_expand(struct arena *arena, const char *text, const struct strings *allowed,
                               const char **expanded_out, struct error *err);
