/* The linter's findings as diagnostics, and their fixes as code actions. */
#include <string.h>

#include "base/text.h"
#include "spec/lint/silence.h"
#include "spec/load/fix.h"
#include "spec/load/load.h"
#include "spec/lsp/request.h"

/* The protocol's DiagnosticSeverity. */
static const unsigned severities[] = {[SEVERITY_ERROR] = 1, [SEVERITY_WARNING] = 2};

static struct document *lint(const struct lsp_request *request)
{
    return document_read(request->arena, request->path,
                         (struct bytes){request->source.text, request->source.size},
                         request->path ? SCRUTINY_FILES : SCRUTINY_TEXT);
}

static void put_diagnostic(struct lsp_request *request, const struct finding *finding)
{
    json_begin_object(request->json, NULL);
    put_range(request, "range", finding->range);
    json_put_number(request->json, "severity", severities[finding->rule->severity]);
    json_put_text(request->json, "code", finding->rule->name);
    json_put_text(request->json, "source", "hutch");
    json_put_text(request->json, "message",
                  arena_printf(request->arena, "%s\n%s", finding->message, finding->help));
    json_end_object(request->json);
}

void put_diagnostics(struct lsp_request *request)
{
    const struct document *document = lint(request);

    json_begin_array(request->json, "diagnostics");
    LIST_EACH (finding, &document->findings.list)
        put_diagnostic(request, finding);
    json_end_array(request->json);
}

/* A client may ask for some kinds only; "source" takes in "source.fixAll". */
static bool is_wanted(const struct lsp_request *request, const char *kind)
{
    const cJSON *only = json_get(json_get(request->params, "context"), "only");

    JSON_EACH (wanted, only)
        if (cJSON_IsString(wanted) && text_starts_with(kind, wanted->valuestring))
            return true;
    return !json_first(only);
}

static void put_action(struct lsp_request *request, const char *title,
                       const struct finding *finding, struct edit edit, bool is_preferred)
{
    struct json_writer *json = request->json;

    json_begin_object(json, NULL);
    json_put_text(json, "title", title);
    json_put_text(json, "kind", finding ? "quickfix" : "source.fixAll");
    json_put_bool(json, "isPreferred", is_preferred);
    json_begin_array(json, "diagnostics");
    if (finding)
        put_diagnostic(request, finding);
    json_end_array(json);
    json_begin_object(json, "edit");
    json_begin_object(json, "changes");
    json_begin_array(json, request->uri);
    put_text_edit(request, NULL, edit);
    json_end_array(json);
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

static const char *title_of(struct arena *arena, const struct finding *finding)
{
    const char *text = finding->fix.text + strspn(finding->fix.text, ", \t\r\n");

    if (!*text)
        return *finding->fix.text ? "Use plain spaces" : "Remove it";
    return arena_printf(arena, "%s %s",
                        finding->fix.range.start == finding->fix.range.end ? "Add" : "Write",
                        text_printable(text).s);
}

static void put_quick_fixes(struct lsp_request *request, const struct document *document)
{
    const struct yaml_source *source = &request->source;
    const cJSON *range = json_get(request->params, "range");
    uint32_t first = source_line_at(source, request_offset(request, json_get(range, "start")));
    uint32_t last = source_line_at(source, request_offset(request, json_get(range, "end")));

    LIST_EACH (finding, &document->findings.list) {
        if (source_line_at(source, finding->range.start) > last ||
            source_line_at(source, finding->range.end) < first)
            continue;
        struct edit silence = silence_edit(document, finding);
        if (finding->fix.text)
            put_action(request, title_of(request->arena, finding), finding, finding->fix, true);
        if (silence.text)
            put_action(
                request,
                arena_printf(request->arena, "Silence %s here, with a reason", finding->rule->name),
                finding, silence, false);
    }
}

void answer_code_actions(struct lsp_request *request)
{
    struct document *document = lint(request);
    struct fixed fixed;
    struct error err;

    json_begin_array(request->json, "result");
    if (is_wanted(request, "quickfix"))
        put_quick_fixes(request, document);
    if (is_wanted(request, "source.fixAll") && fix_document(document, &fixed, &err) &&
        fixed.count > 0)
        put_action(request, "Make all safe fixes", NULL,
                   (struct edit){{0, request->source.size}, fixed.document->yaml.source.text},
                   false);
    json_end_array(request->json);
}
