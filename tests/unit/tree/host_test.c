/* Trees on the host's disk: folders, packs, and files that change. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "builder/store/packs.h"
#include "builder/tree/host.h"
#include "tests/support/trees.h"
#include "tests/support/unit.h"

#define SAMPLE "/bin/run * #!\n/empty/\n/link -> ../x\n/text = some words\n"

static const char *folder_of(struct arena *arena, const char *listing)
{
    const char *folder = trees_scratch_folder(arena);
    struct error err;

    assert_succeeds(tree_write_folder(trees_parse(arena, listing, NULL)->top, folder, 1000, &err),
                    &err);
    return folder;
}

TEST(a_folder_reads_back_the_same_whatever_the_umask)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    mode_t old_mask = umask(077);
    const char *folder = folder_of(&arena, SAMPLE);
    struct tree *tree = tree_new(&arena);
    struct stat status;

    umask(old_mask);
    assert_succeeds(tree_scan(tree, "/", folder, &(struct tree_scan){.keeps_modes = true}, &err),
                    &err);
    assert_string_equal(trees_list(tree), SAMPLE);
    assert_int_equal(tree_find(tree, "/text")->mode, 0644);
    assert_int_equal(tree_find(tree, "/bin")->mode, 0755);
    assert_int_equal(stat(path_join(&arena, folder, "bin"), &status), 0);
    assert_int_equal(status.st_mtime, 1000);
}

TEST(nothing_is_written_through_a_link)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *outside = trees_scratch_folder(&arena);
    const char *folder =
        folder_of(&arena, arena_printf(&arena, "/a -> %s\n/b -> %s/b", outside, outside));
    struct strings names;

    assert_fails_with(
        tree_write_folder(trees_parse(&arena, "/a/x = 1", NULL)->top, folder, 0, &err), &err,
        "can't write /a");
    assert_fails_with(tree_write_folder(trees_parse(&arena, "/b = 1", NULL)->top, folder, 0, &err),
                      &err, "can't write /b");
    assert_succeeds(folder_list(&arena, outside, &names, &err), &err);
    assert_int_equal(names.count, 0);
}

TEST(a_pipe_is_an_error_and_not_a_wait)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *folder = trees_scratch_folder(&arena);

    assert_int_equal(mkfifo(path_join(&arena, folder, "pipe"), 0600), 0);
    assert_fails_with(tree_scan(tree_new(&arena), "/", folder, &(struct tree_scan){0}, &err), &err,
                      "pipe is a device, pipe or socket");
}

TEST(a_file_that_changes_after_it_was_hashed_is_an_error)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *path = trees_save(&arena, bytes_of_text("before"));
    AUTO_CLOSE int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    struct bytes content;
    struct stat status;
    struct node file;

    assert_succeeds(content_from_host(&arena, path, &file, &err), &err);
    assert_succeeds(content_copy(&file, sink, &err), &err);

    /* The same size, and the old time put back. */
    assert_int_equal(fstat(fd, &status), 0);
    assert_succeeds(fd_write(fd, "after!", 6, &err), &err);
    assert_int_equal(futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim}), 0);
    assert_fails_with(content_copy(&file, sink, &err), &err, "changed during the build");
    assert_fails_with(content_read(&arena, &file, MIB, &content, &err), &err, "changed during");
}

static bool fill(void *calls, struct tree *tree, struct spool *spool, struct error *err)
{
    ++*(int *)calls;
    if (!spool_write(spool, "spooled", 7, err))
        return false;

    struct node file = spool_finish(spool, 0644, NULL);
    return tree_add(tree, "/z", &file, 0, err) &&
           tree_graft(tree, "/", trees_parse(tree->arena, SAMPLE, NULL)->top, NULL, 0, err);
}

static void obtain(struct arena *arena, const char *folder, int *calls)
{
    struct tree *tree = NULL;
    struct error err;

    assert_succeeds(pack_obtain(arena, folder, &(struct digest){0}, fill, calls, &tree, &err),
                    &err);
    assert_string_equal(trees_list(tree), SAMPLE "/z = spooled\n");
}

TEST(a_pack_is_filled_once_and_again_if_damaged)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    const char *folder = trees_scratch_folder(&arena);
    const char *path = path_join(&arena, folder, digest_hex(&(struct digest){0}).s);
    struct bytes pack;
    int calls = 0;

    obtain(&arena, folder, &calls);
    obtain(&arena, folder, &calls);
    assert_int_equal(calls, 1);

    assert_succeeds(file_read(&arena, path, MIB, &pack, &err), &err);
    *(char *)memmem(pack.data, pack.size, "/empty", 6) = 'x';
    assert_succeeds(file_write(path, pack, 0600, DRAFT_REPLACE, &err), &err);
    obtain(&arena, folder, &calls);
    assert_int_equal(truncate(path, 10), 0);
    obtain(&arena, folder, &calls);
    assert_int_equal(calls, 3);

    assert_succeeds(file_read(&arena, path, MIB, &pack, &err), &err);
    *(char *)memmem(pack.data, pack.size, "spooled", 7) = 'x';
    assert_succeeds(file_write(path, pack, 0600, DRAFT_REPLACE, &err), &err);
    obtain(&arena, folder, &calls);
    assert_int_equal(calls, 4);
}

TEST(opens_the_sample_pack)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct tree *tree = NULL;

    assert_succeeds(pack_load(&arena, unit_sample(&arena, "pack-1"), &tree, &err), &err);
    assert_string_equal(trees_list(tree), SAMPLE "/z = spooled\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_reads_back_the_same_whatever_the_umask),
        cmocka_unit_test(nothing_is_written_through_a_link),
        cmocka_unit_test(a_pipe_is_an_error_and_not_a_wait),
        cmocka_unit_test(a_file_that_changes_after_it_was_hashed_is_an_error),
        cmocka_unit_test(a_pack_is_filled_once_and_again_if_damaged),
        cmocka_unit_test(opens_the_sample_pack),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
