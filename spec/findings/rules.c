/* The table of rules. */
#include "spec/findings/rules.h"

#include "base/text.h"

const struct lint_rule rules[RULE_COUNT] = {
#define RULE(id, name, severity, ...) {name, SEVERITY_##severity, __VA_ARGS__},
#include "spec/findings/rules.def"
#undef RULE
};

const struct lint_rule *rule_find(const char *name)
{
    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++)
        if (text_equal(rule->name, name))
            return rule;
    return NULL;
}

const char *rule_severity_name(const struct lint_rule *rule)
{
    return rule->severity == SEVERITY_ERROR ? "error" : "warning";
}

bool rule_can_be_silenced(const struct lint_rule *rule)
{
    return rule->severity == SEVERITY_WARNING || rule == &rules[RULE_CREDENTIAL_IN_ENV];
}
