/* What lies beneath the host's kernel, and what a check therefore can't show. */
#pragma once

#include "base/arena.h"

enum platform_kind {
    PLATFORM_HARDWARE, /* or a hypervisor that hides itself */
    PLATFORM_NESTED,
    PLATFORM_EMULATED,
};

struct platform {
    enum platform_kind kind;
    const char *hypervisor; /* what it calls itself; NULL on hardware */
};

/* Asks the CPU. */
struct platform platform_detect(struct arena *arena);

/* SIGNATURE is what a hypervisor answers to CPUID, or NULL if there is none. */
struct platform platform_of(const char *signature);

/* "hardware", "nested" or "emulated". */
const char *platform_name(const struct platform *platform);

/* A paragraph on what trials under KVM leave open there; NULL on hardware. */
const char *platform_not_shown(struct arena *arena, const struct platform *platform);
