/* Findings as SARIF 2.1.0, which code review tools show on a pull request. */
#include <string.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "base/version.h"
#include "spec/lint/report.h"

static void put_message(struct json_writer *json, const char *key, const char *text)
{
    json_begin_object(json, key);
    json_put_text(json, "text", text);
    json_end_object(json);
}

static void put_tool(struct json_writer *json)
{
    json_begin_object(json, "tool");
    json_begin_object(json, "driver");
    json_put_text(json, "name", "hutch");
    json_put_text(json, "version", HUTCH_VERSION);
    json_begin_array(json, "rules");
    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++) {
        json_begin_object(json, NULL);
        json_put_text(json, "id", rule->name);
        put_message(json, "shortDescription", rule->summary);
        put_message(json, "fullDescription", rule->reason);
        put_message(json, "help", rule->reason);
        json_begin_object(json, "defaultConfiguration");
        json_put_text(json, "level", rule_severity_name(rule));
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_object(json);
}

static void put_artifact(struct json_writer *json, const char *path)
{
    AUTO_BUFFER struct buffer uri = {0};

    buffer_append_text(&uri, path[0] == '/' ? "file://" : "");
    for (path += text_starts_with(path, "./") ? 2 : 0; *path; path++)
        buffer_printf(&uri, strchr(LOWER_CASE UPPER_CASE DIGITS "/._-~", *path) ? "%c" : "%%%02X",
                      (uint8_t)*path);
    json_begin_object(json, "artifactLocation");
    json_put_text(json, "uri", buffer_text(&uri));
    json_end_object(json);
}

static void put_region(struct json_writer *json, const char *key, struct yaml_source *source,
                       struct range range, const char *snippet)
{
    struct position start = source_position(source, range.start);
    struct position end = source_position(source, range.end);

    json_begin_object(json, key);
    json_put_number(json, "startLine", start.line + 1);
    json_put_number(json, "startColumn", start.column + 1);
    json_put_number(json, "endLine", end.line + 1);
    json_put_number(json, "endColumn", end.column + 1);
    if (snippet && strlen(snippet) == range.end - range.start)
        put_message(json, "snippet", snippet);
    json_end_object(json);
}

static void put_fix(struct json_writer *json, struct document *document, const struct edit *fix)
{
    json_begin_array(json, "fixes");
    json_begin_object(json, NULL);
    json_begin_array(json, "artifactChanges");
    json_begin_object(json, NULL);
    put_artifact(json, document->path);
    json_begin_array(json, "replacements");
    json_begin_object(json, NULL);
    put_region(json, "deletedRegion", &document->yaml.source, fix->range, NULL);
    put_message(json, "insertedContent", fix->text);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

/* In a message, [text](target) is a link and {0} a placeholder. A spec's text must be neither. */
static const char *inert(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};

    for (; *text; text++) {
        if (*text == '{' || *text == '}')
            buffer_append(&out, text, 1);
        buffer_append(&out, text, 1);
        if (*text == ']' && text[1] == '(')
            buffer_append_text(&out, " ");
    }
    return arena_text(arena, buffer_text(&out));
}

static void put_result(struct json_writer *json, struct document *document,
                       const struct finding *finding)
{
    struct arena *arena = document->arena;

    json_begin_object(json, NULL);
    json_put_text(json, "ruleId", finding->rule->name);
    json_put_number(json, "ruleIndex", (uint64_t)(finding->rule - rules));
    json_put_text(json, "level", rule_severity_name(finding->rule));
    put_message(json, "message",
                inert(arena, arena_printf(arena, "%s. Help: %s", finding->message, finding->help)));
    json_begin_array(json, "locations");
    json_begin_object(json, NULL);
    json_begin_object(json, "physicalLocation");
    put_artifact(json, document->path);
    put_region(json, "region", &document->yaml.source, finding->range,
               report_excerpt(document, finding).marked);
    json_end_object(json);
    json_end_object(json);
    json_end_array(json);
    if (report_shows_fix(document, finding))
        put_fix(json, document, &finding->fix);
    json_end_object(json);
}

/* Without this, a spec that could not be read would pass for one with no findings. */
static void put_invocation(struct json_writer *json, const struct lint_report *report)
{
    AUTO_ARENA struct arena arena = {0};

    json_begin_array(json, "invocations");
    json_begin_object(json, NULL);
    json_put_bool(json, "executionSuccessful", report->unreadable.count == 0);
    json_begin_array(json, "toolExecutionNotifications");
    LIST_EACH (spec, &report->unreadable) {
        json_begin_object(json, NULL);
        json_put_text(json, "level", "error");
        put_message(json, "message", inert(&arena, spec->reason));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

void report_sarif(const struct lint_report *report, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 6};

    json_begin_object(&json, NULL);
    json_put_text(&json, "$schema",
                  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                  "sarif-schema-2.1.0.json");
    json_put_text(&json, "version", "2.1.0");
    json_begin_array(&json, "runs");
    json_begin_object(&json, NULL);
    put_tool(&json);
    put_invocation(&json, report);
    json_put_text(&json, "columnKind", "unicodeCodePoints");
    json_begin_array(&json, "results");
    LIST_EACH (document, &report->documents)
        LIST_EACH (finding, &(*document)->findings.list)
            put_result(&json, *document, finding);
    json_end_array(&json);
    json_end_object(&json);
    json_end_array(&json);
    json_end_object(&json);
}
