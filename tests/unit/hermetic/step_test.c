/* Steps in real bubblewrap, with a few of the host's programs standing in for a toolchain. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/hermetic/sandbox.h"
#include "builder/hermetic/step.h"
#include "builder/hermetic/toolchain.h"
#include "builder/store/checksum.h"
#include "builder/tree/host.h"
#include "tests/support/trees.h"
#include "tests/support/unit.h"

static struct arena arena;
static struct lock lock = {.format = LOCK_FORMAT};
static struct kit kit;
static struct build build = {.arena = &arena, .lock = &lock, .kit = &kit, .cache = "cache"};

/* What a build has made itself does not count as reused. */
static struct build *next_build(void)
{
    build.steps_run = (struct map){0};
    return &build;
}

static void use_kit(const char *shown, const char *other)
{
    struct kit_files files = {0};
    struct error err;

    *list_push(&arena, &files) = (struct kit_file){"shown/file", bytes_of_text(shown)};
    *list_push(&arena, &files) = (struct kit_file){"other/file", bytes_of_text(other)};
    assert_succeeds(kit_pack(&arena, &files, &kit, &err), &err);
}

/* Puts the stand-in where the cache keeps the toolchain of an empty package set. */
static int set_up(void **state __attribute__((unused)))
{
    static const char copy[] = "for name in sh cat ls stat id uname env sort chmod; do "
                               "cp -L --parents /bin/$name $(ldd /bin/$name | grep -o '/[^ ]*') "
                               "\"$0\"; done; ln -s . \"$0/usr\"";
    struct tree *tree = tree_new(&arena);
    struct process_output output;
    struct digest digest;
    struct error err;

    *list_push(&arena, &lock.sets) = (struct lock_set){.name = "tools"};
    assert_succeeds(toolchain_digest(&lock, "tools", &digest, &err), &err);

    const char *folder =
        arena_printf(&arena, "cache/toolchains/toolchain-%s", digest_hex(&digest).s);
    const char *command[] = {"sh", "-ec", copy, folder, NULL};
    assert_succeeds(sandbox_furnish(tree, &err) && folder_make(folder, 0755, &err) &&
                        tree_write_folder(tree->top, folder, SANDBOX_TIME, &err) &&
                        process_capture(&arena, command, bytes_of_text(""), MIB, &output, &err),
                    &err);
    assert_int_equal(output.status, 0);
    assert_succeeds(checksum_record(folder, folder, tree_new(&arena), &err), &err);
    use_kit("one", "one");
    return 0;
}

static struct step step_of(const char *command)
{
    return (struct step){
        .name = "test", .title = "testing", .toolchain = "tools", .command = command};
}

/* Runs the step, and gives the file /out/result. */
static const char *result_of(const struct step *step)
{
    const char *folder = NULL;
    struct bytes text;
    struct error err;

    assert_succeeds(step_run(next_build(), step, &folder, &err), &err);
    assert_succeeds(file_read(&arena, path_join(&arena, folder, "result"), GIB, &text, &err), &err);
    return text.data;
}

static bool runs_anew(const struct step *step)
{
    size_t reused = build.steps_reused;

    result_of(step);
    return build.steps_reused == reused;
}

TEST(a_step_sees_nothing_of_the_host)
{
    struct step step = step_of(
        "{ id -u; uname -n; umask; pwd; stat -c '%a %Y' /in/a /in/a/b /kit/shown/file /build;"
        "  stat -c %a /out; ls /kit /proc/self/fd; env | sort; cat /proc/1/environ;"
        "  while read -r name rest; do case $name in *:) echo $name; esac; done </proc/net/dev;"
        "  for path in /new /in/new /kit/new /proc/sys/kernel/hostname; do"
        "    if test -w $path || test -w ${path%new}.; then echo $path is writable; fi; done;"
        "} >/out/result");
    mode_t mask = umask(077);

    *list_push(&arena, &step.inputs) = (struct step_input){"a/b", .content = bytes_of_text("b")};
    *list_push(&arena, &step.kit_files) = "shown/";
    *list_push(&arena, &step.environment) = "GIVEN=a=b c";
    setenv("SECRET", "of the host", 1);
    const char *result = result_of(&step);
    umask(mask);

    const char *jobs = strstr(result, "JOBS=");
    assert_non_null(jobs);
    assert_string_equal(arena_copy(&arena, result, (size_t)(jobs - result)),
                        "1000\nhutch\n0022\n/build\n"
                        "755 315532800\n644 315532800\n644 315532800\n755 315532800\n755\n"
                        "/kit:\nshown\nstep\n\n/proc/self/fd:\n0\n1\n2\n3\n"
                        "GIVEN=a=b c\nHOME=/tmp\n");
    assert_contains(jobs, "\nLANG=C.UTF-8\nPATH=/usr/local/bin:/usr/bin:/usr/sbin\nPWD=/build\n"
                          "SOURCE_DATE_EPOCH=315532800\nTZ=UTC\nUSER=builder\nlo:\n");
    assert_null(strstr(result, "writable"));
    assert_null(strstr(result, "eth"));
}

TEST(a_step_runs_again_only_if_something_that_it_sees_has_changed)
{
    struct step step = step_of(": >/out/result");

    *list_push(&arena, &step.kit_files) = "shown/";
    *list_push(&arena, &step.inputs) = (struct step_input){"a", .content = bytes_of_text("one")};
    assert_true(runs_anew(&step));
    assert_false(runs_anew(&step));

    use_kit("one", "two");
    lock.timestamp++;
    step.title = "testing again";
    assert_false(runs_anew(&step));

    use_kit("two", "two");
    assert_true(runs_anew(&step));
    step.inputs.items[0].content = bytes_of_text("two");
    assert_true(runs_anew(&step));
    step.inputs.items[0].name = "b";
    assert_true(runs_anew(&step));
    *list_push(&arena, &step.environment) = "A=1";
    assert_true(runs_anew(&step));
    step.command = "true >/out/result";
    assert_true(runs_anew(&step));
    step.is_varied = true;
    assert_true(runs_anew(&step));
    assert_true(runs_anew(&step));
}

static const struct node *tree_result_of(const struct step *step)
{
    struct tree *tree = NULL;
    struct error err;

    assert_succeeds(step_run_for_tree(next_build(), step, &tree, &err), &err);
    assert_string_equal(trees_list(tree), "/result = tree\n");
    return tree_find(tree, "/result");
}

TEST(a_tree_is_cached_apart_from_a_folder_and_made_anew_if_damaged)
{
    struct step step = step_of("printf tree >/out/result; chmod 0 /out");
    size_t reused = build.steps_reused;

    assert_true(runs_anew(&step));
    tree_result_of(&step);
    assert_int_equal(build.steps_reused, reused);
    const struct node *file = tree_result_of(&step);
    assert_int_equal(build.steps_reused, reused + 1);

    assert_int_equal(truncate(file->content.file, 10), 0);
    tree_result_of(&step);
}

static bool holds(const void *expected, const char *path, int fd, struct error *err)
{
    struct digest wanted = digest_of(bytes_of_text(expected)), found;

    return digest_fd(fd, &found, err) &&
           (digest_equal(&found, &wanted) || error_set(err, ERROR_FAILED, "%s is wrong", path));
}

TEST(a_file_is_checked_and_hashed_whether_new_or_cached)
{
    struct step step = step_of("printf disk >/out/disk");
    struct step_file file = {"disk", .check = holds, .context = "other"};
    struct digest expected = digest_of(bytes_of_text("disk"));
    size_t reused = build.steps_reused;
    struct error err;

    assert_fails_with(step_run_for_file(next_build(), &step, &file, &err), &err, "disk is wrong");

    /* Made, since the failure was not cached; reused; and made again after damage. */
    for (size_t round = 0; round < 3; round++) {
        if (round == 2)
            assert_int_equal(truncate(file.path, 1), 0);
        file = (struct step_file){"disk", .check = holds, .context = "disk"};
        assert_succeeds(step_run_for_file(next_build(), &step, &file, &err), &err);
        assert_true(digest_equal(&file.digest, &expected));
        assert_int_equal(build.steps_reused, reused + (round > 0));
    }
}

TEST(a_stored_input_is_checked_when_the_step_runs_and_only_then)
{
    static struct store store;
    struct step step = step_of("cat /in/wheel >/out/result");
    const char *folder = NULL;
    struct digest digest;
    struct error err;

    assert_succeeds(store_open_at(&arena, "store", &store, &err) &&
                        store_put(&store, bytes_of_text("whole"), &digest, &err),
                    &err);
    build.store = &store;
    *list_push(&arena, &step.inputs) = (struct step_input){"wheel", .stored = &digest};
    assert_string_equal(result_of(&step), "whole");

    assert_succeeds(file_write(store_path(&arena, &store, &digest), bytes_of_text("wrong"), 0644,
                               DRAFT_REPLACE, &err),
                    &err);
    assert_string_equal(result_of(&step), "whole");
    step.command = "cat </in/wheel >/out/result";
    assert_fails_with(step_run(next_build(), &step, &folder, &err), &err,
                      "wheel: the store's copy");
}

TEST(no_work_folder_is_left)
{
    struct step step = step_of("echo work >/build/file; : >/out/result");
    struct strings names;
    struct error err;

    assert_true(runs_anew(&step));
    sweeper_wait(&build.sweeper);
    assert_succeeds(folder_list(&arena, "cache/steps", &names, &err), &err);
    LIST_EACH (name, &names)
        assert_false(text_ends_with(*name, ".work"));
}

TEST(a_toolchain_is_named_by_its_packages)
{
    struct lock_package package = {.name = "gcc"};
    struct lock_member member = {.package = &package};
    struct lock_set set = {.name = "tools", .members = {&member, 1, 1}};
    struct lock other = {.format = LOCK_FORMAT, .sets = {&set, 1, 1}};
    struct digest before, after;
    struct error err;

    assert_succeeds(toolchain_digest(&other, "tools", &before, &err), &err);
    package.digest.bytes[31] = 1;
    assert_succeeds(toolchain_digest(&other, "tools", &after, &err), &err);
    assert_false(digest_equal(&before, &after));
    assert_fails_with(toolchain_digest(&other, "more", &after, &err), &err, "no toolchain");
}

/* Writes more than a pipe holds, then fails if CONTEXT says why. */
static bool feed(void *context, int fd, struct error *err)
{
    static char text[3 * MIB];

    memset(text, 'x', sizeof text);
    return fd_write(fd, text, sizeof text, err) &&
           (!context || error_set(err, ERROR_INVALID, "%s", (const char *)context));
}

TEST(a_feed_is_streamed_and_its_failure_is_the_step_s)
{
    struct step step = step_of("cat >/out/result");
    const char *folder = NULL;
    struct error err;

    step.feed = (struct step_feed){.write = feed, .context = (char[]){"a file changed"}};
    assert_fails_with(step_run(next_build(), &step, &folder, &err), &err,
                      "testing: a file changed");
    step.feed.context = NULL;
    assert_int_equal(strlen(result_of(&step)), 3 * MIB);
    step.feed.digest.bytes[0] = 1;
    assert_true(runs_anew(&step));

    step.command = "echo no room >&2; exit 3";
    assert_fails_with(step_run(next_build(), &step, &folder, &err), &err, "status 3");
    assert_contains(err.message, "\nno room");
}

TEST(a_failure_shows_the_end_of_the_log_and_where_the_rest_is)
{
    struct step step = step_of("i=0; while test $i -lt 100; do echo line $((i += 1)); done;"
                               "false; echo not reached");
    const char *folder = NULL;
    struct bytes log;
    struct error err;

    assert_fails_with(step_run(next_build(), &step, &folder, &err), &err,
                      "testing failed with status 1");
    assert_true(text_ends_with(err.message, "\nline 99\nline 100"));
    assert_null(strstr(err.message, "line 1\n"));
    assert_succeeds(file_read(&arena, strrchr(err.help, ' ') + 1, MIB, &log, &err), &err);
    assert_true(text_starts_with(log.data, "line 1\nline 2\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_sees_nothing_of_the_host),
        cmocka_unit_test(a_step_runs_again_only_if_something_that_it_sees_has_changed),
        cmocka_unit_test(a_tree_is_cached_apart_from_a_folder_and_made_anew_if_damaged),
        cmocka_unit_test(a_file_is_checked_and_hashed_whether_new_or_cached),
        cmocka_unit_test(a_stored_input_is_checked_when_the_step_runs_and_only_then),
        cmocka_unit_test(a_toolchain_is_named_by_its_packages),
        cmocka_unit_test(a_feed_is_streamed_and_its_failure_is_the_step_s),
        cmocka_unit_test(a_failure_shows_the_end_of_the_log_and_where_the_rest_is),
        cmocka_unit_test(no_work_folder_is_left),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
