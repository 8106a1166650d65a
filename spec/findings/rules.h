/* The linter's rules. Their names are stable: comments and CI settings refer to them. */
#pragma once

#include <stdbool.h>

enum rule_id {
#define RULE(id, ...) RULE_##id,
#include "spec/findings/rules.def"
#undef RULE
    RULE_COUNT
};

enum severity { SEVERITY_ERROR, SEVERITY_WARNING };

struct lint_rule {
    const char *name;
    enum severity severity;
    const char *summary, *reason;
    const char *wrong, *right; /* parts of a spec; the tests lint both */
};

extern const struct lint_rule rules[RULE_COUNT];

/* NULL if no rule has that name. */
const struct lint_rule *rule_find(const char *name);

/* Warnings can be, and the one error that rests on a guess and has no other way out. */
bool rule_can_be_silenced(const struct lint_rule *rule);

/* "error" or "warning". */
const char *rule_severity_name(const struct lint_rule *rule);
