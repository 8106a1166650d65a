/*
 * Any bytes as a Dockerfile, and after a form feed as its .dockerignore. The spec is well-formed,
 * has no field but those meant, and lint finds each todo.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/fields/document.h"
#include "spec/init/dockerfile/translate.h"
#include "spec/load/load.h"
#include "tests/support/fuzz.h"

static void check_spec(const struct outline *outline)
{
    const char *text = outline_write(outline);
    struct document *document =
        document_read(outline->arena, "hutch.yaml", bytes_of_text(text), SCRUTINY_TEXT);
    size_t todos = 0;

    /* YAML limits a key to 1,024 characters. */
    LIST_EACH (variable, &outline->env)
        if (strlen(variable->name) > 1000)
            return;
    fuzz_require(document->yaml.is_whole);
    LIST_EACH (finding, &document->findings.list) {
        fuzz_require(finding->rule != &rules[RULE_UNKNOWN_KEY]);
        todos += finding->rule == &rules[RULE_UNTRANSLATED];
    }
    fuzz_require(todos == outline->todos.count || document->findings.list.count >= FINDINGS_MAX);
    LIST_EACH (grant, &document->spec.grants)
        fuzz_require(grant->kind != SPEC_GRANT_EGRESS && grant->kind != SPEC_GRANT_OUTPUT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = arena_copy(&arena, data, size), *feed = memchr(text, '\f', size);
    const char *repo = getenv("REPO");

    /* A small project, so that COPY finds files. Nothing is written there. */
    struct outline outline = {&arena, arena_printf(&arena, "%s/recipes/node", repo ? repo : "."),
                              .name = "name"};
    const struct dockerfile_request request = {
        .name = "Dockerfile",
        .file = {text, feed ? (size_t)(feed - text) : size},
        .ignore_name = ".dockerignore",
        .ignore = feed ? feed + 1 : NULL,
    };
    struct error err;

    if (dockerfile_translate(&request, &outline, &err)) {
        (void)outline_report(&outline);
        check_spec(&outline);
    }
    return 0;
}
