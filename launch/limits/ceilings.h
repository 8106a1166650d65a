/*
 * The ceilings that the host's kernel enforces on a run, and what it measured. The launcher itself
 * enforces `time` and `output`; QEMU throttles `io`, and sizes the RAM that holds `scratch`.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/json_writer.h"
#include "base/units.h"
#include "launch/control/run_folder.h"
#include "launch/limits/cgroup.h"

struct policy;

/*
 * What QEMU may use beyond the guest's RAM; emulation adds its cache of translated code. Without
 * huge pages a GiB of RAM costs 2 MiB each for QEMU's page tables, KVM's, and KVM's reverse map.
 */
#define CEILINGS_MONITOR_MEMORY(ram) (64 * MIB + (ram) / GIB * 8 * MIB)
#define CEILINGS_TRANSLATION_MEMORY (64 * MIB) /* for tb-size */

struct ceilings_request {
    uint64_t cpu_thousandths;
    uint64_t memory_bytes, scratch_bytes;
    int image_copies[2];          /* sealed memory files, which only admission counts */
    uint64_t io_bytes_per_second; /* likewise */
    bool emulate;
};

/* Starts as {0}. */
struct ceilings {
    struct ceilings_request request;
    uint64_t memory_ceiling; /* guest RAM and the monitor's allowance */
    struct cgroup cgroup;
    struct strings fallbacks; /* "cpus", "memory": those that no cgroup holds */
    uint64_t data_limit;      /* the fallback for memory, as RLIMIT_DATA; or 0 */
    uint64_t started;         /* clock_milliseconds() */
    const char *ledger;
    int claim, later_claim; /* these hold this run's share of the node */
    bool is_admitted;
};

/*
 * Admits the run under the policy's totals and makes its cgroups, which RUN's folder then owns.
 * Refuses if a ceiling can't be enforced, unless the policy accepts the fallback; under emulation
 * it warns instead. Call it before starting any other process.
 */
MUST_USE bool ceilings_impose(struct arena *arena, const struct run_folder *run,
                              const struct policy *policy, const struct ceilings_request *request,
                              struct ceilings *ceilings, struct error *err);

/* Admits one more sealed memory file, which counts once however many runs hold it. */
MUST_USE bool ceilings_admit_copy(const struct policy *policy, struct ceilings *ceilings, int copy,
                                  struct error *err);

void ceilings_release(struct ceilings *ceilings);
#define AUTO_CEILINGS CLEANUP(ceilings_release)

/* Writes the object KEY: the ceilings, and the cgroup version or the fallbacks that hold them. */
void ceilings_put(struct json_writer *json, const char *key, const struct ceilings *ceilings);

/* All of it measured by the host's kernel. */
struct usage {
    uint64_t cpu_ms, throttled_ms;
    uint64_t memory_peak_bytes;
    bool cpus_reached, memory_reached;
    bool killed_for_memory; /* the monitor outgrew its allowance */
};

/* Works during the run, and after jail_end() until the run's folder is removed. */
struct usage ceilings_measure(const struct ceilings *ceilings);
