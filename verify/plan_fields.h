/* The members of a grant in a plan's JSON: one table for the reader and the writer. */
#pragma once

#include "verify/plan.h"

enum field_type {
    FIELD_NAME,
    FIELD_PATH,
    FIELD_VARIABLE,
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_STRINGS,
    FIELD_FLAG
};

struct grant_field {
    const char *key; /* NULL ends the table */
    unsigned kinds;  /* bit N is set if grant kind N has it */
    enum field_type type;
    size_t offset;
    uint64_t least, most; /* for a number */
    bool is_optional;     /* since format 2, and only written if it is set */
};

extern const struct grant_field grant_fields[];
