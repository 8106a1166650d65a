/* Any bytes as a spec: findings lie within the text, and what is accepted is stored faithfully. */
#include "base/json.h"
#include "base/text.h"
#include "spec/fields/canonical.h"
#include "spec/lint/report.h"
#include "spec/load/fix.h"
#include "spec/load/load.h"
#include "tests/support/fuzz.h"

static void check_reports(struct document *document)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer json = {0};

    LIST_EACH (finding, &document->findings.list) {
        fuzz_require(finding->range.start <= finding->range.end &&
                     finding->range.end <= document->yaml.source.size);
        fuzz_require(*finding->help);
    }
    report_text(document, REPORT_PLAIN, &text);
    for (size_t i = 0; i < text.size; i++)
        fuzz_require((uint8_t)text.data[i] >= ' ' || text.data[i] == '\n');
    report_json(&(struct lint_report){.documents = {&document, 1, 1}}, &json);
}

static void check_canonical(const struct document *document, struct buffer *canonical)
{
    AUTO_BUFFER struct buffer again = {0};
    const cJSON *root = NULL;
    struct spec spec;
    struct error err;

    spec_canonical(&document->spec, canonical);
    fuzz_require(json_parse(document->arena, buffer_bytes(canonical), &root, &err));
    fuzz_require(spec_from_canonical(document->arena, buffer_bytes(canonical), &spec, &err));
    spec_canonical(&spec, &again);
    fuzz_require(text_equal(buffer_text(canonical), buffer_text(&again)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer after = {0};
    struct document *document = document_read(
        &arena, "hutch.yaml", (struct bytes){(const char *)data, size}, SCRUTINY_TEXT);
    struct fixed fixed;
    struct error err;

    check_reports(document);
    fuzz_require(fix_document(document, &fixed, &err));
    if (fixed.document->findings.errors == 0)
        check_canonical(fixed.document, &after);

    /* Fixes never change the meaning of a spec that had one. */
    if (document->findings.errors == 0 && fixed.count > 0) {
        spec_canonical(&document->spec, &before);
        fuzz_require(text_equal(buffer_text(&before), buffer_text(&after)));
    }
    return 0;
}
