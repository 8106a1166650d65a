/* Reading archives, whole and broken, and writing tars. */
#include <zstd.h>

#include "base/file.h"
#include "base/process.h"
#include "builder/tree/tar_writer.h"
#include "tests/support/trees.h"
#include "tests/support/unit.h"

#define SAMPLE "/bin/run * #!\n/empty/\n/link -> ../x\n/text = some words\n"

static bool unpack(struct arena *arena, struct bytes bytes, enum unpack_format format,
                   const char **listing_out, struct error *err)
{
    struct tree *tree = tree_new(arena);
    struct spool spool;

    assert_succeeds(spool_open(arena, trees_scratch_folder(arena), &spool, err), err);
    AUTO_CLOSE int fd = spool.fd;
    if (!unpack_into(tree,
                     &(struct unpack){trees_save(arena, bytes), .format = format, .spool = &spool},
                     err))
        return false;
    *listing_out = trees_list(tree);
    return true;
}

static bool collect(void *buffer, const void *data, size_t size, struct error *err)
{
    (void)err;
    buffer_append(buffer, data, size);
    return true;
}

static struct bytes tar_of(const struct tree *tree)
{
    AUTO_BUFFER struct buffer out = {0};
    struct tar_writer tar = {.sink = collect, .context = &out};
    struct error err;

    assert_succeeds(tar_add_tree(&tar, tree->top, &err) && tar_finish(&tar, &err), &err);
    return (struct bytes){arena_copy(tree->arena, out.data, out.size), out.size};
}

static const struct {
    const char *format, *filter;
} kinds[] = {{"pax", NULL}, {"gnutar", "gzip"}, {"ustar", "zstd"},
             {"pax", "xz"}, {"pax", "bzip2"},   {"zip", NULL}};

TEST(reads_each_kind)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *listing = NULL;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct bytes bytes = trees_archive(&arena, SAMPLE, kinds[i].format, kinds[i].filter);
        assert_succeeds(unpack(&arena, bytes, UNPACK_TAR_OR_ZIP, &listing, &err), &err);
        assert_string_equal(listing, SAMPLE);
    }
    assert_fails_with(unpack(&arena, trees_archive(&arena, SAMPLE, "cpio", NULL), UNPACK_TAR_OR_ZIP,
                             &listing, &err),
                      &err, "of another kind");
    assert_fails_with(
        unpack(&arena, trees_archive(&arena, SAMPLE, "zip", NULL), UNPACK_TAR, &listing, &err),
        &err, "of another kind");
}

TEST(no_prefix_passes_for_a_smaller_archive)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct bytes whole = trees_archive(&arena, SAMPLE, kinds[i].format, kinds[i].filter);

        for (size_t size = 0; size < whole.size; size += whole.size > 2048 ? 128 : 13) {
            const char *listing = SAMPLE;
            if (unpack(&arena, (struct bytes){whole.data, size}, UNPACK_TAR_OR_ZIP, &listing, &err))
                assert_string_equal(listing, SAMPLE);
        }
    }
}

TEST(only_a_layer_may_lack_its_end)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct bytes tar = tar_of(trees_parse(&arena, "/a = 123", NULL));
    const char *listing = NULL;

    tar.size = 1024;
    assert_fails_with(unpack(&arena, tar, UNPACK_TAR, &listing, &err), &err, "closing block");
    tar.size = 512 + 3;
    assert_succeeds(unpack(&arena, tar, UNPACK_LAYER, &listing, &err), &err);
    assert_string_equal(listing, "/a = 123\n");
    tar.size = 512 + 2;
    assert_fails_with(unpack(&arena, tar, UNPACK_LAYER, &listing, &err), &err, "cut short");
}

TEST(refuses_entries_that_reach_outside)
{
    static const struct {
        const char *listing, *message;
    } cases[] = {
        {"../x = 1", "climbs out"},
        {"a/../../x = 1", "climbs out"},
        {"a -> /etc\na/passwd = 1", "lies behind /a, which is a link"},
        {"a -> ..\na/b/c = 1", "lies behind /a, which is a link"},
        {"a => ../etc/passwd", "climbs out"},
        {"a => /etc/passwd", "no earlier file"},
        {"a/\nb => a", "no earlier file"},
        {"dev/null !", "/dev/null is a device"},
        {". = 1", "two sources claim /"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *listing = NULL;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(unpack(&arena, trees_archive(&arena, cases[i].listing, "pax", NULL),
                                 UNPACK_TAR, &listing, &err),
                          &err, cases[i].message);
}

TEST(a_later_entry_wins_and_hard_links_are_copies)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct bytes tar = trees_archive(&arena, "a = 1\nb => a\na = 2\nc -> b\nc = 3", "pax", NULL);
    const char *listing = NULL;

    assert_succeeds(unpack(&arena, tar, UNPACK_TAR, &listing, &err), &err);
    assert_string_equal(listing, "/a = 2\n/b = 1\n/c = 3\n");
}

static bool collect_header(void *buffer, const void *data, size_t size, struct error *err)
{
    return collect(buffer, data, size, err) && false;
}

TEST(refuses_a_bomb_before_writing_it)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    AUTO_BUFFER struct buffer header = {0};
    struct tar_writer tar = {.sink = collect_header, .context = &header};
    struct spool unwritable = spool_over(&arena, -1);

    assert_false(tar_add_fd(&tar, "zeros", -1, 2 * GIB, &err));
    buffer_append(&header, arena_array(&arena, MIB, 1), MIB);
    const struct unpack bomb = {trees_save(&arena, buffer_bytes(&header)), .spool = &unwritable};
    assert_fails_with(unpack_into(tree_new(&arena), &bomb, &err), &err,
                      "unpacks to more than 1GiB");
}

TEST(refuses_a_bomb_behind_the_last_entry)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    AUTO_BUFFER struct buffer stream = {0};
    const char *zeros = arena_array(&arena, 16 * MIB, 1), *listing = NULL;
    char frame[4096];
    size_t size = ZSTD_compress(frame, sizeof frame, zeros, 16 * MIB, 1);

    assert_false(ZSTD_isError(size));
    for (uint64_t total = 0; total <= GIB; total += 16 * MIB)
        buffer_append(&stream, frame, size);
    assert_fails_with(unpack(&arena, buffer_bytes(&stream), UNPACK_TAR, &listing, &err), &err,
                      "unpacks to more than 1GiB");
}

/* Names of every length around tar's limits, in UTF-8 of both normal forms and in Latin-1. */
TEST(written_tars_read_back_the_same)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    static const char *const endings[] = {"", "\xc3\xa9", "e\xcc\x81", "\xe9"};
    const char *listing = NULL;

    for (int length = 80; length < 110; length++) {
        const char *name = arena_printf(&arena, "%0*d%s", length, 0, endings[length % 4]);
        const char *written =
            arena_printf(&arena, "/%s = %0*d\n/l -> %s\n", name, length * 5, 0, name);
        struct bytes tar = tar_of(trees_parse(&arena, written, NULL));
        struct process_output judge;

        assert_succeeds(unpack(&arena, tar, UNPACK_TAR, &listing, &err), &err);
        assert_string_equal(listing, written);
        assert_succeeds(
            process_capture(&arena, (const char *[]){"tar", "-t", "--quoting-style=literal", NULL},
                            tar, MIB, &judge, &err),
            &err);
        assert_int_equal(judge.status, 0);
        assert_string_equal(judge.out.data, arena_printf(&arena, "%s\nl\n", name));
    }
}

TEST(large_equal_files_are_written_once)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *written =
        arena_printf(&arena, "/a = %070000d\n/b = %070000d\n/c * %070000d\n", 0, 0, 0);
    struct bytes tar = tar_of(trees_parse(&arena, written, NULL));
    const char *listing = NULL;

    assert_in_range(tar.size, 2 * 70000, 3 * 70000 - 1);
    assert_succeeds(unpack(&arena, tar, UNPACK_TAR, &listing, &err), &err);
    assert_string_equal(listing, written);
}

/* Images' digests depend on these bytes. */
TEST(the_tar_format_is_pinned)
{
    AUTO_ARENA struct arena arena = {0};
    const char *listing = arena_printf(&arena, SAMPLE "/%0200d = long\n", 0);
    struct digest digest = digest_of(tar_of(trees_parse(&arena, listing, NULL)));

    assert_string_equal(digest_hex(&digest).s,
                        "55a628cbaef8a6db2bd4cb74bb235888f405d6d8ace3df095e519dad351f4a77");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_kind),
        cmocka_unit_test(no_prefix_passes_for_a_smaller_archive),
        cmocka_unit_test(only_a_layer_may_lack_its_end),
        cmocka_unit_test(refuses_entries_that_reach_outside),
        cmocka_unit_test(a_later_entry_wins_and_hard_links_are_copies),
        cmocka_unit_test(refuses_a_bomb_before_writing_it),
        cmocka_unit_test(refuses_a_bomb_behind_the_last_entry),
        cmocka_unit_test(written_tars_read_back_the_same),
        cmocka_unit_test(large_equal_files_are_written_once),
        cmocka_unit_test(the_tar_format_is_pinned),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
