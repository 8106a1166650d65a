/* What is wrong with a spec: where, under which rule, and what to do about it. */
#pragma once

#include "spec/findings/rules.h"
#include "spec/findings/source.h"

/* Nobody reads further. Those beyond are still counted. */
#define FINDINGS_MAX 1000

/* Replaces a range of the text. */
struct edit {
    struct range range;
    const char *text;
};

/* A safe fix makes no choice for the author. `--fix` applies those; an editor offers all. */
enum fix_safety { FIX_SAFE, FIX_GUESS };

struct finding {
    const struct lint_rule *rule;
    struct range range;
    const char *message, *help; /* may hold a user's text as it is */
    struct edit fix;            /* its text is NULL if there is none */
    enum fix_safety safety;
};

/* Starts as {.arena = arena}. */
struct findings {
    struct arena *arena;
    struct LIST_OF(struct finding) list;
    size_t errors, warnings;

    /* Asked before a finding that can be silenced is added, if set. */
    bool (*is_silenced)(void *context, const struct lint_rule *rule, struct range range);
    void *context;
};

/* Returns the finding for the two calls below, or NULL if it is not listed, which they accept. */
struct finding *finding_add(struct findings *findings, enum rule_id id, struct range range,
                            const char *format, ...) PRINTF_LIKE(4);
void finding_help(struct findings *findings, struct finding *finding, const char *format, ...)
    PRINTF_LIKE(3);
void finding_fix(struct finding *finding, enum fix_safety safety, struct edit edit);

/* Puts them in the order of the text, and drops those that aliases repeated. */
void findings_sort(struct findings *findings);

/* "2 errors and 1 warning". */
const char *findings_tally(struct arena *arena, size_t errors, size_t warnings);
