/* The processor that a guest sees. Pure. */
#pragma once

#include <linux/kvm.h>
#include <stdint.h>

#include "monitor/protocol.h"

#define CPUID_ENTRIES_MAX 256 /* KVM's */

/* A struct kvm_cpuid2 with its room. */
struct cpuid {
    uint32_t count, padding;
    struct kvm_cpuid_entry2 entries[CPUID_ENTRIES_MAX];
};

/* Turns all that KVM supports into what is offered: one package of CPUS cores. */
void cpuid_narrow(struct cpuid *cpuid, unsigned cpus);

/* Makes that the view of the vCPU with this number. */
void cpuid_number(struct cpuid *cpuid, unsigned number);

void cpuid_list_features(const struct cpuid *cpuid, uint32_t words_out[FEATURE_WORDS]);
