/* Edits and safe fixes change what they should, and keep comments and layout. */
#include "spec/load/fix.h"
#include "tests/unit/spec/specs.h"

static const char *extended(struct arena *arena, const char *text, const char *items)
{
    struct document *document = read_text(arena, text);
    struct strings list = strings_split(arena, items, " ");
    struct edits edits = {0};
    struct bytes file = {0};
    struct error err;

    *list_push(arena, &edits) =
        edit_extend(arena, &document->yaml, document->yaml.root, "remove", &list);
    return document_edited(document, &edits, &file, &err) ? file.data
                                                          : arena_text(arena, err.message);
}

TEST(a_list_grows_in_its_own_style)
{
    static const char *const rows[][2] = {
        {"name: a  # note", "name: a  # note\nremove: [/x, \"/y?\"]"},
        {"run: |\n  a\n\n# end\n", "run: |\n  a\n\nremove: [/x, \"/y?\"]\n# end\n"},
        {"remove: []\n", "remove: [/x, \"/y?\"]\n"},
        {"remove: [/a]  # note\n", "remove: [/a, /x, \"/y?\"]  # note\n"},
        {"remove:\r\n  - /a  # note\r\nname: a\r\n",
         "remove:\r\n  - /a  # note\r\n  - /x\r\n  - \"/y?\"\r\nname: a\r\n"},
        {"{\"name\": \"a\"}", "{\"name\": \"a\", \"remove\": [\"/x\", \"/y?\"]}"},
        {"{\n\t\"remove\": [\n\t\t\"/a\"\n\t]\n}",
         "{\n\t\"remove\": [\n\t\t\"/a\",\n\t\t\"/x\",\n\t\t\"/y?\"\n\t]\n}"},
        {"\ufeffname: a\n", "\ufeffname: a\nremove: [/x, \"/y?\"]\n"},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(extended(&arena, rows[i][0], "/x /y?"), rows[i][1]);
    const char *name = arena_printf(&arena, "/%040d", 0);
    assert_string_equal(extended(&arena, "name: a\n", arena_printf(&arena, "%s %s", name, name)),
                        arena_printf(&arena, "name: a\nremove:\n  - %s\n  - %s\n", name, name));
}

TEST(a_list_that_an_alias_shares_is_left_alone)
{
    AUTO_ARENA struct arena arena = {0};

    assert_contains(extended(&arena, "command: &a [/a]\nremove: *a\n", "/x"),
                    "an anchor or an alias");
    assert_contains(extended(&arena, "remove: &a [/a]\ncommand: *a\n", "/x"),
                    "an anchor or an alias");
}

static const char *fixed_text(struct arena *arena, const char *fragment)
{
    struct fixed fixed;
    struct error err;

    assert_succeeds(
        fix_document(read_text(arena, arena_printf(arena, HEAD "%s", fragment)), &fixed, &err),
        &err);
    return fixed.document->yaml.source.text + strlen(HEAD);
}

TEST(safe_fixes_are_made)
{
    static const char *const rows[][2] = {
        {"pakages: jq  curl  # tools\n", "packages: [jq, curl]  # tools\n"},
        {"command: /bin/a -n 'b c' \"d\\\"\" e\\ f ''",
         "command: [/bin/a, -n, \"b c\", \"d\\\"\", \"e f\", \"\"]"},
        {"limits:\n\u00a0\u00a0cpus:\u00a0500m\n  io: '1MiB'",
         "limits:\n  cpus: 0.5\n  io: \"1MiB/s\""},
        {"env: {A: “a \"b\"”, B: ‘c’}", "env: {A: \"a \\\"b\\\"\", B: \"c\"}"},
        {"packages: [a1, a1, b1, a1, a1]", "packages: [a1, b1]"},
        {"packages:\n  - a1  # first\n  - a1\n  - b1\n", "packages:\n  - a1  # first\n  - b1\n"},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(fixed_text(&arena, rows[i][0]), rows[i][1]);
}

TEST(choices_and_comments_are_left_to_the_author)
{
    static const char *const fragments[] = {
        "limits: {memory: 256M, scratch: 64, time: 90}",
        "command: /bin/a | /bin/b",
        "command: /bin/a $HOME",
        "packages: [bash]",
        "grants: {a: {egress: [example.org]}}",
        "packages: [jq]\npakages: [curl]",
        "packages:\n  - jq\n  - jq  # why\n",
        "packages: [jq,  # why\n  jq]",
        "env: {A: a\u00a0b}",
        "limits:\n\tcpus: 1",
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(fragments); i++) {
        assert_string_not_equal(
            broken_rules(read_text(&arena, arena_printf(&arena, HEAD "%s", fragments[i]))), "");
        assert_string_equal(fixed_text(&arena, fragments[i]), fragments[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_grows_in_its_own_style),
        cmocka_unit_test(a_list_that_an_alias_shares_is_left_alone),
        cmocka_unit_test(safe_fixes_are_made),
        cmocka_unit_test(choices_and_comments_are_left_to_the_author),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
