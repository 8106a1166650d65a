/* Extracted links lead where they do in the image, and never out of the folder. */
#include "builder/report/extraction.h"

#include "base/text.h"
#include "tests/support/unit.h"

static const char *random_path(struct arena *arena, uint64_t *seed, uint64_t name_count)
{
    static const char *const names[] = {"a", "b", "c", "..", "..", "."};
    const char *path = names[unit_random(seed, name_count)];

    for (uint64_t more = unit_random(seed, 4); more > 0; more--)
        path = arena_printf(arena, "%s/%s", path, names[unit_random(seed, name_count)]);
    return path;
}

static struct tree *random_tree(struct arena *arena, uint64_t *seed)
{
    struct tree *tree = tree_new(arena);
    struct error ignored;

    for (int i = 0; i < 12; i++) {
        const char *start = unit_random(seed, 3) ? "" : "/";
        const char *target = arena_printf(arena, "%s%s", start, random_path(arena, seed, 6));
        struct node node = unit_random(seed, 3) ? node_link(target, NULL) : node_folder(NULL);

        if (!tree_add(tree, random_path(arena, seed, 3), &node, 0, &ignored))
            continue; /* its place is taken */
    }
    return tree;
}

TEST(links_keep_their_meaning_and_stay_inside)
{
    uint64_t seed = 15, followed = 0;

    for (int round = 0; round < 500; round++) {
        AUTO_ARENA struct arena arena = {0};
        struct tree *from = random_tree(&arena, &seed), *out = tree_new(&arena);
        struct error err;

        /* The same names lie outside, for a link that escapes to land on. */
        assert_succeeds(extraction_add(out, "", from, &(struct strings){0}, &err) &&
                            extraction_add(out, "/x/root", from, &(struct strings){0}, &err),
                        &err);
        TREE_EACH (node, from->top) {
            const struct node *meant = tree_resolve(from, node->path);
            const struct node *found =
                tree_resolve(out, arena_printf(&arena, "/x/root%s", node->path));

            assert_true(!found || text_starts_with(found->path, "/x/root"));
            if (meant)
                assert_ptr_equal(found,
                                 tree_resolve(out, arena_printf(&arena, "/x/root%s", meant->path)));
            followed += meant && node->type == NODE_LINK;
        }
    }
    assert_true(followed > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(links_keep_their_meaning_and_stay_inside)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
