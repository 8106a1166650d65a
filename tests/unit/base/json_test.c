/* The strict JSON reader, and the writer. */
#include "base/json.h"
#include "base/json_writer.h"
#include "tests/support/unit.h"

TEST(refuses_what_cjson_lets_through)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        {"{\"a\":1,\"a\":2}", "\"a\" is repeated"},
        {"[{\"a\":1,\"\\u0061\":2}]", "\"a\" is repeated"},
        {"{} x", "column 4: this is not valid JSON"},
        {"[\"a\\u0000b\"]", "holds \\u0000"},
        {"[\"\\u12zz\"]", "unknown escape"},
        {"[\"\\", "unknown escape"},
        {"[\"\xc3(\"]", "column 3: the text is not UTF-8"},
        {"\xff\xfe{", "UTF-16"},
        {"[\"a\nb\"]", "not closed"},
        {"[01]", "malformed"},
        {"[1.]", "malformed"},
        {"[\n\x01]", "line 2, column 1: there is a control character"},
        {"{“a”: 1}", "curly quote"},
        {"// note\n{}", "no comments"},
        {"{\"a\":", "ends early"},
        {"", "ends early"},
    };
    AUTO_ARENA struct arena arena = {0};
    const cJSON *root = NULL;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(json_parse(&arena, bytes_of_text(cases[i].text), &root, &err), &err,
                          cases[i].message);
    assert_fails_with(json_parse(&arena, (struct bytes){"{}\0x", 4}, &root, &err), &err,
                      "a NUL byte");
}

TEST(bounds_depth_and_finds_repeats_in_large_objects)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    const cJSON *root = NULL;
    struct error err;

    for (int i = 0; i < 100000; i++)
        buffer_append_text(&text, "[");
    assert_fails_with(json_parse(&arena, buffer_bytes(&text), &root, &err), &err, "nested");

    buffer_clear(&text);
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "%c\"k%d\":0", i ? ',' : '{', i);
    buffer_append_text(&text, ",\"k500\":0}");
    assert_fails_with(json_parse(&arena, buffer_bytes(&text), &root, &err), &err, "\"k500\"");
}

TEST(members_are_typed_and_keys_exact)
{
    const char *text =
        "\xef\xbb\xbf{\"Size\":1,\"half\":0.5,\"big\":1e18,\"minus\":-1,\"v\":2}\r\n";
    AUTO_ARENA struct arena arena = {0};
    const cJSON *root = NULL;
    uint64_t number = 0;
    struct error err;

    assert_succeeds(json_parse(&arena, bytes_of_text(text), &root, &err), &err);
    assert_succeeds(json_need_number(root, "Size", &number, &err), &err);
    assert_int_equal(number, 1);
    assert_fails_with(json_need_number(root, "size", &number, &err), &err, "is missing");
    assert_fails_with(json_need_number(root, "half", &number, &err), &err, "whole number");
    assert_fails_with(json_need_number(root, "big", &number, &err), &err, "whole number");
    assert_fails_with(json_need_number(root, "minus", &number, &err), &err, "whole number");
    assert_fails_with(json_need_known_keys(root, "Size halfway big", &err), &err, "\"half\"");
    assert_fails_with(json_need_version(root, "v", 1, &err), &err, "format 2");
    assert_contains(err.help, "newer");
}

TEST(writes_exact_bytes)
{
    static const char *const expected[] = {
        "{\"a\":[{\"n\":1,\"t\":\"\\\"\\n\\u001b\\ufffdé\"}],\"b\":[]}",
        "{\n  \"a\": [{\"n\": 1, \"t\": \"\\\"\\n\\u001b\\ufffdé\"}],\n  \"b\": []\n}\n",
        "{\n  \"a\": [\n    {\"n\": 1, \"t\": \"\\\"\\n\\u001b\\ufffdé\"}\n  ],\n  \"b\": []\n}\n",
    };

    for (unsigned levels = 0; levels < COUNT_OF(expected); levels++) {
        AUTO_BUFFER struct buffer out = {0};
        struct json_writer json = {.out = &out, .indent_levels = levels};

        json_begin_object(&json, NULL);
        json_begin_array(&json, "a");
        json_begin_object(&json, NULL);
        json_put_number(&json, "n", 1);
        json_put_text(&json, "t", "\"\n\033\xffé");
        json_end_object(&json);
        json_end_array(&json);
        json_put_strings(&json, "b", &(struct strings){0});
        json_end_object(&json);
        assert_string_equal(buffer_text(&out), expected[levels]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_cjson_lets_through),
        cmocka_unit_test(bounds_depth_and_finds_repeats_in_large_objects),
        cmocka_unit_test(members_are_typed_and_keys_exact),
        cmocka_unit_test(writes_exact_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
