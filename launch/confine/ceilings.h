/*
 * The ceilings that the host's kernel enforces on a run, and what it measured. The supervisor
 * enforces `time`, and the worker `output`; the monitor throttles `io`, and sizes the RAM.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/json_writer.h"
#include "base/units.h"
#include "launch/confine/cgroup.h"

struct policy;

struct ceilings_request {
    uint64_t cpu_thousandths;
    uint64_t ram_bytes;
    uint64_t allowance_bytes;     /* what the monitor may use beyond that */
    uint64_t full_bytes;          /* what it holds once the guest has filled its RAM */
    int image_copies[2];          /* sealed memory files, which only admission counts */
    uint64_t io_bytes_per_second; /* likewise */
    bool emulate;
};

/* Starts as {0}. */
struct ceilings {
    struct ceilings_request request;
    uint64_t millicpus;       /* these two are in force, and at most what was requested */
    uint64_t memory_ceiling;  /* guest RAM and the monitor's allowance */
    struct cgroup cgroup;     /* the monitor's */
    struct strings fallbacks; /* "cpus", "memory": those that no cgroup holds */
    uint64_t data_limit;      /* the fallback for memory, as RLIMIT_DATA; or 0 */
    uint64_t started;         /* clock_milliseconds() */
    uint64_t mapped_bytes;    /* of the state that its guest started from, which no cgroup counts */
    const char *ledger;
    int claim; /* on the node */
    bool is_admitted;
};

/*
 * Admits the run under the policy's totals and makes its cgroups, beneath PARENT.
 * Refuses if a ceiling can't be enforced, unless the policy accepts the fallback; under emulation
 * it warns instead.
 */
MUST_USE bool ceilings_impose(struct arena *arena, const struct cgroup *parent,
                              const struct cgroup_owner *owner, const struct policy *policy,
                              const struct ceilings_request *request, struct ceilings *ceilings,
                              struct error *err);

/*
 * A cgroup for the worker or the gate, which gives it a share of the processors that no other can
 * take. It has no ceiling, so a run can do without it.
 */
struct cgroup ceilings_make_beside(struct arena *arena, const struct cgroup *parent,
                                   const struct cgroup_owner *owner, const char *role);

/* New ceilings for a live run. Its share of the node stays, so that it can have that back. */
struct ceilings_change {
    uint64_t millicpus, memory_ceiling;
};

/*
 * Either of MILLICPUS and RAM_BYTES may be 0, which keeps that ceiling. Refuses more than the run
 * started with, and less memory than it holds, since a guest can give none back.
 */
MUST_USE bool ceilings_plan_change(const struct ceilings *ceilings, uint64_t millicpus,
                                   uint64_t ram_bytes, struct ceilings_change *change_out,
                                   struct error *err);
MUST_USE bool ceilings_apply_change(struct ceilings *ceilings, const struct ceilings_change *change,
                                    struct error *err);

/* Admits one more sealed memory file, which counts once however many runs hold it. */
MUST_USE bool ceilings_admit_copy(const struct policy *policy, const struct ceilings *ceilings,
                                  int copy, int *claim_out, struct error *err);

void ceilings_release(struct ceilings *ceilings);

/* Writes the object KEY: the ceilings, and the cgroup version or the fallbacks that hold them. */
void ceilings_put(struct json_writer *json, const char *key, const struct ceilings *ceilings);

/* All of it measured by the host's kernel. */
struct ceilings_usage {
    uint64_t cpu_ms, throttled_ms;
    uint64_t memory_peak_bytes;
    bool cpus_reached, memory_reached;
    bool killed_for_memory; /* the monitor outgrew its allowance */
};

/* Works during the run, and after jail_end() until the run's folder is removed. */
struct ceilings_usage ceilings_measure(const struct ceilings *ceilings);
