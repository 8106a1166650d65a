/* The rule about the comments that `hutch init` leaves for what it could not translate. */
#include <string.h>

#include "base/text.h"
#include "spec/lint/checks.h"

void check_todos(struct document *document)
{
    LIST_EACH (comment, &document->yaml.comments) {
        const char *text = source_copy(document->arena, &document->yaml.source, *comment);

        text += strspn(text, "# \t");
        if (!text_starts_with(text, TODO_MARKER))
            continue;
        text += strlen(TODO_MARKER);
        text += strspn(text, ": \t");
        struct range marker = {
            comment->start,
            SMALLER(comment->end, comment->start + (uint32_t)strlen("# " TODO_MARKER))};
        struct finding *finding =
            finding_add(&document->findings, RULE_UNTRANSLATED, marker, "%s",
                        *text ? text_printable(text).s : "this is left to do");
        finding_help(&document->findings, finding,
                     "change the spec as needed, and then delete this comment");
    }
}
