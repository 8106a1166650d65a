/* The build cache: whole entries or none, made once. */
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/hermetic/cache.h"
#include "tests/support/unit.h"

enum ending { ENDS_WELL, ENDS_IN_ERROR, ENDS_KILLED };

/* Fails if anything is left in the work folder, or if another maker got this far for good. */
static bool make(void *context, const struct cache_draft *draft, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    enum ending ending = *(enum ending *)context;
    struct bytes text = bytes_of_text("text");

    if (!folder_make(draft->out, 0755, err) ||
        !file_write(path_join(&arena, draft->out, "result"), text, 0644, DRAFT_KEEP, err) ||
        !file_write(draft->log, text, 0644, DRAFT_REPLACE, err))
        return false;
    if (ending == ENDS_KILLED)
        raise(SIGKILL);
    if (ending == ENDS_IN_ERROR)
        return error_set(err, ERROR_FAILED, "it failed");
    usleep(100 * 1000); /* so that the other builds arrive meanwhile */
    return file_write(arena_printf(&arena, "%s/../../made", draft->work), text, 0644, DRAFT_KEEP,
                      err);
}

static pid_t start_build(const char *folder, enum ending ending)
{
    struct sweeper sweeper = {0};
    struct cache_request request = {
        folder, "entry", "testing", .make = make, .context = &ending, .sweeper = &sweeper};
    pid_t pid = fork();

    if (pid == 0) {
        struct arena arena = {0};
        struct error err;
        struct cache_entry entry;

        bool is_obtained = cache_obtain(&arena, &request, &entry, &err);
        sweeper_wait(&sweeper);
        _exit(!is_obtained || !file_exists(path_join(&arena, entry.path, "result")));
    }
    return pid;
}

static int status_of(pid_t pid)
{
    struct error err;
    int status;

    assert_succeeds(process_wait(pid, &status, &err), &err);
    return status;
}

/* What follows the entry's name in each of the folder's names, each ended by a semicolon. */
static void assert_holds(const char *folder, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer found = {0};
    struct strings names;
    struct error err;

    assert_succeeds(folder_list(&arena, folder, &names, &err), &err);
    LIST_EACH (name, &names)
        buffer_printf(&found, "%s;", *name + strlen("entry-") + 64);
    assert_string_equal(buffer_text(&found), expected);
}

TEST(a_failed_or_killed_build_leaves_no_entry_and_the_next_starts_afresh)
{
    assert_int_equal(status_of(start_build("a/cache", ENDS_IN_ERROR)), 1);
    assert_holds("a/cache", ".lock;.log;");
    assert_int_equal(status_of(start_build("a/cache", ENDS_KILLED)), 128 + SIGKILL);
    assert_holds("a/cache", ".lock;.log;.work;");
    assert_int_equal(status_of(start_build("a/cache", ENDS_WELL)), 0);
    assert_holds("a/cache", ";");
}

TEST(builds_at_once_make_an_entry_once)
{
    pid_t builds[8];

    for (size_t i = 0; i < COUNT_OF(builds); i++)
        builds[i] = start_build("b/cache", ENDS_WELL);
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        assert_int_equal(status_of(builds[i]), 0);
    assert_holds("b/cache", ";");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_or_killed_build_leaves_no_entry_and_the_next_starts_afresh),
        cmocka_unit_test(builds_at_once_make_an_entry_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
