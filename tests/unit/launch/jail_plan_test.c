/* The jail's plan, on every kind of host. */
#include <sys/mount.h>

#include "base/text.h"
#include "launch/monitor/monitor.h"
#include "tests/support/unit.h"

static struct arena arena;

static struct jail_plan plan_for(struct jail_facts facts)
{
    struct host host = {0};

    *list_push(&arena, &host.files) = (struct host_file){"monitor", "/qemu", .is_jailed = true};
    *list_push(&arena, &host.files) = (struct host_file){"launcher", "/hutch", .is_jailed = false};
    return jail_plan_monitor(&arena, &host, &facts,
                             monitor_qemu.list_calls(&arena, facts.uses_kvm));
}

TEST(under_root_the_jail_is_never_root)
{
    for (unsigned mix = 0; mix < 8; mix++) {
        struct jail_plan plan = plan_for((struct jail_facts){
            .pid = 1,
            .is_host_root = true,
            .has_spare_ids = mix & 1,
            .uses_kvm = mix & 2,
            .kvm_group = mix & 4 ? 105 : 0,
        });

        assert_int_equal(plan.uid, mix & 1 ? JAIL_FIRST_ID + 1 : JAIL_NOBODY);
        assert_int_equal(plan.gid, (mix & 6) == 6 ? 105 : plan.uid);
        assert_true(plan.drops_groups);
    }
}

/* Such a user reaches /dev/kvm through a supplementary group, which has to stay. */
TEST(an_ordinary_user_stays_who_they_are)
{
    struct jail_plan plan =
        plan_for((struct jail_facts){.uid = 1000, .gid = 100, .uses_kvm = true, .kvm_group = 105});

    assert_int_equal(plan.uid, 1000);
    assert_int_equal(plan.gid, 100);
    assert_false(plan.drops_groups);
}

TEST(emulation_gets_the_monitors_files_and_no_device)
{
    struct jail_plan plan = plan_for((struct jail_facts){.uid = 1000});

    assert_int_equal(plan.mounts.count, 1);
    assert_string_equal(plan.mounts.items[0].source, "/qemu");
    assert_int_equal(plan.mounts.items[0].attributes,
                     MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
}

TEST(kvm_adds_one_device)
{
    struct jail_plan plan = plan_for((struct jail_facts){.uid = 1000, .uses_kvm = true});

    assert_int_equal(plan.mounts.count, 2);
    assert_string_equal(plan.mounts.items[1].source, "/dev/kvm");
    assert_int_equal(plan.mounts.items[1].attributes,
                     MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
}

TEST(no_form_allows_a_way_out)
{
    struct jail_plan plan = plan_for((struct jail_facts){.uid = 1000, .uses_kvm = true});
    struct strings barred =
        strings_split(&arena,
                      "socket socketpair connect bind fork vfork clone clone3 unshare setns mount "
                      "ptrace kill bpf "
                      "keyctl io_uring_setup userfaultfd perf_event_open ioctl prctl memfd_create",
                      " ");

    LIST_EACH (rule, &plan.rights.calls) {
        struct strings calls = strings_split(&arena, rule->calls, " ");
        LIST_EACH (call, &calls)
            if (!rule->condition.op && strings_contain(&barred, *call))
                unit_fail("%s is allowed with any arguments", *call);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_root_the_jail_is_never_root),
        cmocka_unit_test(an_ordinary_user_stays_who_they_are),
        cmocka_unit_test(emulation_gets_the_monitors_files_and_no_device),
        cmocka_unit_test(kvm_adds_one_device),
        cmocka_unit_test(no_form_allows_a_way_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
