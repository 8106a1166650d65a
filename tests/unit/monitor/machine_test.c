/* hutch-monitor's processor, its saved state, its filter, and the launcher's talk with it. */
#include <cpuid.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"
#include "launch/monitor/builtin/builtin.h"
#include "monitor/calls.h"
#include "monitor/vm.h"
#include "tests/support/samples.h"

static struct arena arena;
static struct error err;

static const struct kvm_cpuid_entry2 *leaf(const struct cpuid *cpuid, uint32_t number,
                                           uint32_t index)
{
    for (uint32_t i = 0; i < cpuid->count; i++)
        if (cpuid->entries[i].function == number && cpuid->entries[i].index == index)
            return &cpuid->entries[i];
    return NULL;
}

/* The lab has only AMD's leaves, and few features. This host has every leaf, with all bits set. */
static struct cpuid offered_on_any_host(unsigned cpus)
{
    struct cpuid cpuid = {0};

    for (uint32_t i = 0; i < 4 * 0x28; i++) {
        uint32_t number = i / 4 | (i % 4 == 3 ? 0x80000000 : 0);

        cpuid.entries[cpuid.count++] =
            (struct kvm_cpuid_entry2){number, i % 4 % 3, .eax = ~0U, ~0U, ~0U, ~0U};
    }
    cpuid_narrow(&cpuid, cpus);
    return cpuid;
}

TEST(a_guest_gets_no_virtualization_counters_or_amx)
{
    struct cpuid cpuid = offered_on_any_host(1);
    struct strings hidden =
        strings_split(&arena,
                      "cpuid.1.ecx.5 cpuid.80000001.ecx.2 cpuid.1.ecx.15 cpuid.80000001.ecx.23 "
                      "cpuid.7.edx.24 cpuid.d.eax.17 cpuid.d.eax.18",
                      " ");
    uint32_t words[FEATURE_WORDS];

    cpuid_list_features(&cpuid, words);
    struct strings names = builtin_name_features(&arena, words);
    assert_true(strings_contain(&names, "avx512f") && strings_contain(&names, "cpuid.1.ecx.24"));
    LIST_EACH (name, &hidden)
        assert_false(strings_contain(&names, *name));
    assert_true(!leaf(&cpuid, 0xa, 0) && !leaf(&cpuid, 0x8000000a, 0) &&
                !leaf(&cpuid, 0x80000022, 0));
}

/* The compiler's own table is the judge. */
TEST(features_have_their_usual_names)
{
    const uint32_t words[FEATURE_WORDS] = {
        [FEATURES_1_ECX] = bit_SSE4_2 | bit_AES | bit_AVX | bit_RDRND,
        [FEATURES_7_EBX] = bit_AVX2 | bit_AVX512F | bit_SHA | (uint32_t)bit_AVX512VL,
        [FEATURES_7_ECX] = bit_PKU | bit_VAES | bit_RDPID | bit_MOVDIR64B,
    };
    struct strings names = builtin_name_features(&arena, words);

    assert_string_equal(
        strings_join(&arena, &names, " "),
        "aes avx avx2 avx512f avx512vl movdir64b pku rdpid rdrand sha_ni sse4_2 vaes");
}

TEST(each_vcpu_is_a_core_of_one_package)
{
    for (unsigned cpus = 1; cpus <= MACHINE_CPUS_MAX; cpus++) {
        struct cpuid cpuid = offered_on_any_host(cpus);

        cpuid_number(&cpuid, cpus - 1);
        const struct kvm_cpuid_entry2 *cores = leaf(&cpuid, 0xb, 1);
        assert_true(cores->ebx == cpus && cores->edx == cpus - 1);
        assert_true(1U << cores->eax >= cpus && 1U << cores->eax < 2 * cpus);
        assert_int_equal(leaf(&cpuid, 1, 0)->ebx >> 16, (cpus - 1) << 8 | 1U << cores->eax);
        assert_int_equal(leaf(&cpuid, 4, 0)->eax >> 26, (1U << cores->eax) - 1);
        assert_int_equal(leaf(&cpuid, 0x80000008, 0)->ecx, cores->eax << 12 | (cpus - 1));
        assert_null(leaf(&cpuid, 0x1f, 0));
    }
}

TEST(runs_hold_just_the_pages_of_their_set)
{
    static uint64_t pages[4096];
    uint64_t seed = 5;

    for (unsigned density = 1; density < 100000; density *= 7) {
        uint64_t covered = 0, marked = 0, spanned = 0;

        memset(pages, 0, sizeof pages);
        for (uint64_t page = 0; page < 64 * COUNT_OF(pages);
             page += 1 + unit_random(&seed, density)) {
            pages[page / 64] |= (uint64_t)1 << page % 64;
            marked++;
        }
        for (struct state_run run = {0}, last = {0}; state_next_run(pages, GIB, &run); last = run) {
            assert_true(last.count == 0 || run.first > last.first + last.count);
            spanned += run.count;
            for (uint32_t page = run.first; page < run.first + run.count; page++)
                covered += pages[page / 64] >> page % 64 & 1;
        }
        assert_int_equal(covered, marked);
        assert_int_equal(spanned, marked);
    }
}

/* The sample is all that comes before the pages, of a guest with a volume that was saved in the
 * lab. */
TEST(a_saved_machine_opens_and_is_written_alike)
{
    const size_t size = 10989568;
    struct bytes packed = sample_read(&arena, "machine-1.zst");
    char *file = calloc(size, 1);
    static struct bus bus;
    struct state_head again;
    struct state saved;

    bus = (struct bus){{(uint8_t *)file, 128 * MIB, NULL},
                       .ports = ports_make(1, NULL, NULL),
                       .disks = {block_make(MIB, false), block_make(MIB, true)},
                       .disk_count = 2};
    assert_int_equal(ZSTD_decompress(file, size, packed.data, packed.size), 4 * PAGE_BYTES);
    assert_succeeds(state_read((struct bytes){file, size}, &bus, 1, &saved, &err), &err);
    assert_true(saved.head->run_count == 133 && saved.head->tsc_khz == 2445415);
    assert_int_equal(saved.cpus[0].special.apic_base >> 12, 0xfee00);
    assert_true(bus.ports.items[0].is_open_in_guest && bus.ports.items[0].seems_connected);
    assert_true(bus.disks[1].virtio.queues[0].is_ready &&
                bus.disks[1].virtio.queues[0].next_used > 0);
    state_describe(&bus, 1, &again);
    assert_memory_equal(&again.devices, &saved.head->devices, sizeof again.devices);

    assert_fails_with(state_read((struct bytes){file, size - 1}, &bus, 1, &saved, &err), &err,
                      "its size");
    assert_fails_with(state_read((struct bytes){file, size}, &bus, 2, &saved, &err), &err,
                      "another machine");
    file[sizeof STATE_MAGIC - 2]++;
    assert_fails_with(state_read((struct bytes){file, size}, &bus, 1, &saved, &err), &err,
                      "a later hutch");
    free(file);
}

/* Each is tried on no descriptor. */
static bool is_killed_for(long call, unsigned long request)
{
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        bool is_closed = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && filter_close(&err);
        syscall(call, -1, request, 0, 0, 0, 0);
        syscall(SYS_exit_group, !is_closed);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS));
    return status != 0;
}

TEST(its_filter_kills_for_all_that_only_a_start_needs)
{
#define CALL(name) assert_true(is_killed_for(SYS_##name, 0));
#define IOCTL(request) assert_true(is_killed_for(SYS_ioctl, request));
    /* clang-format off */
    MONITOR_STARTING_CALLS(CALL) CALL(openat) CALL(socket) CALL(clone) CALL(prctl)
    MONITOR_STARTING_IOCTLS(IOCTL) IOCTL(TIOCSTI) IOCTL(KVM_CREATE_DEVICE)
    assert_true(is_killed_for(__X32_SYSCALL_BIT | SYS_close, 0));
    /* clang-format on */
    assert_false(is_killed_for(SYS_close, 0));
    assert_false(is_killed_for(SYS_ioctl, KVM_RUN));
    assert_false(is_killed_for(SYS_ioctl, KVM_GET_MSRS));
}

static bool hears(const uint64_t *numbers, size_t count, const char *refusal)
{
    struct monitor_answer answer = {.disk_bytes = UINT64_MAX};
    struct disk_counts counts;
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    memset(answer.refusal, *refusal, sizeof answer.refusal);
    for (size_t i = 0; i < count; i++) {
        answer.number = numbers[i];
        assert_int_equal(write(ends[1], &answer, sizeof answer), sizeof answer);
    }
    shutdown(ends[1], SHUT_WR);

    /* One earlier question has had no answer yet. */
    bool is_heard = monitor_builtin.count_disks(&(struct monitor_control){ends[0], .questions = 1},
                                                1, &counts, &err);
    assert_true(!is_heard || counts.bytes == UNITS_MAX);
    close(ends[0]);
    close(ends[1]);
    return is_heard;
}

TEST(the_launcher_takes_one_answer_for_each_question_and_no_escape)
{
    assert_true(hears((uint64_t[]){1, 2}, 2, ""));
    assert_fails_with(hears((uint64_t[]){1}, 1, ""), &err, "no answer");
    assert_fails_with(hears((uint64_t[]){1, 1, 2}, 3, ""), &err, "no answer");
    assert_false(hears((uint64_t[]){1, 2}, 2, "\033"));
    assert_null(strchr(err.message, '\033'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_guest_gets_no_virtualization_counters_or_amx),
        cmocka_unit_test(features_have_their_usual_names),
        cmocka_unit_test(each_vcpu_is_a_core_of_one_package),
        cmocka_unit_test(runs_hold_just_the_pages_of_their_set),
        cmocka_unit_test(a_saved_machine_opens_and_is_written_alike),
        cmocka_unit_test(its_filter_kills_for_all_that_only_a_start_needs),
        cmocka_unit_test(the_launcher_takes_one_answer_for_each_question_and_no_escape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
