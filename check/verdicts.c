/* A check's findings, for people and as JSON. */
#include "check/verdicts.h"

#include <string.h>

#include "base/json_writer.h"

#define REPORT_FORMAT 1

#define WIDTH 80
#define CLAIM_INDENT 3
#define TRIAL_INDENT 5
#define NAME_WIDTH 16
#define VERDICT_WIDTH 11

#define STYLE_BOLD "1"
#define STYLE_DIM "2"

struct page {
    struct buffer *out;
    bool in_colour;
};

static void set_style(const struct page *page, const char *style)
{
    if (page->in_colour)
        buffer_printf(page->out, "\033[%sm", style);
}

static void put_verdict(const struct page *page, enum grade grade)
{
    set_style(page, grade == GRADE_HOLDS ? "32" : (grade == GRADE_FAILS ? "1;31" : "33"));
    buffer_append_text(page->out, grade_verdict(grade));
    set_style(page, "");
}

/* What stands between backticks is one word. */
static struct strings split_words(struct arena *arena, const char *text)
{
    char *copy = arena_text(arena, text);
    bool is_quoted = false;

    for (char *at = copy; *at; at++) {
        is_quoted ^= *at == '`';
        if (*at == ' ' && !is_quoted)
            *at = '\n';
    }
    return strings_split(arena, copy, "\n");
}

/* Fills lines from the column INDENT, at which the first is already. */
static void put_wrapped(const struct page *page, int indent, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings words = split_words(&arena, text);
    size_t column = (size_t)indent;

    LIST_EACH (raw, &words) {
        struct printable word = text_printable(*raw);
        bool is_first = raw == words.items;

        if (!is_first && column + 1 + strlen(word.s) > WIDTH) {
            buffer_printf(page->out, "\n%*s", indent, "");
            column = (size_t)indent;
        } else if (!is_first) {
            buffer_append_text(page->out, " ");
            column++;
        }
        buffer_append_text(page->out, word.s);
        column += strlen(word.s);
    }
}

static void put_paragraph(const struct page *page, int indent, const char *label, const char *text)
{
    buffer_printf(page->out, "\n%*s", indent, "");
    if (*label) {
        set_style(page, STYLE_DIM);
        buffer_append_text(page->out, label);
        set_style(page, "");
    }
    put_wrapped(page, indent + (int)strlen(label), text);
}

static void put_heading(const struct page *page, const struct assessment *assessment)
{
    set_style(page, STYLE_BOLD);
    buffer_printf(page->out, "%-*u%-*s", CLAIM_INDENT, assessment->number, NAME_WIDTH,
                  assessment->property->name);
    set_style(page, "");
    put_verdict(page, assessment->grade);
}

void verdicts_put_property(const struct assessment *assessment, bool in_colour, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    const struct page page = {out, in_colour};
    const struct property *property = assessment->property;

    put_heading(&page, assessment);
    put_paragraph(&page, CLAIM_INDENT, "", property->claim);
    put_paragraph(&page, CLAIM_INDENT, "",
                  arena_printf(&arena, "Enforced by %s.", property->enforced_by));
    buffer_append_text(out, "\n");
    LIST_EACH (result, &assessment->results) {
        buffer_printf(out, "\n%*s%-*s", CLAIM_INDENT, "", NAME_WIDTH, result->trial->name);
        put_verdict(&page, result->grade);
        put_paragraph(&page, TRIAL_INDENT, "tried  ", result->trial->tried);
        put_paragraph(&page, TRIAL_INDENT, "found  ", result->evidence);
    }
    buffer_append_text(out, "\n\n");
}

/* Without KVM, `isolation` is not shown anyway, and its trial says why. */
static const char *not_shown_here(const struct check *check)
{
    if (check->emulate || check->obstacle)
        return NULL;
    return platform_not_shown(check->arena, &check->platform);
}

void verdicts_put_summary(const struct check *check, const struct assessments *assessments,
                          bool in_colour, struct buffer *out)
{
    const struct page page = {out, in_colour};
    const char *not_shown = not_shown_here(check);

    buffer_printf(out, "The monitor was %s.\nIn all:\n", check->monitor->title);
    LIST_EACH (assessment, assessments) {
        size_t trials = 0;
        size_t held = 0;

        while (assessment->property->trials[trials].name)
            trials++;
        LIST_EACH (result, &assessment->results)
            held += result->grade == GRADE_HOLDS;
        put_heading(&page, assessment);
        buffer_printf(out, "%*s%zu of %zu trials hold\n",
                      VERDICT_WIDTH - (int)strlen(grade_verdict(assessment->grade)), "", held,
                      trials);
    }
    if (not_shown) {
        put_paragraph(&page, 0, "", not_shown);
        buffer_append_text(out, "\n");
    }
}

static void put_assessment(struct json_writer *json, const struct assessment *assessment)
{
    json_begin_object(json, NULL);
    json_put_number(json, "number", assessment->number);
    json_put_text(json, "name", assessment->property->name);
    json_put_text(json, "claim", assessment->property->claim);
    json_put_text(json, "enforced_by", assessment->property->enforced_by);
    json_put_text(json, "verdict", grade_verdict(assessment->grade));
    json_begin_array(json, "trials");
    LIST_EACH (result, &assessment->results) {
        json_begin_object(json, NULL);
        json_put_text(json, "name", result->trial->name);
        json_put_text(json, "tried", result->trial->tried);
        json_put_text(json, "evidence", result->evidence);
        json_put_text(json, "verdict", grade_verdict(result->grade));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void verdicts_put_json(const struct check *check, const struct assessments *assessments,
                       struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = JSON_INDENT_ALL};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", REPORT_FORMAT);
    json_put_text(&json, "monitor", check->monitor->name);
    json_put_text(&json, "accelerator", check->emulate ? "emulation" : "kvm");
    json_put_text(&json, "obstacle", check->obstacle);
    json_begin_object(&json, "platform");
    json_put_text(&json, "kind", platform_name(&check->platform));
    json_put_text(&json, "hypervisor", check->platform.hypervisor);
    json_put_text(&json, "not_shown", not_shown_here(check));
    json_end_object(&json);
    json_begin_array(&json, "properties");
    LIST_EACH (assessment, assessments)
        put_assessment(&json, assessment);
    json_end_array(&json);
    json_end_object(&json);
}
