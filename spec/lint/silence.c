/* Comments that silence a warning. */
#include "spec/lint/silence.h"

#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"

#define MARKER "hutch-ignore"

struct silence {
    struct range comment;
    const struct lint_rule *rule;
    uint32_t line;
    bool is_used;
};

struct silences {
    struct document *document;
    struct LIST_OF(struct silence) list; /* sorted by line and rule */
};

static void refuse(struct document *document, struct range comment, const char *message,
                   const char *help)
{
    struct finding *finding =
        finding_add(&document->findings, RULE_BAD_SILENCE, comment, "%s", message);
    finding_help(&document->findings, finding, "%s", help);
}

static void refuse_name(struct document *document, struct range comment, const char *name)
{
    struct suggestion suggestion = {.typed = name};

    for (size_t i = 0; i < RULE_COUNT; i++)
        suggestion_consider(&suggestion, rules[i].name);
    refuse(document, comment,
           arena_printf(document->arena, "no rule is named \"%s\"", text_printable(name).s),
           suggestion.best ? arena_printf(document->arena, "did you mean %s?", suggestion.best)
                           : "write # " MARKER
                             " RULE: REASON, with the name in the warning's brackets");
}

/* The rule that a comment silences; or NULL, with a finding if it was meant to silence one. */
static const struct lint_rule *read_comment(struct document *document, struct range comment)
{
    const char *text = document->yaml.source.text + comment.start;

    text += strspn(text, "# \t");
    if (!text_starts_with(text, MARKER))
        return NULL;
    text += strlen(MARKER);
    text += strspn(text, ": \t");
    const char *name = arena_copy(document->arena, text, strcspn(text, ": \t\r\n"));
    const struct lint_rule *rule = rule_find(name);
    text += strlen(name);

    if (!rule)
        refuse_name(document, comment, name);
    else if (!rule_can_be_silenced(rule))
        refuse(document, comment,
               arena_printf(document->arena, "%s is an error, and can't be silenced", name),
               "mend its cause, and remove this comment");
    else if (strchr("\r\n", text[strspn(text, ": \t")]))
        refuse(document, comment, "this comment gives no reason, so it silences nothing",
               arena_printf(document->arena, "write # " MARKER " %s: why it is fine here", name));
    else
        return rule;
    return NULL;
}

static bool is_comment_or_blank(const struct yaml_source *source, uint32_t line)
{
    const char *text = source->text + source->line_starts.items[line];
    return strchr("#\r\n", text[strspn(text, " \t")]);
}

static int compare_silences(const void *left, const void *right)
{
    const struct silence *a = left, *b = right;

    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return (a->rule > b->rule) - (a->rule < b->rule);
}

static bool is_silenced(void *context, const struct lint_rule *rule, struct range range)
{
    struct silences *silences = context;
    struct silence wanted = {.rule = rule,
                             .line = source_line_at(&silences->document->yaml.source, range.start)};
    struct silence *found = bsearch(&wanted, silences->list.items, silences->list.count,
                                    sizeof wanted, compare_silences);

    if (found)
        found->is_used = true;
    return found;
}

struct silences *silences_start(struct document *document)
{
    const struct yaml_source *source = &document->yaml.source;
    struct silences *silences = arena_new(document->arena, struct silences);
    uint32_t line = 0;

    silences->document = document;
    LIST_EACH (comment, &document->yaml.comments) {
        const struct lint_rule *rule = read_comment(document, *comment);
        if (!rule)
            continue;
        line = LARGER(line, source_line_at(source, comment->start));
        while (line + 1 < source->line_starts.count && is_comment_or_blank(source, line))
            line++;
        *list_push(document->arena, &silences->list) =
            (struct silence){.comment = *comment, .rule = rule, .line = line};
    }
    list_sort(&silences->list, compare_silences);
    if (silences->list.count > 0) {
        document->findings.is_silenced = is_silenced;
        document->findings.context = silences;
    }
    return silences;
}

void silences_finish(struct silences *silences)
{
    struct document *document = silences->document;

    document->findings.is_silenced = NULL;
    if (document->scrutiny != SCRUTINY_FILES || document->findings.errors > 0)
        return;

    LIST_EACH (silence, &silences->list)
        if (!silence->is_used)
            refuse(document, silence->comment,
                   arena_printf(document->arena, "there is no %s warning to silence here",
                                silence->rule->name),
                   "remove the comment, or move it to the line of the warning");
}

struct edit silence_edit(const struct document *document, const struct finding *finding)
{
    const struct yaml_source *source = &document->yaml.source;
    uint32_t start = source_line(source, source_line_at(source, finding->range.start)).start;

    if (!rule_can_be_silenced(finding->rule) || finding->rule == &rules[RULE_BAD_SILENCE] ||
        document->yaml.root->is_flow)
        return (struct edit){0};
    return (struct edit){{start, start},
                         arena_printf(document->arena, "%*s# " MARKER " %s: %s",
                                      (int)strspn(source->text + start, " "), "",
                                      finding->rule->name, source_newline(source))};
}
