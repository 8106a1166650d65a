/* What trim proposes for a root and a record, and how that goes into a spec. */
#include <sys/syscall.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/trim/proposal.h"
#include "spec/project/glob.h"
#include "tests/support/unit.h"

/* ENTRIES are "PATH=CONTENT" for a program or "PATH>TARGET" for a link, between spaces. */
static struct tree *tree_of(struct arena *arena, const char *entries)
{
    struct strings all = strings_split(arena, entries, " ");
    struct tree *tree = tree_new(arena);
    struct error err;

    LIST_EACH (entry, &all) {
        struct strings halves = strings_split(arena, *entry, "=>");
        const struct origin *origin = strstr(*entry, "__pycache__")
                                          ? origin_new(arena, ORIGIN_GENERATED, "bytecode")
                                          : origin_new(arena, ORIGIN_PACKAGE, "package");
        struct node node = strchr(*entry, '>')
                               ? node_link(halves.items[1], origin)
                               : node_file(bytes_of_text(halves.items[1]), 0755, origin);

        assert_succeeds(tree_add(tree, halves.items[0], &node, 0, &err), &err);
    }
    return tree;
}

static void assert_proposes(const char *entries, const char *paths, const char *keep,
                            uint64_t smallest, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    struct observation seen = {.paths = strings_split(&arena, paths, " ")};
    struct trim_options options = {.keep = strings_split(&arena, keep, " "), .smallest = smallest};
    struct proposal proposal = {0};
    struct strings found = {0};
    struct error err;

    assert_succeeds(propose_removals(&arena, tree_of(&arena, entries), &(struct spec_files){0},
                                     &seen, &options, &proposal, &err),
                    &err);
    LIST_EACH (removal, &proposal.removals)
        *list_push(&arena, &found) =
            arena_printf(&arena, "%s:%d", removal->pattern, (int)removal->size);
    assert_string_equal(strings_join(&arena, &found, " "), expected);
}

TEST(the_largest_unused_parts_go)
{
    const char *root = "/a/used=1 /a/x=22 /a/b/y=1 /a/b/c/z=22 /listed/p=1 /listed/q=1 /s*=1";

    assert_proposes(root, "/a/used /listed /absent/x", "", 0, "/a/b:3 /a/x:2 /listed/*:2 /s\\*:1");
    assert_proposes(root, "/a/used /listed", "", 3, "/a/b:3");
    assert_proposes(root, "/a/used", "/a/*/c /listed /s?", 0, "/a/b/y:1 /a/x:2");
}

TEST(one_line_takes_all_files_with_an_ending_if_none_was_used)
{
    assert_proposes("/d/a.so=1 /d/b.so=1 /d/a.py=1 /d/b.py=1 /d/c.py=1 /d/one.txt=1", "/d/a.py", "",
                    0, "/d/*.so:2 /d/b.py:1 /d/c.py:1 /d/one.txt:1");
}

TEST(links_interpreters_and_licences_stay)
{
    assert_proposes(
        "/run=#!/bin/sh /bin>usr/bin /usr/bin/sh>/etc/sh /etc/sh>../opt/./dash /etc/x=1 "
        "/opt/dash=1 /opt/x=1 /doc/a/copyright=1 /loop>loop",
        "/../run /loop/x", "", 0, "/etc/x:1 /opt/x:1");
}

TEST(bytecode_goes_with_its_source)
{
    assert_proposes("/a.py=1 /b.py=1 /__pycache__/a.x.pyc=22 /__pycache__/b.x.pyc=22",
                    "/a.py /__pycache__/a.x.pyc", "", 0, "/b.py:3");
}

TEST(whatever_was_used_still_opens)
{
    uint64_t seed = 7;

    for (int round = 0; round < 300; round++) {
        AUTO_ARENA struct arena arena = {0};
        struct tree *tree = tree_new(&arena);
        struct observation seen = {0};
        struct proposal proposal = {0};
        struct error err;

        for (int i = 0; i < 40; i++) {
            const char *path = "";
            for (uint64_t depth = 1 + unit_random(&seed, 3); depth > 0; depth--)
                path = arena_printf(&arena, "%s/%c.%c", path, "ab"[unit_random(&seed, 2)],
                                    "xy"[unit_random(&seed, 2)]);
            struct node node = i % 3 || !seen.paths.count
                                   ? node_file(bytes_of_text("x"), 0644, NULL)
                                   : node_link(seen.paths.items[0] + i % 2, NULL);
            if (tree_add(tree, path, &node, 0, &err) && unit_random(&seed, 3) == 0)
                *list_push(&arena, &seen.paths) = path;
        }
        const struct node *before[40] = {0};
        for (size_t i = 0; i < seen.paths.count; i++)
            before[i] = tree_resolve(tree, seen.paths.items[i]);

        assert_true(propose_removals(&arena, tree, &(struct spec_files){0}, &seen,
                                     &(struct trim_options){0}, &proposal, &err));
        LIST_EACH (removal, &proposal.removals)
            TREE_EACH (node, tree->top)
                if (glob_matches(removal->pattern, node->path))
                    tree_remove(tree, node);
        for (size_t i = 0; i < seen.paths.count; i++)
            assert_ptr_equal(tree_resolve(tree, seen.paths.items[i]), before[i]);
    }
}

TEST(the_kernel_keeps_the_features_that_were_used)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_join(&arena, getenv("REPO"), "tests/samples/observation-1.record");
    struct spec_kernel kernel = {"standard", strings_split(&arena, "inotify", " ")};
    struct proposal proposal = {0}, none = {0};
    struct observation seen;
    struct bytes record;
    struct error err;

    assert_succeeds(file_read(&arena, path, KIB, &record, &err), &err);
    for (size_t size = 0; size < record.size; size++)
        assert_false(observation_parse(&arena, (struct bytes){record.data, size}, &seen, &err));
    assert_succeeds(observation_parse(&arena, record, &seen, &err), &err);
    *list_push(&arena, &seen.calls) = SYS_inotify_init1;

    propose_kernel(&arena, &kernel, &seen, &proposal);
    assert_true(proposal.is_minimal);
    assert_string_equal(strings_join(&arena, &proposal.new_features, " "), "sockets sysctl");

    kernel.profile = "minimal";
    propose_kernel(&arena, &kernel, &seen, &none);
    assert_false(none.is_minimal);
    assert_int_equal(none.new_features.count, 0);
}

TEST(a_proposal_goes_into_the_spec_in_its_own_style)
{
#define START "hutch: 1\nname: a\ncommand: [/a]\n"
#define CRLF_START "hutch: 1\r\nname: a # mine\r\ncommand: [/a]\r\n"
#define JSON_START "{\"hutch\": 1, \"name\": \"a\", \"command\": [\"/a\"], "
    static const char *const cases[][2] = {
        {CRLF_START,
         CRLF_START "kernel: {profile: minimal, features: [aio]}\r\nremove: [/x/*]\r\n"},
        {START "kernel:\n  profile: standard\nremove:\n- /y # why\n",
         START "kernel:\n  profile: minimal\n  features: [aio]\nremove:\n- /y # why\n- /x/*\n"},
        {JSON_START "\"kernel\": {\"features\": [\"ipv6\"]}}",
         JSON_START "\"kernel\": {\"features\": [\"ipv6\", \"aio\"], \"profile\": \"minimal\"}, "
                    "\"remove\": [\"/x/*\"]}"},
        {START "allow: &a []\nremove: *a\n", NULL},
    };
    AUTO_ARENA struct arena arena = {0};
    struct proposal proposal = {.is_minimal = true,
                                .new_features = strings_split(&arena, "aio", " ")};
    struct bytes text;
    struct error err;

    *list_push(&arena, &proposal.removals) = (struct trim_removal){"/x/*", 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(file_write("spec", bytes_of_text(cases[i][0]), 0644, DRAFT_REPLACE, &err));
        assert_int_equal(trim_apply(&arena, &(struct spec){.path = "spec"}, &proposal, &err),
                         cases[i][1] != NULL);
        assert_succeeds(file_read(&arena, "spec", KIB, &text, &err), &err);
        assert_string_equal(text.data, cases[i][1] ? cases[i][1] : cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_unused_parts_go),
        cmocka_unit_test(one_line_takes_all_files_with_an_ending_if_none_was_used),
        cmocka_unit_test(links_interpreters_and_licences_stay),
        cmocka_unit_test(bytecode_goes_with_its_source),
        cmocka_unit_test(whatever_was_used_still_opens),
        cmocka_unit_test(the_kernel_keeps_the_features_that_were_used),
        cmocka_unit_test(a_proposal_goes_into_the_spec_in_its_own_style),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
