/* What hutch stores in registries, and what it makes of their refusals. */
#include "base/text.h"
#include "builder/registry/reason.h"
#include "builder/ship/push_sources.h"
#include "builder/ship/wrapper.h"
#include "tests/support/samples.h"

TEST(the_sample_wrapper_opens_and_the_samples_are_written_again_unchanged)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest part = {.text = sample_read(&arena, "sources-part-1.json")};
    struct bytes sample = sample_read(&arena, "wrapper-1.json"), written;
    struct digest digest = digest_of(part.text);
    struct lock_files files = {0};
    const cJSON *wrapper = NULL;
    struct descriptor inner;
    struct error err;

    assert_succeeds(json_parse(&arena, sample, &wrapper, &err), &err);
    assert_succeeds(wrapper_read(wrapper, &inner, &err), &err);
    assert_true(digest_equal(&inner.digest, &digest));

    assert_succeeds(json_parse(&arena, part.text, &part.json, &err), &err);
    assert_false(wrapper_is(part.json));
    assert_succeeds(wrapper_write(&arena, &part, &written, &err), &err);
    assert_string_equal(written.data, sample.data);

    JSON_EACH (layer, json_get(part.json, "layers")) {
        struct lock_file *file = list_push(&arena, &files);
        assert_succeeds(json_need_digest(layer, "digest", &file->digest, &err), &err);
        assert_succeeds(json_need_number(layer, "size", &file->size, &err), &err);
    }
    assert_string_equal(push_sources_part(&arena, &files).data, part.text.data);
}

TEST(a_later_wrapper_is_refused)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = bytes_of_text("{\"annotations\": {\"hutch.wrapper\": \"2\"}}");
    const cJSON *wrapper = NULL;
    struct descriptor inner;
    struct error err;

    assert_succeeds(json_parse(&arena, text, &wrapper, &err), &err);
    assert_fails_with(wrapper_read(wrapper, &inner, &err), &err, "has format 2");
}

TEST(a_reason_is_one_printable_line)
{
    static const char *const cases[][2] = {
        {"{\"errors\": [{\"code\": \"C\", \"message\": \"m\", \"detail\": \"d\"}]}", "m: d"},
        {"{\"errors\": [{\"message\": \"m\", \"detail\": {\"a\": [1]}}]}", "m: {\"a\":[1]}"},
        {"{\"errors\": [{\"code\": \"DENIED\", \"detail\": {}}]}", "DENIED"},
        {"{\"error\": \"invalid_grant\", \"error_description\": \"old\"}", "invalid_grant: old"},
        {"{\"details\": \"wrong password\"}", "wrong password"},
        {"\nquota used up\r\nsecond line", "quota used up"},
        {"<html>Forbidden</html>", NULL},
        {"[]", NULL},
        {"", NULL},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(text_equal(reason_of(&arena, bytes_of_text(cases[i][0])), cases[i][1]));
    assert_null(
        strpbrk(reason_of(&arena, bytes_of_text("{\"message\": \"a\\u001b[2J\\nb\"}")), "\033\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_wrapper_opens_and_the_samples_are_written_again_unchanged),
        cmocka_unit_test(a_later_wrapper_is_refused),
        cmocka_unit_test(a_reason_is_one_printable_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
