/* Findings as hutch's own JSON. */
#include "base/json_writer.h"
#include "spec/lint/report.h"

#define REPORT_FORMAT 1

static void put_position(struct json_writer *json, const char *key, struct yaml_source *source,
                         uint32_t offset)
{
    struct position position = source_position(source, offset);

    json_begin_object(json, key);
    json_put_number(json, "line", position.line + 1);
    json_put_number(json, "column", position.column + 1);
    json_end_object(json);
}

static void put_range(struct json_writer *json, struct yaml_source *source, struct range range)
{
    put_position(json, "start", source, range.start);
    put_position(json, "end", source, range.end);
}

static void put_finding(struct json_writer *json, struct document *document,
                        const struct finding *finding)
{
    struct excerpt excerpt = report_excerpt(document, finding);

    json_begin_object(json, NULL);
    json_put_text(json, "file", document->path);
    json_put_text(json, "rule", finding->rule->name);
    json_put_text(json, "severity", rule_severity_name(finding->rule));
    put_range(json, &document->yaml.source, finding->range);
    json_put_text(json, "message", finding->message);
    json_put_text(json, "help", finding->help);
    json_put_text(
        json, "excerpt",
        arena_printf(document->arena, "%s%s%s", excerpt.before, excerpt.marked, excerpt.after));
    if (report_shows_fix(document, finding)) {
        json_begin_object(json, "fix");
        put_range(json, &document->yaml.source, finding->fix.range);
        json_put_text(json, "text", finding->fix.text);
        json_put_bool(json, "safe", finding->safety == FIX_SAFE);
        json_end_object(json);
    }
    json_end_object(json);
}

void report_json(const struct lint_report *report, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 3};
    size_t errors = 0, warnings = 0;

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", REPORT_FORMAT);
    json_begin_array(&json, "findings");
    LIST_EACH (document, &report->documents) {
        LIST_EACH (finding, &(*document)->findings.list)
            put_finding(&json, *document, finding);
        errors += (*document)->findings.errors;
        warnings += (*document)->findings.warnings;
    }
    json_end_array(&json);
    json_put_number(&json, "errors", errors);
    json_put_number(&json, "warnings", warnings);
    json_begin_array(&json, "unreadable");
    LIST_EACH (spec, &report->unreadable) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "file", spec->path);
        json_put_text(&json, "message", spec->reason);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

void report_rules_json(struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 3};

    json_begin_object(&json, NULL);
    json_begin_array(&json, "rules");
    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "rule", rule->name);
        json_put_text(&json, "severity", rule_severity_name(rule));
        json_put_text(&json, "summary", rule->summary);
        json_put_text(&json, "reason", rule->reason);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}
