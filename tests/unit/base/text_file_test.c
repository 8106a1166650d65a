/* The text in a file, and UTF-8. */
#include "base/text.h"
#include "base/text_file.h"
#include "tests/support/unit.h"

#define FILE_OF(literal) {(literal), sizeof(literal) - 1}

TEST(a_mark_names_the_encoding_and_is_no_part_of_the_text)
{
    static const struct {
        struct bytes file;
        const char *encoding;
        bool has_mark;
    } cases[] = {
        {FILE_OF("é\r\n"), "UTF-8", false},
        {FILE_OF("\ufeffé\r\n"), "UTF-8", true},
        {FILE_OF("\xff\xfe\xe9\0\r\0\n\0"), "UTF-16LE", true},
        {FILE_OF("\xfe\xff\0\xe9\0\r\0\n"), "UTF-16BE", true},
        {FILE_OF("\xff\xfe\0\0\xe9\0\0\0\r\0\0\0\n\0\0\0"), "UTF-32LE", true},
        {FILE_OF("\0\0\xfe\xff\0\0\0\xe9\0\0\0\r\0\0\0\n"), "UTF-32BE", true},
    };
    AUTO_ARENA struct arena arena = {0};
    struct text_file file;
    struct bytes again;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_succeeds(text_file_decode(&arena, cases[i].file, &file, &err), &err);
        assert_string_equal(file.text.data, "é\r\n");
        assert_int_equal(file.text.size, strlen("é\r\n"));
        assert_string_equal(file.encoding, cases[i].encoding);
        assert_int_equal(file.has_mark, cases[i].has_mark);

        assert_succeeds(text_file_encode(&arena, &file, file.text, &again, &err), &err);
        assert_int_equal(again.size, cases[i].file.size);
        assert_memory_equal(again.data, cases[i].file.data, again.size);
    }
    assert_succeeds(text_file_decode(&arena, (struct bytes){0}, &file, &err), &err);
    assert_int_equal(file.text.size, 0);
}

TEST(no_encoding_is_guessed)
{
    static const struct {
        struct bytes file;
        const char *message;
    } cases[] = {
        {FILE_OF("h\0i\0"),
         "line 1 holds a NUL byte, as UTF-16 or UTF-32 without a byte order mark"},
        {FILE_OF("\0h\0i"), "without a byte order mark"},
        {FILE_OF("h\0\0\0"), "without a byte order mark"},
        {FILE_OF("\0\0\0h"), "without a byte order mark"},
        {FILE_OF("h\ni\n\0"), "line 3 holds a NUL byte"},
        {FILE_OF("\xff\xfeh\0i"), "begins as UTF-16LE, but byte 4 is not"},
        {FILE_OF("\xff\xfe\x00\xd8h\0"), "begins as UTF-16LE, but byte 2 is not"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct text_file file;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails_with(text_file_decode(&arena, cases[i].file, &file, &err), &err,
                          cases[i].message);
        assert_string_equal(err.help, "save the file as UTF-8");
    }
}

/* Writes CODE in SIZE bytes, whether or not UTF-8 allows that. */
static void encode(uint32_t code, size_t size, char *out)
{
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(size == 1 ? code : 0xff00U >> size | code);
}

/* Digests depend on which names are valid UTF-8, so every version of the library must agree. */
TEST(utf8_is_exactly_the_shortest_form_of_each_scalar_value)
{
    static const uint32_t ends[] = {0, 0x80, 0x800, 0x10000, 0x200000};
    char text[4];

    for (size_t size = 1; size <= sizeof text; size++) {
        for (uint32_t code = 0; code < ends[size]; code++) {
            bool is_valid =
                code >= ends[size - 1] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
            uint32_t found = UINT32_MAX;

            encode(code, size, text);
            assert_int_equal(text_decode(text, size - 1, &found), 0);
            assert_int_equal(text_decode(text, size, &found), is_valid ? size : 0);
            assert_int_equal(found, is_valid ? code : UINT32_MAX);
            text[size - 1] ^= size == 1 ? '\x80' : '\x40';
            assert_int_equal(text_decode(text, size, &found), 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mark_names_the_encoding_and_is_no_part_of_the_text),
        cmocka_unit_test(no_encoding_is_guessed),
        cmocka_unit_test(utf8_is_exactly_the_shortest_form_of_each_scalar_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
