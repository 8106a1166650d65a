/* What the tests of specs share. */
#pragma once

#include "base/text.h"
#include "spec/fields/canonical.h"
#include "spec/fields/document.h"
#include "spec/load/load.h"
#include "tests/support/unit.h"

/* With this in front, any other field makes a whole spec. */
#define HEAD "hutch: 1\nname: test\nbase: registry.example.org/base:1\n"

static inline struct document *read_text(struct arena *arena, const char *text)
{
    return document_read(arena, "hutch.yaml", bytes_of_text(text), SCRUTINY_TEXT);
}

/* The names of the rules that were broken, in order, with spaces between. */
static inline const char *broken_rules(const struct document *document)
{
    struct strings names = {0};

    LIST_EACH (finding, &document->findings.list)
        *list_push(document->arena, &names) = finding->rule->name;
    return strings_join(document->arena, &names, " ");
}

static inline const char *canonical_of(const struct document *document)
{
    AUTO_BUFFER struct buffer canonical = {0};

    if (document->findings.errors > 0)
        unit_fail("%s, in:\n%s", document->findings.list.items[0].message,
                  document->yaml.source.text);
    spec_canonical(&document->spec, &canonical);
    return arena_text(document->arena, buffer_text(&canonical));
}
