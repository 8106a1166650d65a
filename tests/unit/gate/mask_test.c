/* Masking gives the same bytes however a reply is cut up, and its delays tell nothing. */
#include "launch/gate/mask.h"

#include "launch/gate/boundaries.h"
#include "tests/support/unit.h"

#define SECRET "sk-a/b\"c+0123"
#define LITERAL(text) ((struct bytes){text, sizeof(text) - 1})

static struct arena arena;

static struct mask mask_of(const char *secret)
{
    struct mask mask = {0};

    assert_true(mask_add(&arena, &mask, secret, 1));
    return mask;
}

TEST(each_form_is_masked)
{
    AUTO_BUFFER struct buffer text = {0};
    struct mask mask = mask_of(SECRET);

    assert_true(mask_add(&arena, &mask, "k-a/b\"c+0123", 2));
    assert_true(mask_add(&arena, &mask, "is-not-in-the-text", 4));
    buffer_append_text(&text, SECRET " sk-a%2Fb%22c%2B0123 sk-a%252Fb%2522c%252B0123 "
                                     "sk-a\\/b\\\"c+0123 c2stYS9iImMrMDEyMw==");
    assert_int_equal(mask_apply(&mask, &text), 1 | 2);
    assert_string_equal(text.data, "************* ******************* ************************* "
                                   "*************** *****************w==");
}

TEST(so_is_each_common_librarys_spelling)
{
    static const char *const spellings[] = {
        "Zx81/pL0%2BvT7%26mN3%3E%3Fs9",     "Zx81%2fpL0%2bvT7%26mN3%3e%3fs9",
        "Zx81/pL0+vT7\\u0026mN3\\u003e?s9", "Zx81/pL0\\u002BvT7\\u0026mN3\\u003E?s9",
        "Zx81/pL0+vT7&amp;mN3&gt;?s9",      "Wng4MS9wTDArdlQ3Jm1OMz4_cz",
    };
    struct mask mask = mask_of("Zx81/pL0+vT7&mN3>?s9");

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        AUTO_BUFFER struct buffer text = {0};

        buffer_append_text(&text, spellings[i]);
        assert_int_equal(mask_apply(&mask, &text), 1);
        assert_int_equal(strspn(text.data, "*"), text.size);
    }
}

TEST(a_secret_needs_a_long_word)
{
    struct mask mask = {0};

    assert_false(mask_add(&arena, &mask, "eleven-long", 1));
    assert_false(mask_add(&arena, &mask, "each word here is short", 1));
    assert_int_equal(mask.forms.count, 0);
    assert_true(mask_add(&arena, &mask, "Bearer twelve-bytes", 1));
}

TEST(pieces_give_what_the_whole_gives)
{
    const char *const words[] = {SECRET, "sk-a/b", "\n", " ", "x", "0123", "sk-a%2Fb%22c%2B0123"};
    struct mask mask = mask_of(SECRET);
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        AUTO_BUFFER struct buffer whole = {0};
        AUTO_BUFFER struct buffer out = {0};
        struct mask_stream stream = {0};
        uint64_t masked = 0;

        for (int i = 0; i < 12; i++)
            buffer_append_text(&whole, words[unit_random(&seed, COUNT_OF(words))]);
        for (size_t at = 0, size; at < whole.size; at += size) {
            size = 1 + unit_random(&seed, SMALLER(whole.size - at, 30));
            masked |= mask_feed(&mask, &stream, (struct bytes){whole.data + at, size},
                                at + size == whole.size ? 0 : SIZE_MAX, &out);
        }
        assert_int_equal(mask_apply(&mask, &whole), masked);
        assert_string_equal(buffer_text(&out), whole.data);
        assert_null(strstr(whole.data, SECRET));
        buffer_free(&stream.window);
    }
}

/* What passes at once when TEXT comes in pieces of STEP bytes. */
static const char *passed(const char *secret, const char *type, struct bytes text, size_t step,
                          size_t *size_out)
{
    AUTO_BUFFER struct buffer out = {0};
    struct mask mask = mask_of(secret);
    struct boundaries boundaries = boundaries_start(type);
    struct mask_stream stream = {0};

    for (size_t at = 0; at < text.size; at += step) {
        struct bytes piece = {text.data + at, SMALLER(step, text.size - at)};
        mask_feed(&mask, &stream, piece, boundaries_advance(&boundaries, piece), &out);
    }
    buffer_free(&stream.window);
    *size_out = out.size;
    return arena_copy(&arena, buffer_text(&out), out.size);
}

TEST(what_is_held_back_does_not_depend_on_the_secret)
{
    const char *const secrets[] = {SECRET, "twelve-bytes", "Bearer {[<quite-another-one>]}, !?",
                                   arena_printf(&arena, "%08000d", 1)};
    const char *const texts[] = {"data: sk-a",
                                 "data: sk-z",
                                 "data: sk-a\n",
                                 "Bearer ",
                                 "a {b}",
                                 "a!",
                                 arena_printf(&arena, "%0100000d", 0)};

    for (size_t text = 0; text < COUNT_OF(texts); text++) {
        size_t first = 0, size = 0;

        passed(secrets[0], "", bytes_of_text(texts[text]), SIZE_MAX, &first);
        assert_true(strlen(texts[text]) - first < 65536);
        for (size_t i = 1; i < COUNT_OF(secrets); i++) {
            passed(secrets[i], "", bytes_of_text(texts[text]), SIZE_MAX, &size);
            assert_int_equal(size, first);
        }
    }
}

TEST(a_message_passes_where_its_protocol_ends_it)
{
    const struct {
        const char *type;
        struct bytes text;
        size_t held;
    } cases[] = {
        {"application/vnd.amazon.eventstream", LITERAL("\0\0\0\10word\0\0\0\10word"), 0},
        {"application/vnd.amazon.eventstream", LITERAL("\0\0\0\11word"), 4},
        {"application/grpc-web+proto", LITERAL("\0\0\0\0\0\0\0\0\0\4word"), 0},
        {"application/connect+json", LITERAL("\0\0\0\0\5word"), 4},
        {"application/vnd.docker.multiplexed-stream", LITERAL("\1\0\0\0\0\0\0\4word"), 0},
        {"application/vnd.kubernetes.protobuf;stream=watch", LITERAL("\0\0\0\4word"), 0},
        {"application/JSON; charset=utf-8", LITERAL("{\"a\":\"b\\\\\"}{\"c\":[1]}"), 0},
        {"application/json", LITERAL("{\"a\":1}{\"b}\\\"]"), 7},
        {"text/xml", LITERAL("<a>b</a>cd"), 2},
        {"text/event-stream", LITERAL("data: word\n\n"), 0},
        {"text/plain; not=json", LITERAL("two {words}"), 7},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t step = 1; step <= cases[i].text.size; step++) {
            size_t size;

            passed(SECRET, cases[i].type, cases[i].text, step, &size);
            if (cases[i].text.size - size != cases[i].held)
                unit_fail("case %zu held %zu bytes", i, cases[i].text.size - size);
        }
    }
}

TEST(no_cut_frees_a_long_word)
{
    size_t size;

    assert_string_equal(passed("Bearer {a}-long-word", "application/json",
                               LITERAL("\"Bearer {a}-long-word\""), 1, &size),
                        "\"Bearer *************\"");
    assert_string_equal(passed("twelve-bytes", "application/grpc",
                               LITERAL("\1\0\0\0\3twelve-bytes "), SIZE_MAX, &size) +
                            5,
                        "************ ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_is_masked),
        cmocka_unit_test(so_is_each_common_librarys_spelling),
        cmocka_unit_test(a_secret_needs_a_long_word),
        cmocka_unit_test(pieces_give_what_the_whole_gives),
        cmocka_unit_test(what_is_held_back_does_not_depend_on_the_secret),
        cmocka_unit_test(a_message_passes_where_its_protocol_ends_it),
        cmocka_unit_test(no_cut_frees_a_long_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
