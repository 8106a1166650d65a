/* The machine that QEMU is asked for: its devices, and that its size follows the limits. */
#include "base/text.h"
#include "launch/monitor/monitor.h"
#include "tests/support/unit.h"

static struct host_file qemu = {.role = "monitor", .path = "/usr/bin/qemu"};
static const struct host host = {.files = {&qemu, 1, 1}};
static const struct disks no_disks;
static const struct limits limits = {
    .millicpus = 1500, .memory = 100 * MIB, .scratch = 28 * MIB + 1, .io = 32 * MIB};

/* The values of one option, up to their first comma if NAMES_ONLY. */
static const char *values(struct arena *arena, const struct machine *machine, const char *option,
                          bool names_only)
{
    struct strings found = {0};

    for (const char *const *word = monitor_qemu.arguments(arena, machine); *word; word++)
        if (text_equal(*word, option))
            *list_push(arena, &found) =
                arena_copy(arena, word[1], strcspn(word[1], names_only ? "," : ""));
    return strings_join(arena, &found, " ");
}

TEST(a_plain_guest_has_one_port_and_one_disk)
{
    AUTO_ARENA struct arena arena = {0};
    struct machine machine = {&host, &limits, &no_disks, false, false, MACHINE_BOOTS};

    assert_string_equal(values(&arena, &machine, "-device", true),
                        "virtio-serial-device virtserialport virtio-blk-device");
    assert_contains(values(&arena, &machine, "-blockdev", false), "read-only=on");
    assert_string_equal(values(&arena, &machine, "-incoming", false), "");
    assert_string_equal(values(&arena, &machine, "-smp", false), "2");
    assert_string_equal(values(&arena, &machine, "-m", false), "128M");
}

TEST(kvm_never_falls_back_to_emulation)
{
    AUTO_ARENA struct arena arena = {0};
    struct machine machine = {&host, &limits, &no_disks, false, false, MACHINE_BOOTS};

    assert_string_equal(values(&arena, &machine, "-accel", false), "kvm");
    assert_string_equal(values(&arena, &machine, "-cpu", false),
                        "host,vmx=off,svm=off,pmu=off,perfctr-core=off");
    machine.emulate = true;
    assert_string_equal(values(&arena, &machine, "-accel", false), "tcg,tb-size=64");
}

TEST(all_other_disks_share_one_throttle)
{
    AUTO_ARENA struct arena arena = {0};
    struct disks disks = {{{-1, GIB, NULL, false}, {-1, GIB, "volume", false}}, 2};
    struct machine machine = {&host, &limits, &disks, true, false, MACHINE_BOOTS};
    const char *drives = values(&arena, &machine, "-drive", false);
    const char *throttle = "locking=off,drop-cache=off,throttling.group=io,"
                           "throttling.bps-total=33554432,throttling.iops-total=2048";

    assert_contains(drives, arena_printf(&arena, "/dev/fdset/0,read-only=on,%s", throttle));
    assert_contains(
        drives, arena_printf(&arena, "/dev/fdset/1,auto-read-only=off,discard=unmap,%s", throttle));
}

TEST(only_a_warm_guest_maps_its_low_memory_privately)
{
    AUTO_ARENA struct arena arena = {0};
    struct machine machine = {&host, &limits, &no_disks, false, false, MACHINE_IS_RESTORED};

    assert_string_equal(
        values(&arena, &machine, "-object", false),
        "memory-backend-file,id=low,size=23068672,mem-path=/proc/self/fd/9,share=on "
        "memory-backend-ram,id=high,size=111149056");
    machine.start = MACHINE_IS_WARM;
    assert_contains(values(&arena, &machine, "-object", false), "share=off");
    assert_string_equal(values(&arena, &machine, "-incoming", false), "defer");
}

TEST(a_rollback_does_not_forget_that_the_disks_were_at_their_limit)
{
    struct disk_usage usage = {0};

    disk_usage_update(&usage, &(struct disk_counts){.bytes = limits.io / 2}, 1000, &limits);
    assert_false(usage.is_limit_reached);
    disk_usage_update(&usage, &(struct disk_counts){.bytes = 2 * limits.io}, 2000, &limits);
    disk_usage_update(&usage, &(struct disk_counts){0}, 3000, &limits);
    assert_true(usage.is_limit_reached);
    assert_int_equal(usage.counts.bytes, 0);
}

TEST(the_monitors_allowance_has_room_for_a_large_guests_page_tables)
{
    const uint64_t one_table = 64 * GIB / (4 * KIB) * sizeof(uint64_t);
    uint64_t full = 0;

    assert_int_equal(monitor_qemu.allowance(256 * MIB, false, &full), 64 * MIB);
    assert_true(monitor_qemu.allowance(64 * GIB, false, &full) >= 64 * MIB + 3 * one_table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_guest_has_one_port_and_one_disk),
        cmocka_unit_test(kvm_never_falls_back_to_emulation),
        cmocka_unit_test(all_other_disks_share_one_throttle),
        cmocka_unit_test(only_a_warm_guest_maps_its_low_memory_privately),
        cmocka_unit_test(a_rollback_does_not_forget_that_the_disks_were_at_their_limit),
        cmocka_unit_test(the_monitors_allowance_has_room_for_a_large_guests_page_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
