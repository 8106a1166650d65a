/* Saying how two trees that should be equal differ. */
#include "builder/tree/compare.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "builder/tree/content.h"

/* Enough to show a pattern, and few enough for one message. */
#define LINES_MAX 6

/* NULL if they are equal. */
static const char *difference(const struct node *a, const struct node *b)
{
    if (!a || !b)
        return a ? "exists only the first time" : "exists only the second time";
    if (a->type != b->type)
        return "differs in type";
    if (!text_equal(a->target, b->target))
        return "differs in its target";
    if (!digest_equal(&a->digest, &b->digest))
        return "differs in content";
    return a->mode == b->mode ? NULL : "differs in mode";
}

static bool describe(const struct node *a, const struct node *b, size_t *count, struct buffer *out,
                     struct error *err)
{
    const char *how = difference(a, b);
    uint64_t offset = 0;

    if (!how || ++*count > LINES_MAX)
        return true;
    buffer_printf(out, "\n%s %s", text_printable((a ? a : b)->path).s, how);
    if (!a || !b || a->type != b->type || digest_equal(&a->digest, &b->digest))
        return true;
    if (!content_first_difference(a, b, &offset, err))
        return false;
    buffer_printf(out, ", from byte %" PRIu64, offset);
    return true;
}

bool tree_describe_differences(const struct tree *first, const struct tree *second,
                               struct buffer *out, struct error *err)
{
    size_t count = 0;

    TREE_EACH (node, first->top)
        if (!describe(node, tree_find(second, node->path), &count, out, err))
            return false;
    TREE_EACH (node, second->top)
        if (!tree_find(first, node->path) && !describe(NULL, node, &count, out, err))
            return false;
    if (count > LINES_MAX)
        buffer_printf(out, "\nand %zu more", count - LINES_MAX);
    return true;
}
