/* The worker's counts of a report. */
#include "launch/worker/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "tests/support/unit.h"

static struct change_writer writer;
static struct change_notice told;

static void tell(const struct change_notice *notice)
{
    told = *notice;
}

/* Opens a report that goes nowhere. */
static void open_report(bool is_last)
{
    static const uint64_t empty_disk[WIRE_PAGE];
    static const char no_rules[2];
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

    writer = (struct change_writer){.room = 1,
                                    .disk = {(const char *)empty_disk, sizeof empty_disk},
                                    .last_fd = is_last ? fd : -1,
                                    .tell = tell};
    changes_open(&writer, fd);
    writer.report.rules = no_rules;
}

static bool flood(bool is_last, struct error *err)
{
    static char path[WIRE_PATH_MAX];
    bool is_taken = true;

    memset(path, 'a', sizeof path);
    open_report(is_last);
    for (size_t i = 0; is_taken && i < CHANGE_PATHS_SIZE_MAX / sizeof path + 10; i++)
        is_taken = changes_begin(&writer, &(struct wire_entry){.kind = WIRE_ENTRY_TOO_LARGE},
                                 (struct bytes){path, sizeof path}, err);
    changes_close(&writer, is_taken);
    if (is_last)
        close(writer.last_fd);
    return is_taken;
}

TEST(too_many_paths_end_the_run_only_in_the_last_report)
{
    struct error err;

    assert_false(flood(true, &err));
    assert_non_null(strstr(err.message, "changes to its workspace"));

    assert_true(flood(false, &err));
    assert_false(told.is_whole);
    assert_int_equal(told.cause, EFBIG);
    assert_int_equal(told.lost, CHANGE_PATHS_SIZE_MAX / WIRE_PATH_MAX);
}

static void announce(enum wire_entry_kind kind, const char *path)
{
    struct error err;

    assert_true(
        changes_begin(&writer, &(struct wire_entry){.kind = kind}, bytes_of_text(path), &err));
}

/* That count decides whether an interim set stands in. */
TEST(a_file_that_is_then_named_as_lost_does_not_count)
{
    open_report(false);
    announce(WIRE_ENTRY_FILE, "a");
    announce(WIRE_ENTRY_FILE, "b");
    announce(WIRE_ENTRY_TOO_LARGE, "b");
    announce(WIRE_ENTRY_TOO_LARGE, "b");
    announce(WIRE_ENTRY_FILE, "c");
    announce(WIRE_ENTRY_TOO_LARGE, "d");
    announce(WIRE_ENTRY_FOLDER, "e");
    announce(WIRE_ENTRY_TOO_LARGE, "e");
    changes_close(&writer, true);
    assert_int_equal(told.files, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_many_paths_end_the_run_only_in_the_last_report),
        cmocka_unit_test(a_file_that_is_then_named_as_lost_does_not_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
