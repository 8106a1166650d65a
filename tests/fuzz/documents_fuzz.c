/* The readers of the inventory, the source's index and a base's records survive any bytes. */
#include "builder/image/base_packages.h"
#include "builder/image/source.h"
#include "tests/support/fuzz.h"

static void read_as_record(struct arena *arena, const char *path, struct bytes text)
{
    struct node file = node_file(text, 0644, origin_new(arena, ORIGIN_BASE, "base"));
    struct inventory inventory = {.distro = {"debian", "13"}};
    struct tree *base = tree_new(arena);
    struct error err;

    fuzz_require(tree_add(base, path, &file, 0, &err) &&
                 tree_add(base, "/etc/os-release", &file, 0, &err));
    if (base_packages_list(arena, base, base, &inventory, &err))
        LIST_EACH (part, &inventory.parts)
            fuzz_require(part->version && part->source.name && inventory.distro.name);
}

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
    read_as_record(&arena, "/var/lib/dpkg/status", text);
    read_as_record(&arena, "/lib/apk/db/installed", text);
    return 0;
}
