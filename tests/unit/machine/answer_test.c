/* The stepper's answer, as an honest one sends it and as a step that owns its guest might. */
#include <fcntl.h>

#include "base/file.h"
#include "builder/machine/answer.h"
#include "tests/support/unit.h"

#define ROOM 4096

struct sent {
    enum record_kind kind;
    unsigned number;
    const char *name, *content; /* a NULL name ends a list */
    uint64_t claimed_size;      /* of the content, if it is not its length */
};

static bool read_answer(struct arena *arena, const struct sent *sent, uint64_t seed,
                        struct tree *out, struct error *err)
{
    AUTO_BUFFER struct buffer stream = {0};
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY);
    CLEANUP(step_log_free) struct step_log log = {.fd = nowhere};
    struct spool spool = spool_over(arena, nowhere);
    CLEANUP(machine_answer_free) struct machine_answer answer = {&log, out, &spool, .room = ROOM};

    for (; sent->name; sent++) {
        struct step_record head = {(uint16_t)sent->kind, (uint16_t)sent->number,
                                   (uint32_t)strlen(sent->name),
                                   sent->claimed_size ? sent->claimed_size : strlen(sent->content)};
        buffer_append(&stream, &head, sizeof head);
        buffer_printf(&stream, "%s%s", sent->name, sent->content);
    }
    for (size_t at = 0, size = 0; at < stream.size; at += size) {
        size = 1 + unit_random(&seed, 40);
        size = SMALLER(size, stream.size - at);
        if (!machine_answer_add(&answer, stream.data + at, size, err))
            return false;
    }
    return answer.has_ended || error_set(err, ERROR_FAILED, "no end");
}

TEST(the_tree_is_the_same_however_the_stream_is_cut)
{
    static const struct sent sent[] = {
        {RECORD_LOG, 0, "", "a line\n", 0},
        {RECORD_FOLDER, 0700, "/folder", "", 0},
        {RECORD_FILE, 04755, "/folder/file", "content", 0},
        {RECORD_FILE, 0644, "/empty", "", 0},
        {RECORD_LINK, 0777, "/link", "folder/file", 0},
        {RECORD_ENDED, 0, "", "", 0},
        {0},
    };
    const struct digest content = digest_of(bytes_of_text("content"));

    for (uint64_t seed = 1; seed <= 100; seed++) {
        AUTO_ARENA struct arena arena = {0};
        struct tree *out = tree_new(&arena);
        struct error err;

        assert_succeeds(read_answer(&arena, sent, seed, out, &err), &err);
        assert_int_equal(out->count, 4);
        assert_int_equal(tree_find(out, "/folder")->mode, 0700);
        assert_int_equal(tree_find(out, "/empty")->size, 0);
        assert_int_equal(tree_resolve(out, "/link")->mode, 04755);
        assert_true(digest_equal(&tree_resolve(out, "/link")->digest, &content));
    }
}

TEST(what_no_step_leaves_is_refused)
{
    static const struct {
        struct sent sent[3];
        const char *message;
    } rows[] = {
        {{{RECORD_FILE, 0644, "/../up", "", 0}}, ".."},
        {{{RECORD_FILE, 0644, "/no/parent", "", 0}}, "no step leaves"},
        {{{RECORD_FOLDER, 0755, "/", "", 0}}, "no step leaves"},
        {{{RECORD_FILE, 0644, "/a", "", 0}, {RECORD_FILE, 0644, "/a", "", 0}}, "no step leaves"},
        {{{RECORD_LINK, 0, "/l", "/etc", 0}, {RECORD_FILE, 0644, "/l/x", "", 0}}, "/l"},
        {{{RECORD_LINK, 0, "/l", "", 0}}, "no step leaves"},
        {{{RECORD_LINK, 0, "/l", "", TREE_PATH_MAX + 1}}, "no step leaves"},
        {{{RECORD_FILE, 0644, "/large", "", ROOM}}, "ceiling"},
        {{{RECORD_FILE, 0644, "/wraps", "", UINT64_MAX}}, "ceiling"},
        {{{RECORD_RUN, 0, "", "", 0}}, "no step leaves"},
        {{{RECORD_STOPPED, STOP_COUNT, "", "", 0}}, "no step leaves"},
        {{{RECORD_ENDED, 0, "", "", 0}, {RECORD_FILE, 0644, "/late", "", 0}}, "no step leaves"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct error err;

        assert_fails_with(read_answer(&arena, rows[i].sent, 1, tree_new(&arena), &err), &err,
                          rows[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_is_the_same_however_the_stream_is_cut),
        cmocka_unit_test(what_no_step_leaves_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
