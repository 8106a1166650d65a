/* Reads a spec's text, and holds the order in which it is checked. */
#include "spec/load/load.h"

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
