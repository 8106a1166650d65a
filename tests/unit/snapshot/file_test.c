/* A snapshot's file: the committed sample opens, and no changed or shortened copy of it does. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/text.h"
#include "launch/snapshot/checkpoint.h"
#include "tests/support/samples.h"

#define ID "20260102-150405-9f86d081-2c26b46b"

static struct arena arena;
static struct error err;

static int use_sample_host(void **state)
{
    (void)state;
    return sodium_init() < 0 || setenv("XDG_CONFIG_HOME", sample_path(&arena, "snapshot-1"), 1) ||
           setenv("XDG_STATE_HOME", sample_path(&arena, "snapshot-1"), 1);
}

static bool read_all(struct bytes content, const char *id)
{
    AUTO_CLOSE int fd = memfd_create("sample", MFD_CLOEXEC);
    AUTO_SNAPSHOT_FILE struct snapshot_file file = {0};
    struct snapshot_piece piece = {.part = PART_NOTE};
    struct snapshot_key key;

    assert_succeeds(fd_write(fd, content.data, content.size, &err), &err);
    assert_succeeds(checkpoint_key(id, NULL, &key, &err), &err);
    bool is_sound = snapshot_open(&file, fd, &key, &err);
    while (is_sound && piece.part != PART_END)
        is_sound = snapshot_next(&file, &piece, &err);
    assert_true(is_sound || err.kind == ERROR_UNTRUSTED);
    return is_sound;
}

TEST(the_sample_opens)
{
    AUTO_SNAPSHOT_FILE struct snapshot_file file = {0};
    AUTO_CLOSE int fd = open(sample_path(&arena, "snapshot-1/hutch/checkpoints/" ID ".checkpoint"),
                             O_RDONLY | O_CLOEXEC);
    struct snapshot_piece piece;
    struct snapshot_key key;

    assert_succeeds(checkpoint_key(ID, NULL, &key, &err) && snapshot_open(&file, fd, &key, &err) &&
                        snapshot_next(&file, &piece, &err),
                    &err);
    assert_int_equal(piece.part, PART_NOTE);
    assert_succeeds(snapshot_next(&file, &piece, &err), &err);
    assert_int_equal(piece.part, PART_MACHINE);
    assert_memory_equal(piece.content.data, "QEVM", 4);
    assert_succeeds(snapshot_next(&file, &piece, &err), &err);
    assert_int_equal(piece.part, PART_DISKS);
    assert_int_equal(piece.offset, 128 * KIB);
    assert_int_equal(piece.content.size, 128 * KIB);
    assert_succeeds(snapshot_next(&file, &piece, &err), &err);
    assert_int_equal(piece.part, PART_END);
}

TEST(each_changed_byte_each_cut_and_another_name_is_refused)
{
    struct bytes whole = sample_read(&arena, "snapshot-1/hutch/checkpoints/" ID ".checkpoint");
    char *copy = arena_copy(&arena, whole.data, whole.size);

    assert_true(read_all(whole, ID));
    assert_false(read_all(whole, ID "0"));
    assert_false(read_all((struct bytes){copy, whole.size + 1}, ID));
    for (size_t i = 0; i < whole.size; i++) {
        assert_false(read_all((struct bytes){copy, i}, ID));
        copy[i] ^= 1;
        assert_false(read_all((struct bytes){copy, whole.size}, ID));
        copy[i] ^= 1;
    }
}

TEST(both_versions_of_the_note_open)
{
    static const char *const samples[] = {"note-1.json", "note-2.json"};

    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct checkpoint_note note;

        assert_succeeds(checkpoint_note_parse(&arena, sample_read(&arena, samples[i]), &note, &err),
                        &err);
        assert_int_equal(note.guest.wire_version, i + 1);
        assert_int_equal(note.ended_its_run, i == 1);
        assert_int_equal(strings_contain(&note.cpu_features, "sse2"), i == 1);
        assert_int_equal(note.limits.memory, 96 * MIB);
        assert_int_equal(note.first_disk_bytes, 64 * MIB);
        assert_string_equal(note.band, "keep");
        assert_string_equal(note.grants.items[note.grants.count - 1].state, "dropped");
    }
}

TEST(a_processor_must_have_each_feature_of_the_guests)
{
    struct strings then = strings_split(&arena, "aes avx2 rtm sse2", " ");
    struct strings more = strings_split(&arena, "aes avx2 avx512f rtm sse2", " ");
    struct strings other = strings_split(&arena, "aes avx512f sse2", " ");

    assert_succeeds(checkpoint_features_fit(&then, &more, &err), &err);
    assert_false(checkpoint_features_fit(&then, &other, &err));
    assert_contains(err.message, "this one lacks: avx2, rtm");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_opens),
        cmocka_unit_test(a_processor_must_have_each_feature_of_the_guests),
        cmocka_unit_test(both_versions_of_the_note_open),
        cmocka_unit_test(each_changed_byte_each_cut_and_another_name_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, use_sample_host, NULL);

    arena_free(&arena);
    return failures;
}
