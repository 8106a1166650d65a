/* Reads a spec's text, and holds the order in which it is checked. */
#include "spec/document.h"

#include <string.h>

#include "base/folder.h"
#include "spec/fields/read.h"
#include "spec/lint/checks.h"
#include "spec/lint/credentials.h"
#include "spec/lint/silence.h"

/* Defaults and escapes make the canonical form larger than what it was made from. */
#define CANONICAL_SLACK 8

static struct document *read_within(struct arena *arena, const char *path, struct bytes file,
                                    enum scrutiny scrutiny, unsigned slack)
{
    struct document *document = arena_new(arena, struct document);

    *document = (struct document){
        .arena = arena, .path = path, .scrutiny = scrutiny, .findings.arena = arena};
    document->spec.path = path;
    document->spec.folder = path ? path_parent(arena, path) : NULL;
    document->yaml = yaml_read(&document->findings, file, slack);
    if (document->yaml.is_whole) {
        struct silences *silences = silences_start(document);
        fields_read(document);
        check_application(document);
        check_kernel(document);
        check_file_entries(document);
        check_grants(document);
        check_writable(document);
        check_network(document);
        check_todos(document);
        if (scrutiny >= SCRUTINY_TEXT)
            check_leaks(document);
        if (scrutiny == SCRUTINY_FILES) {
            check_local_files(document);
            check_inputs(document);
            check_program(document);
            check_lock(document);
        }
        silences_finish(silences);
    }
    findings_sort(&document->findings);
    credentials_conceal(document);
    return document;
}

struct document *document_read(struct arena *arena, const char *path, struct bytes file,
                               enum scrutiny scrutiny)
{
    return read_within(arena, path, file, scrutiny, 1);
}

bool spec_from_canonical(struct arena *arena, struct bytes text, struct spec *spec_out,
                         struct error *err)
{
    struct document *document = read_within(arena, NULL, text, SCRUTINY_FORM, CANONICAL_SLACK);

    LIST_EACH (finding, &document->findings.list)
        if (finding->rule->severity == SEVERITY_ERROR)
            return error_set(err, ERROR_INVALID, "the stored spec: %s [%s]", finding->message,
                             finding->rule->name);
    *spec_out = document->spec;
    return true;
}

void document_censor(struct document *document, struct range range)
{
    if (!document->censored)
        document->censored = arena_text(document->arena, document->yaml.source.text);
    memset(document->censored + range.start, '*', range.end - range.start);
}

bool document_edited(const struct document *document, struct edits *edits, struct bytes *file_out,
                     struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    LIST_EACH (edit, edits) {
        if (!edit->text) {
            error_set(err, ERROR_FAILED, "%s uses an anchor or an alias where it is to be changed",
                      document->path);
            return error_help(err, "make the change by hand");
        }
    }
    edits_apply(&document->yaml.source, edits, &text);
    return text_file_encode(document->arena, &document->yaml.source.file, buffer_bytes(&text),
                            file_out, err);
}
