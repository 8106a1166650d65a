/* The processor that a guest sees: the host's, less what would open more of KVM or can't be saved.
 */
#include "monitor/cpuid.h"

#include <asm/kvm_para.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/attributes.h"

#define BIT(number) ((uint32_t)1 << (number))

enum cpuid_register { EAX, EBX, ECX, EDX };

struct place {
    uint32_t leaf, subleaf;
    enum cpuid_register name;
};

#define LEAF_CACHES 4
#define LEAF_TOPOLOGY 0xb
#define LEAF_SIZES 0x80000008

static const struct {
    struct place place;
    uint32_t hidden, added;
} changes[] = {
    /* Nested virtualization: VMX, SMX and SVM. */
    {{1, 0, ECX}, .hidden = BIT(5) | BIT(6)},
    {{0x80000001, 0, ECX}, .hidden = BIT(2)},
    /* Counters and tracing: DTES64, PDCM, DS, processor trace, LBRs, IBS and AMD's counters. */
    {{1, 0, ECX}, .hidden = BIT(2) | BIT(15)},
    {{1, 0, EDX}, .hidden = BIT(21)},
    {{7, 0, EBX}, .hidden = BIT(25)},
    {{7, 0, EDX}, .hidden = BIT(19)},
    {{0x80000001, 0, ECX}, .hidden = BIT(10) | BIT(23) | BIT(24)},
    /* AMX, for which a process needs a permission and a larger XSAVE area. */
    {{7, 0, EDX}, .hidden = BIT(22) | BIT(24) | BIT(25)},
    {{7, 1, EAX}, .hidden = BIT(21)},
    {{7, 1, EDX}, .hidden = BIT(8)},
    {{0xd, 0, EAX}, .hidden = BIT(17) | BIT(18)},
    {{0xd, 1, EAX}, .hidden = BIT(4)},
    /* State that a snapshot would lack: SGX, shadow stacks, branch tracking and FRED. */
    {{7, 0, EBX}, .hidden = BIT(2)},
    {{7, 0, ECX}, .hidden = BIT(7) | BIT(30)},
    {{7, 0, EDX}, .hidden = BIT(20)},
    {{7, 1, EAX}, .hidden = BIT(17)},
    {{0xd, 1, ECX}, .hidden = UINT32_MAX},
    /* WAITPKG, with which a guest would keep a core while it idles. */
    {{7, 0, ECX}, .hidden = BIT(5)},
    /* An invariant TSC, which no snapshot can promise. The guest keeps time with KVM's clock. */
    {{0x80000007, 0, EDX}, .hidden = BIT(8)},
    /* AMD's own account of the topology. */
    {{0x80000001, 0, ECX}, .hidden = BIT(22)},
    /* Several cores, the APIC's deadline timer, and "this is a hypervisor". */
    {{1, 0, EDX}, .added = BIT(28)},
    {{1, 0, ECX}, .added = BIT(24) | BIT(31)},
    {{KVM_CPUID_FEATURES, 0, EAX},
     .hidden = ~(BIT(KVM_FEATURE_CLOCKSOURCE2) | BIT(KVM_FEATURE_CLOCKSOURCE_STABLE_BIT) |
                 BIT(KVM_FEATURE_NOP_IO_DELAY) | BIT(KVM_FEATURE_PV_EOI))},
};

/* Those that describe what is hidden, or the host's topology. */
static const uint32_t dropped_leaves[] = {
    0xa,  LEAF_TOPOLOGY, 0x12,       0x14,       0x1c,       0x1d,       0x1e,       0x1f,
    0x23, 0x8000000a,    0x8000001b, 0x8000001d, 0x8000001e, 0x8000001f, 0x80000022, 0x80000026};

static const struct place feature_places[FEATURE_WORDS] = {
    [FEATURES_1_ECX] = {1, 0, ECX},
    [FEATURES_1_EDX] = {1, 0, EDX},
    [FEATURES_7_EBX] = {7, 0, EBX},
    [FEATURES_7_ECX] = {7, 0, ECX},
    [FEATURES_7_EDX] = {7, 0, EDX},
    [FEATURES_7_1_EAX] = {7, 1, EAX},
    [FEATURES_7_1_EDX] = {7, 1, EDX},
    [FEATURES_D_EAX] = {0xd, 0, EAX},
    [FEATURES_D_1_EAX] = {0xd, 1, EAX},
    [FEATURES_80000001_ECX] = {0x80000001, 0, ECX},
    [FEATURES_80000001_EDX] = {0x80000001, 0, EDX},
    [FEATURES_80000008_EBX] = {LEAF_SIZES, 0, EBX},
};

/* Or NULL, if ENTRY is another. */
static uint32_t *register_at(struct kvm_cpuid_entry2 *entry, struct place place)
{
    uint32_t *registers[] = {&entry->eax, &entry->ebx, &entry->ecx, &entry->edx};

    return entry->function == place.leaf && entry->index == place.subleaf ? registers[place.name]
                                                                          : NULL;
}

static bool is_dropped(uint32_t leaf)
{
    for (size_t i = 0; i < COUNT_OF(dropped_leaves); i++)
        if (dropped_leaves[i] == leaf)
            return true;
    return false;
}

static void change_features(struct kvm_cpuid_entry2 *entry)
{
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        uint32_t *value = register_at(entry, changes[i].place);
        if (value)
            *value = (*value & ~changes[i].hidden) | changes[i].added;
    }
}

/* A core's number takes CORE_BITS of its APIC id. Only the third cache is shared. */
static void describe_cores(struct kvm_cpuid_entry2 *entry, unsigned cpus, unsigned core_bits)
{
    uint32_t last_id = BIT(core_bits) - 1;
    uint32_t cache_level = entry->eax >> 5 & 7;

    if (entry->function == 1)
        entry->ebx = (entry->ebx & 0xffff) | (last_id + 1) << 16;
    if (entry->function == LEAF_CACHES && cache_level > 0)
        entry->eax = (entry->eax & 0x3fff) | (cache_level >= 3 ? last_id << 14 : 0) | last_id << 26;
    if (entry->function == LEAF_SIZES)
        entry->ecx = core_bits << 12 | (cpus - 1);
}

void cpuid_narrow(struct cpuid *cpuid, unsigned cpus)
{
    const uint32_t indexed = KVM_CPUID_FLAG_SIGNIFCANT_INDEX;
    unsigned core_bits = 0;
    uint32_t kept = 0;

    while (BIT(core_bits) < cpus)
        core_bits++;

    /* Threads, cores, and the end of the list. */
    const struct kvm_cpuid_entry2 levels[] = {
        {LEAF_TOPOLOGY, 0, indexed, .eax = 0, .ebx = 1, .ecx = 1 << 8 | 0},
        {LEAF_TOPOLOGY, 1, indexed, .eax = core_bits, .ebx = cpus, .ecx = 2 << 8 | 1},
        {LEAF_TOPOLOGY, 2, indexed, .ecx = 2},
    };
    for (uint32_t i = 0; i < cpuid->count && kept < CPUID_ENTRIES_MAX - COUNT_OF(levels); i++) {
        struct kvm_cpuid_entry2 entry = cpuid->entries[i];

        change_features(&entry);
        describe_cores(&entry, cpus, core_bits);
        if (!is_dropped(entry.function))
            cpuid->entries[kept++] = entry;
    }
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        cpuid->entries[kept++] = levels[i];
    cpuid->count = kept;
}

void cpuid_number(struct cpuid *cpuid, unsigned number)
{
    for (uint32_t i = 0; i < cpuid->count; i++) {
        struct kvm_cpuid_entry2 *entry = &cpuid->entries[i];

        if (entry->function == 1)
            entry->ebx = (entry->ebx & 0xffffff) | number << 24;
        if (entry->function == LEAF_TOPOLOGY)
            entry->edx = number;
    }
}

void cpuid_list_features(const struct cpuid *cpuid, uint32_t words[FEATURE_WORDS])
{
    for (size_t word = 0; word < FEATURE_WORDS; word++) {
        words[word] = 0;
        for (uint32_t i = 0; i < cpuid->count; i++) {
            struct kvm_cpuid_entry2 entry = cpuid->entries[i];
            const uint32_t *value = register_at(&entry, feature_places[word]);

            words[word] |= value ? *value : 0;
        }
    }
}
