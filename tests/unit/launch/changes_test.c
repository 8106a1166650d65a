/* A report with more paths than a change set may have. */
#include "launch/worker/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "tests/support/unit.h"

static struct change_notice told;

static void tell(const struct change_notice *notice)
{
    told = *notice;
}

static bool flood(bool is_last, struct error *err)
{
    static struct change_writer writer;
    static char path[WIRE_PATH_MAX];
    static const uint64_t empty_disk[WIRE_PAGE];
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    bool is_taken = true;

    memset(path, 'a', sizeof path);
    writer = (struct change_writer){.room = 1,
                                    .disk = {(const char *)empty_disk, sizeof empty_disk},
                                    .last_fd = is_last ? fd : -1,
                                    .tell = tell};
    changes_open(&writer, fd);
    for (size_t i = 0; is_taken && i < CHANGE_PATHS_SIZE_MAX / sizeof path + 10; i++)
        is_taken = changes_begin(&writer, &(struct wire_entry){.kind = WIRE_ENTRY_TOO_LARGE},
                                 (struct bytes){path, sizeof path}, err);
    changes_close(&writer, is_taken);
    if (is_last)
        close(fd);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_many_paths_end_the_run_only_in_the_last_report),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
