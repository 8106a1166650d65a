/* What the supervisor gives hutch-monitor, and what it may ask of it. docs/monitor.md explains. */
#pragma once

#include <stdint.h>

/* Any monitor's descriptors. Its stdout and stderr join the guest's console. */
enum {
    MACHINE_FD_CONSOLE = 3,
    MACHINE_FD_WIRE,
    MACHINE_FD_CONTROL,
    MACHINE_FD_NETWORK,
    MACHINE_FD_KERNEL,
    MACHINE_FD_ROOT,
    MACHINE_FD_MEMORY,
    MACHINE_FD_KVM,
    MACHINE_FD_DISKS,
};

#define MACHINE_CPUS_MAX 64 /* the guest kernel's */

/* A saved machine is a stack of up to this many files, each with the pages that have changed. */
#define MONITOR_LAYERS_MAX 8

/* The two programs come in two packages, so the first argument says which talk is expected. */
#define MONITOR_PROTOCOL "protocol-2"

enum monitor_argument {
    MONITOR_ARGUMENT_PROTOCOL = 1,
    MONITOR_ARGUMENT_START, /* "boot" or "restore" */
    MONITOR_ARGUMENT_RAM,   /* bytes */
    MONITOR_ARGUMENT_CPUS,
    MONITOR_ARGUMENT_PORTS, /* 1, or 2 with a network */
    MONITOR_ARGUMENT_DISKS, /* 'r' or 'w' for each disk after the root */
    MONITOR_ARGUMENT_BYTES_PER_SECOND,
    MONITOR_ARGUMENT_OPERATIONS_PER_SECOND,
    MONITOR_ARGUMENT_KERNEL, /* the kernel's command line */
    MONITOR_ARGUMENT_COUNT,
};

enum monitor_verb {
    MONITOR_REPORT, /* only answers */
    MONITOR_PAUSE,
    MONITOR_RESUME, /* the first one of a monitor that restores takes up its layers */
    MONITOR_LOAD,   /* before that, with a sealed file: the next layer, from the lowest on */

    /* These come with a pipe, which is closed before the answer. */
    MONITOR_SAVE,       /* the whole machine */
    MONITOR_SAVE_LAYER, /* what differs from the lowest `layers` of those loaded or saved so far */
};

struct monitor_request {
    uint64_t number, verb, layers;
};

/* The registers of CPUID that list what a guest's processor can do. */
enum monitor_feature_word {
    FEATURES_1_ECX,
    FEATURES_1_EDX,
    FEATURES_7_EBX,
    FEATURES_7_ECX,
    FEATURES_7_EDX,
    FEATURES_7_1_EAX,
    FEATURES_D_EAX,
    FEATURES_D_1_EAX,
    FEATURES_80000001_ECX,
    FEATURES_80000001_EDX,
    FEATURES_80000008_EBX,
    FEATURES_7_1_EDX,
    FEATURE_WORDS,
};

struct monitor_answer {
    uint64_t number;
    uint64_t disk_bytes, disk_operations, failed_writes; /* of all disks but the root */
    uint64_t layers; /* that its stack now has, the one that it was asked for included */
    uint32_t features[FEATURE_WORDS];
    char refusal[256]; /* empty if it was done */
};
