/* Which hints a guest's console and an application's last words lead to. */
#include "base/text.h"
#include "launch/worker/missing.h"
#include "tests/support/unit.h"

static const char *hints_for(struct arena *arena, const char *missed, const char *errors)
{
    AUTO_BUFFER struct buffer console = {0};
    AUTO_BUFFER struct buffer hints = {0};
    struct strings names = strings_split(arena, missed, " ");
    struct last_words words = {0};

    LIST_EACH (name, &names)
        buffer_printf(&console, "hutch: missing %s\r\n", *name);
    last_words_add(&words, bytes_of_text(errors));
    missing_explain(buffer_bytes(&console), &words, &hints);
    return arena_text(arena, buffer_text(&hints));
}

TEST(a_probe_or_a_complaint_alone_gives_no_hint)
{
    static const char *const cases[][2] = {
        {"\033[2J bpf socket_family_16", "not implemented"},
        {"io_uring_setup", ""},
        {"io_uring_setup", "Error: ENOSYS: function not implemented, during start"},
        {"socket_family_10 keyctl seccomp socket", "KeyError: 'a'"},
        {"/proc/self/ns/user", "error: 'x' is not a member of namespace 'std'"},
        {"sed tr", "parsed a string"},
        {"", "sed: not found; io_uring; unshare"},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(hints_for(&arena, cases[i][0], cases[i][1]), "");
}

TEST(each_cause_gives_one_line)
{
    static const char *const cases[][3] = {
        {"semget shmget", "", "add sysv-ipc to kernel.features"},
        {"io_uring_setup", "io_uring_queue_init failed", "add io-uring to"},
        {"io_uring_setup socket_family_10", "listen EAFNOSUPPORT: address", "add ipv6 to"},
        {"/proc/self/ns/user", "bwrap: Creating new namespace failed", "add namespaces to"},
        {"io_uring_setup sh", "", "add dash to `packages`, and shell to `allow`"},
        {"sed grep", "spawn sed", "add sed to `packages`"},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *hints = hints_for(&arena, cases[i][0], cases[i][1]);

        assert_contains(hints, cases[i][2]);
        assert_null(strpbrk(hints, "\n\033"));
    }
}

TEST(last_words_are_the_end_however_the_stream_was_cut)
{
    static char stream[3 * LAST_WORDS_MAX];

    for (size_t i = 0; i < sizeof stream; i++)
        stream[i] = (char)(i % 251);
    for (size_t piece = 1; piece < sizeof stream; piece = piece * 3 + 7) {
        struct last_words words = {0};

        for (size_t at = 0; at < sizeof stream; at += piece)
            last_words_add(&words, (struct bytes){stream + at, SMALLER(piece, sizeof stream - at)});
        assert_int_equal(words.size, LAST_WORDS_MAX);
        assert_memory_equal(words.text, stream + sizeof stream - LAST_WORDS_MAX, LAST_WORDS_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_probe_or_a_complaint_alone_gives_no_hint),
        cmocka_unit_test(each_cause_gives_one_line),
        cmocka_unit_test(last_words_are_the_end_however_the_stream_was_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
