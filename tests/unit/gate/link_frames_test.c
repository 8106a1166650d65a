/* What a relay of each version sends is understood, in any pieces and after any other bytes. */
#include "launch/gate/link_frames.h"

#include <string.h>

#include "base/file.h"
#include "tests/support/unit.h"

#define LITERAL(text) ((struct bytes){text, sizeof(text) - 1})

/* Frames as docs/link.md has them. */
#define OPEN_2047 "\1\0\xff\7\2\0\0\0\0\0"
#define CLOSE_2047 "\5\0\xff\7\0\0\0\0"
#define FLUSH "\x08\0\0\0\0\0\0\0"
#define DRAIN "\x0e\0\0\0\0\0\0\0"
#define HALF_OF_DATA "\2\0\0\0\x64\0\0\0half"

#define GREETING_1 "hutch-link-1twelve bytes"
#define GREETING_2 "hutch-link-2twelve bytes\0\0\0\0"
#define CHALLENGE "a challenge."

/* Reads INPUT byte by byte. EXPECTED has each frame's type, and a word for each other result. */
static void assert_reads(struct bytes input, const char *challenge, const char *expected,
                         struct bytes last_answer)
{
    static const char *const words[] = {
        [FRAMES_OPENED] = "opened", [FRAMES_RESTART] = "restart", [FRAMES_BROKEN] = "broken"};
    AUTO_BUFFER struct buffer seen = {0};
    enum link_frames_result result = FRAMES_NONE;
    struct link_frames frames = {0};
    struct link_frame frame;

    memcpy(frames.challenge, challenge, sizeof frames.challenge);
    for (size_t i = 0; i < input.size && result != FRAMES_BROKEN; i++) {
        buffer_append(&frames.in, input.data + i, 1);
        while (result != FRAMES_BROKEN &&
               (result = link_frames_next(&frames, &frame)) != FRAMES_NONE) {
            if (result == FRAMES_FRAME)
                buffer_printf(&seen, "%d ", frame.type);
            else
                buffer_printf(&seen, "%s ", words[result]);
        }
    }
    assert_string_equal(buffer_text(&seen), expected);
    assert_true(frames.out.size >= last_answer.size);
    assert_memory_equal(frames.out.data + frames.out.size - last_answer.size, last_answer.data,
                        last_answer.size);
    link_frames_free(&frames);
}

static void assert_reads_1(struct bytes input, const char *expected)
{
    assert_reads(input, CHALLENGE, expected, LITERAL(GREETING_1 OPEN_2047 CLOSE_2047));
}

static void assert_reads_2(struct bytes input, const char *expected)
{
    assert_reads(input, CHALLENGE, expected, LITERAL(GREETING_2 CHALLENGE));
}

static void append_sample(struct buffer *out, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes sample;
    struct error err;

    assert_succeeds(file_read(&arena, unit_sample(&arena, name), 4096, &sample, &err), &err);
    buffer_append(out, sample.data, sample.size);
}

TEST(the_sample_of_version_1_reads)
{
    AUTO_BUFFER struct buffer input = {0};

    append_sample(&input, "link-1.bin");
    buffer_append(&input, CLOSE_2047, sizeof CLOSE_2047 - 1);
    assert_reads_1(buffer_bytes(&input), "opened 6 1 2 3 4 5 7 8 ");
}

/* Its guest looks up a name, answers one connection, and ends. */
TEST(the_sample_of_version_2_reads)
{
    AUTO_BUFFER struct buffer input = {0};
    const size_t greeting = sizeof GREETING_2 - 1;

    append_sample(&input, "link-2.bin");
    assert_reads(buffer_bytes(&input), input.data + greeting, "opened 6 2 4 5 14 8 ",
                 (struct bytes){input.data, greeting + strlen(CHALLENGE)});
}

TEST(the_answer_leaves_out_an_unknown_feature)
{
    assert_reads_2(LITERAL("hutch-link-2twelve bytes\0\0\0\x80" CHALLENGE FLUSH), "opened 8 ");
}

TEST(nothing_counts_before_the_response)
{
    assert_reads_1(LITERAL(CLOSE_2047 GREETING_1 FLUSH), "");
    assert_reads_2(LITERAL(CHALLENGE GREETING_2 "another one." FLUSH), "");
}

TEST(what_a_snapshot_caught_is_discarded)
{
    assert_reads_1(LITERAL("hutch-link-1an old nonce" HALF_OF_DATA GREETING_1 CLOSE_2047 FLUSH),
                   "opened 8 ");
    assert_reads_1(LITERAL("hutch-link-1an o" GREETING_1 CLOSE_2047 FLUSH), "opened 8 ");
    assert_reads_2(LITERAL("hutch-link-2an o" GREETING_2 CHALLENGE FLUSH), "opened 8 ");
    assert_reads_2(LITERAL("a text on hutch-link-1 and more" GREETING_2 CHALLENGE FLUSH),
                   "opened 8 ");
}

TEST(a_greeting_may_follow_a_handshake_a_few_times)
{
    assert_reads_1(LITERAL(GREETING_1 CLOSE_2047 FLUSH GREETING_1 CLOSE_2047 FLUSH),
                   "opened 8 restart opened 8 ");
    assert_reads_2(LITERAL(GREETING_2 CHALLENGE GREETING_2 CHALLENGE GREETING_2 CHALLENGE GREETING_2
                               CHALLENGE GREETING_2 CHALLENGE),
                   "opened restart opened restart opened restart opened restart broken ");
}

TEST(a_relay_sends_only_the_frames_of_its_version)
{
    assert_reads_1(LITERAL(GREETING_1 CLOSE_2047 DRAIN), "opened broken ");
    assert_reads_2(LITERAL(GREETING_2 CHALLENGE DRAIN "\x10\0\0\0\0\0\0\0"), "opened 14 broken ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_of_version_1_reads),
        cmocka_unit_test(the_sample_of_version_2_reads),
        cmocka_unit_test(the_answer_leaves_out_an_unknown_feature),
        cmocka_unit_test(nothing_counts_before_the_response),
        cmocka_unit_test(what_a_snapshot_caught_is_discarded),
        cmocka_unit_test(a_greeting_may_follow_a_handshake_a_few_times),
        cmocka_unit_test(a_relay_sends_only_the_frames_of_its_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
