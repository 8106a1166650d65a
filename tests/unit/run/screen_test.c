/* Only what is on the list reaches a terminal, however it is cut up. */
#include <string.h>

#include "base/text.h"
#include "launch/worker/screen.h"
#include "tests/support/unit.h"

#define ROUNDS 20000

static void filter(struct bytes input, bool is_full, size_t step, struct buffer *out)
{
    struct guest_screen screen = {.is_full = is_full};

    for (size_t at = 0; at < input.size; at += step)
        screen_filter(&screen, (struct bytes){input.data + at, SMALLER(step, input.size - at)},
                      out);
    screen_restore(&screen, out);
}

TEST(each_sequence_has_its_fate)
{
    static const struct {
        const char *input, *plain, *full; /* NULL where it passes as it is */
    } rows[] = {
        {"h\xc3\xa9\t\xf0\x9f\x98\x80\r\b\n", NULL, NULL},
        {"\033[38:2::1:2:3;1mx\033[m", NULL, NULL},
        {"\033[8mhidden", "\033[8mhidden\033[m", "\033[8mhidden\033[m"},
        {"a\033]52;c;eA==\ab", "ab", "ab"},
        {"a\033]8;;https://example.org\033\\b", "ab", "ab"},
        {"a\033]0;never closed\nb", "a\nb", "a\nb"},
        {"a\033P+q544e\033\\\033_Gi=1\033\\\033ktitle\033\\b", "ab", "ab"},
        {"\033[21t\033[c\033[>c\033Z\033[5n\033[?6n\033[?1$p\033[?u\033[>4;2m\033[i\033c\005", "",
         ""},
        {"\xc2\x9d"
         "0;x\xc2\x9c\xc2\x9b",
         "0;x", "0;x"},
        {"\x9b"
         "c\xe2\x82"
         "d",
         "\xef\xbf\xbd"
         "c\xef\xbf\xbd"
         "d",
         "\xef\xbf\xbd"
         "c\xef\xbf\xbd"
         "d"},
        {"\033\033]0;x\a\033[1\030t", "t", "t"},
        {"\033[2J\033[3;4H\0337\033M\033[2 q\033[6n\a", "", NULL},
        {"50%\r\033[K", NULL, NULL},
        {"\033[1;9r\033(0", "", "\033[1;9r\033(0\017\033(B\033)B\033[4l\0337\033[r\0338"},
        {"\033[?1049;3;2004h\033[?25l\033[?2004l\033=", "",
         "\033[?1049h\033[?2004h\033[?25l\033[?2004l\033=\033[?25h\033[?1049l\033>"},
    };

    for (size_t i = 0; i < COUNT_OF(rows) * 4; i++) {
        AUTO_BUFFER struct buffer out = {0};
        const char *input = rows[i / 4].input;
        const char *wanted = i % 2 ? rows[i / 4].full : rows[i / 4].plain;

        filter(bytes_of_text(input), i % 2, i % 4 < 2 ? 1 : 4096, &out);
        assert_string_equal(buffer_text(&out), wanted ? wanted : input);
    }
}

TEST(a_sequence_that_is_too_long_is_dropped)
{
    AUTO_BUFFER struct buffer input = {0};
    AUTO_BUFFER struct buffer out = {0};

    buffer_printf(&input, "a\033[%0*dmb", SCREEN_SEQUENCE_MAX, 1);
    filter(buffer_bytes(&input), true, 7, &out);
    assert_string_equal(buffer_text(&out), "ab");
}

TEST(nothing_but_colour_comes_of_any_bytes)
{
    static const char alphabet[] = "\033\033\033[[]P\\\a\030\n0;:?>m tcn\xc2\x9b\x9d\xe2\x82\xac";
    uint64_t seed = 17;

    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER struct buffer out = {0};
        char input[24];
        uint32_t code = 0;

        for (size_t i = 0; i < sizeof input; i++)
            input[i] = alphabet[unit_random(&seed, sizeof alphabet)];
        filter((struct bytes){input, sizeof input}, false, 1 + unit_random(&seed, 5), &out);
        for (size_t at = 0, size = 0; at < out.size; at += size) {
            size = text_decode(out.data + at, out.size - at, &code);
            assert_true(size > 0 && (code == 033 || code == '\n' || (code >= ' ' && code < 0x7f) ||
                                     code >= 0xa0));
            if (code == 033)
                assert_true(out.data[at + 1] == '[' &&
                            out.data[at + 2 + strspn(buffer_text(&out) + at + 2, "0;:")] == 'm');
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sequence_has_its_fate),
        cmocka_unit_test(a_sequence_that_is_too_long_is_dropped),
        cmocka_unit_test(nothing_but_colour_comes_of_any_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
