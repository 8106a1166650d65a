/* Changing a spec's text: for a report, or for good. */
#include "spec/fields/document.h"

#include <string.h>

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
