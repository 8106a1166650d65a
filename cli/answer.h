/* What the commands that make something share: where it goes, and how they report it. */
#pragma once

#include <stdint.h>

#include "base/command.h"

/* A member of the JSON form. Text that is NULL is null. */
struct answer_member {
    const char *key; /* NULL ends a table */
    const char *text;
    const uint64_t *number; /* in place of `text` */
};

/* Prints MEMBERS as one object for --format json. Otherwise it prints LINE, unless that is NULL. */
void answer_print(const struct invocation *call, const char *line,
                  const struct answer_member *members);

/* Refuses `-o -`, which elsewhere means stdout and here would make a file of that name. */
MUST_USE bool answer_check_output(const struct invocation *call, struct error *err);
