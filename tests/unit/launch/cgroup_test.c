/* Finding the launcher's cgroup, and version 2's files, in a plain folder that stands in for it. */
#include "base/file.h"
#include "base/folder.h"
#include "base/setting.h"
#include "launch/confine/cgroup.h"
#include "tests/support/unit.h"

static struct arena arena;
static struct error err;

TEST(version_1_wins_on_a_hybrid_host)
{
    struct cgroup found =
        cgroup_locate(&arena, "7:cpuset:/x\n4:memory:/jobs/a:b\n2:cpu,cpuacct:/\n0::/user.slice\n");

    assert_int_equal(found.version, 1);
    assert_string_equal(found.folders[CONTROLLER_CPU], "/sys/fs/cgroup/cpu,cpuacct");
    assert_string_equal(found.folders[CONTROLLER_CPU_ACCOUNT], "/sys/fs/cgroup/cpu,cpuacct");
    assert_string_equal(found.folders[CONTROLLER_MEMORY], "/sys/fs/cgroup/memory/jobs/a:b");
}

TEST(version_2_is_one_folder)
{
    struct cgroup found = cgroup_locate(&arena, "1:name=systemd:/\n0::/user.slice/a b.scope\n");

    assert_int_equal(found.version, 2);
    assert_string_equal(cgroup_unified_folder(&found), "/sys/fs/cgroup/user.slice/a b.scope");
}

TEST(a_cgroup_outside_the_namespace_is_none)
{
    assert_int_equal(cgroup_locate(&arena, "0::/../other\n").version, 0);
    assert_int_equal(cgroup_locate(&arena, "").version, 0);
}

static void put(const char *folder, const char *name, const char *text)
{
    assert_succeeds(folder_make(folder, 0700, &err) &&
                        file_write(path_join(&arena, folder, name), bytes_of_text(text), 0600,
                                   DRAFT_REPLACE, &err),
                    &err);
}

TEST(version_2_gets_its_ceilings_and_gives_its_counters)
{
    const struct cgroup parent = {2, .folders = {"fake", "fake", "fake"}};
    const struct cgroup_owner run = {".", "run"};
    struct cgroup made = {0};

    const char *folder = "fake/hutch-run";
    put(folder, "cpu.max", "");
    put(folder, "cpu.stat", "usage_usec 7000\nnr_periods 9\nnr_throttled 4\nthrottled_usec 3000\n");
    assert_succeeds(cgroup_make(&arena, &parent, &run, CONTROLLER_CPU, 5, &made, &err), &err);
    assert_string_equal(setting_read(&arena, path_join(&arena, folder, "cpu.max")), "5000 1000000");
    assert_int_equal(cgroup_count(&made, COUNTER_THROTTLED_PERIODS), 4);
    assert_int_equal(cgroup_count(&made, COUNTER_THROTTLED_MS), 3);

    /* A controller that was not delegated has no files. */
    assert_fails_with(cgroup_make(&arena, &parent, &run, CONTROLLER_MEMORY, 4096, &made, &err),
                      &err, "memory.max");
    assert_null(made.folders[CONTROLLER_MEMORY]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_wins_on_a_hybrid_host),
        cmocka_unit_test(version_2_is_one_folder),
        cmocka_unit_test(a_cgroup_outside_the_namespace_is_none),
        cmocka_unit_test(version_2_gets_its_ceilings_and_gives_its_counters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
