/* Parts of a plan in words, as `inspect` and `diff` show them. None of them is escaped. */
#pragma once

#include "verify/plan.h"

#define PHRASE_EXECUTOR \
    "the run's owner may start any command, and read and write the guest's files"

/* The words as a shell would take them, quoted where need be. */
const char *phrase_command(struct arena *arena, const struct strings *words);

/* "10/s", "30/m"; or "none". */
const char *phrase_rate(struct arena *arena, const struct grant *grant);

/* Where in a request a secret is filled in. */
const char *phrase_place(struct arena *arena, const struct grant *secret);

/* What the grant lets the guest do: "writes up to 16MiB of files from /out to the host". */
const char *phrase_grant(struct arena *arena, const struct grant *grant);

/* "1 file", "2 files". */
const char *phrase_count(struct arena *arena, uint64_t count, const char *noun);
