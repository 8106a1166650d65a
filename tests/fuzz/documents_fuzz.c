/* The readers of the inventory and of the source's index survive any bytes. */
#include "builder/image/inventory.h"
#include "builder/image/source.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = {(const char *)data, size};
    struct image_source source = SOURCE_INIT;
    struct inventory inventory;
    struct error err;

    if (inventory_parse(&arena, text, &inventory, &err))
        LIST_EACH (part, &inventory.parts)
            fuzz_require(part->kind && part->name);
    if (source_parse_index(&arena, text, &source, &err))
        TREE_EACH (node, source.local->top)
            fuzz_require(tree_find(source.local, node->path) == node);
    return 0;
}
