/* Collecting findings. */
#include "spec/findings/findings.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* A message quotes a value, which may be as long as the file. */
#define MESSAGE_MAX 1024

__attribute__((format(printf, 2, 0))) static const char *
format_message(struct arena *arena, const char *format, va_list arguments)
{
    char message[MESSAGE_MAX];

    vsnprintf(message, sizeof message, format, arguments);
    return arena_copy(arena, message, text_valid_length(message, strlen(message)));
}

struct finding *finding_add(struct findings *findings, enum rule_id id, struct range range,
                            const char *format, ...)
{
    const struct lint_rule *rule = &rules[id];
    bool is_error = rule->severity == SEVERITY_ERROR;
    va_list arguments;

    if (rule_can_be_silenced(rule) && findings->is_silenced &&
        findings->is_silenced(findings->context, rule, range))
        return NULL;
    if ((is_error ? ++findings->errors : ++findings->warnings) > FINDINGS_MAX)
        return NULL;

    struct finding *finding = list_push(findings->arena, &findings->list);
    va_start(arguments, format);
    *finding = (struct finding){.rule = rule,
                                .range = range,
                                .message = format_message(findings->arena, format, arguments),
                                .help = ""};
    va_end(arguments);
    return finding;
}

void finding_help(struct findings *findings, struct finding *finding, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (finding)
        finding->help = format_message(findings->arena, format, arguments);
    va_end(arguments);
}

void finding_fix(struct finding *finding, enum fix_safety safety, struct edit edit)
{
    if (finding) {
        finding->fix = edit;
        finding->safety = safety;
    }
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    if (a->rule != b->rule)
        return a->rule < b->rule ? -1 : 1;
    return strcmp(a->message, b->message);
}

void findings_sort(struct findings *findings)
{
    size_t kept = 0;

    list_sort(&findings->list, compare_findings);
    LIST_EACH (finding, &findings->list) {
        if (kept == 0 || compare_findings(&findings->list.items[kept - 1], finding) != 0)
            findings->list.items[kept++] = *finding;
        else if (finding->rule->severity == SEVERITY_ERROR)
            findings->errors--;
        else
            findings->warnings--;
    }
    findings->list.count = kept;
}

static const char *counted(struct arena *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *findings_tally(struct arena *arena, size_t errors, size_t warnings)
{
    if (errors && warnings)
        return arena_printf(arena, "%s and %s", counted(arena, errors, "error"),
                            counted(arena, warnings, "warning"));
    return errors ? counted(arena, errors, "error") : counted(arena, warnings, "warning");
}
