/* Rounds of safe fixes. */
#include "spec/load/fix.h"

#include "spec/load/load.h"

/* Real chains are three long: characters, then keys, then values. */
#define ROUNDS_MAX 8

bool fix_document(struct document *document, struct fixed *fixed, struct error *err)
{
    struct arena *arena = document->arena;

    *fixed = (struct fixed){.document = document};
    for (unsigned round = 0; round < ROUNDS_MAX; round++) {
        AUTO_BUFFER struct buffer text = {0};
        struct edits edits = {0};
        struct bytes file = {0};

        LIST_EACH (finding, &fixed->document->findings.list)
            if (finding->fix.text && finding->safety == FIX_SAFE)
                *list_push(arena, &edits) = finding->fix;
        size_t count = edits_apply(&fixed->document->yaml.source, &edits, &text);
        if (count == 0)
            break;
        if (!text_file_encode(arena, &document->yaml.source.file, buffer_bytes(&text), &file, err))
            return false;

        /* A round that would turn well-formed YAML into something else is not made. */
        struct document *next = document_read(arena, document->path, file, document->scrutiny);
        if (fixed->document->yaml.is_whole && !next->yaml.is_whole)
            break;
        *fixed = (struct fixed){next, file, fixed->count + count};
    }
    return true;
}
