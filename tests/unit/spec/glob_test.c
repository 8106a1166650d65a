/* Patterns, with the C library's fnmatch() as the judge where the two should agree. */
#include <fnmatch.h>

#include "base/text.h"
#include "spec/project/exclusions.h"
#include "spec/project/glob.h"
#include "spec/project/glob_index.h"
#include "tests/support/unit.h"

static const char *random_path(struct arena *arena, uint64_t *seed, const char *const *pieces,
                               size_t count)
{
    const char *path = pieces[unit_random(seed, count)];

    for (uint64_t more = unit_random(seed, 5); more > 0; more--)
        path = arena_printf(arena, "%s%s%s", path, unit_random(seed, 4) ? "" : "/",
                            pieces[unit_random(seed, count)]);
    return path;
}

TEST(single_stars_agree_with_fnmatch)
{
    static const char *const patterns[] = {"a",    "b",    ".",     "*a",   "b*", "?",
                                           "[ab]", "[!a]", "[.-a]", "[]a]", "\\*"};
    static const char *const names[] = {"a", "b", ".", "*", "]"};
    uint64_t seed = 1;
    size_t matched = 0;

    for (int round = 0; round < 15000; round++) {
        AUTO_ARENA struct arena arena = {0};
        const char *pattern = random_path(&arena, &seed, patterns, COUNT_OF(patterns));
        const char *path = random_path(&arena, &seed, names, COUNT_OF(names));
        bool matches = fnmatch(pattern, path, FNM_PATHNAME) == 0;

        if (glob_matches(pattern, path) != matches)
            unit_fail("%s against %s", pattern, path);
        assert_true(glob_matches(glob_escape(&arena, pattern), pattern));
        matched += matches;
    }
    assert_true(matched > 150);
}

TEST(double_stars_cross_folders)
{
    assert_true(glob_matches("/usr/**/test", "/usr/test"));
    assert_true(glob_matches("/usr/**/test", "/usr/lib/test/a/test"));
    assert_true(glob_matches("/usr/**", "/usr/lib/a"));
    assert_false(glob_matches("/usr/**/test", "/usr/lib/test/a"));
    assert_false(glob_matches("/usr/a**", "/usr/a/b"));
    assert_true(glob_matches("/?", "/😀"));
    assert_true(glob_matches("/a?[", "/a\xff["));
}

TEST(excludes_follow_gitignore)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings patterns = strings_split(&arena, "*.log /top cache/old", " ");

    assert_true(glob_excludes(&patterns, "a/b/c.log"));
    assert_true(glob_excludes(&patterns, "a.log/inside"));
    assert_true(glob_excludes(&patterns, "top/inside"));
    assert_true(glob_excludes(&patterns, "cache/old/a"));
    assert_false(glob_excludes(&patterns, "a/top"));
    assert_false(glob_excludes(&patterns, "a/cache/old"));
    assert_false(glob_excludes(&patterns, "cache"));
    assert_false(glob_excludes(&patterns, ""));
}

/* A matcher that backs up to every star would never finish these. */
TEST(many_stars_take_no_time)
{
    AUTO_ARENA struct arena arena = {0};
    const char *stars = "b", *name = "", *depths = "b", *path = "";

    for (int i = 0; i < 100; i++) {
        stars = arena_printf(&arena, "*a%s", stars);
        name = arena_printf(&arena, "aa%s", name);
        depths = arena_printf(&arena, "**/a/%s", depths);
        path = arena_printf(&arena, "a/a/%s", path);
    }
    assert_false(glob_matches(stars, name));
    assert_false(glob_matches(depths, path));
}

TEST(the_index_misses_no_match)
{
    static const char *const parts[] = {"a", "b", "é", "[", "*", "**", "?", "[a-b]", "\\*", "\\"};
    uint64_t seed = 11, matches = 0;

    for (int round = 0; round < 400; round++) {
        AUTO_ARENA struct arena arena = {0};
        struct spec_file file = {0};

        for (int i = 0; i < 4; i++)
            *list_push(&arena, &file.exclude) =
                arena_printf(&arena, "%s%s", i % 2 ? "/" : "",
                             random_path(&arena, &seed, parts, COUNT_OF(parts)));
        struct exclusions *exclusions = exclusions_new(&arena, &file);
        for (int i = 0; i < 30; i++) {
            const char *path = random_path(&arena, &seed, parts, 5);
            assert_int_equal(exclusions_match(exclusions, path),
                             glob_excludes(&file.exclude, path));
            matches += glob_excludes(&file.exclude, path);
        }
    }
    assert_in_range(matches, 300, 11000);
}

TEST(a_path_is_tried_with_few_of_many_patterns)
{
    static const char *const shapes[][2] = {
        {"/a/long/shared/folder/*.", "x"}, {"*-", "-*"}, {"/**/d", "/?.txt"}, {"/d", "x"}};
    AUTO_ARENA struct arena arena = {0};
    struct strings patterns = {0};

    for (size_t i = 0; i < 10000; i++)
        *list_push(&arena, &patterns) =
            arena_printf(&arena, "%s%zu%s", shapes[i % 4][0], i, shapes[i % 4][1]);
    struct glob_index *index = glob_index_new(&arena, &patterns);
    assert_in_range(glob_index_find(index, "a/long/shared/folder/d9998/f-77-.400x")->count, 3, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_misses_no_match),
        cmocka_unit_test(a_path_is_tried_with_few_of_many_patterns),
        cmocka_unit_test(single_stars_agree_with_fnmatch),
        cmocka_unit_test(double_stars_cross_folders),
        cmocka_unit_test(excludes_follow_gitignore),
        cmocka_unit_test(many_stars_take_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
