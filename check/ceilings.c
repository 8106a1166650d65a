/* Property 5: ceilings that hold against a guest that leans on them with all its might. */
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "check/probe.h"
#include "check/site.h"
#include "check/watch.h"
#include "launch/run/run.h"

/* Low enough that even a crowded host would give a guest more, if nothing held it back. */
#define MILLICPUS 250
#define SLOW ROGUE " --limit cpus=0.25"
#define IO_LIMIT (2 * MIB)

/* A rate is measured over two seconds, and enforced over tenths of one. */
#define TOLERANCE_PERCENT 115

/* A lighter load has not put its ceiling to the test. */
#define IO_LEAST (IO_LIMIT / 2)

/* What a guest must keep beside a greedy one. */
#define MILLICPUS_LEAST (MILLICPUS * 3 / 4)

#define SPANS_MAX 4

/* A monitor's throttle lets a first burst through. */
#define BURST_US 500000

#define RAM_LIMIT (64 * MIB)           /* the recipe's `memory` and `scratch` */
#define RAM_GROWTH_MIN (RAM_LIMIT / 4) /* its kernel has touched much of the rest already */
#define RAM_WANTED (256 * MIB)
#define OUTPUT_LIMIT (64 * KIB)
#define TIME_LIMIT_MS 3000 /* with its grace */
#define TIME_SLACK_MS 4000

static bool is_within(uint64_t used, uint64_t ceiling)
{
    return 100 * used <= TOLERANCE_PERCENT * ceiling;
}

/* Other work on the host can starve a load for a while, so the first rate gets several chances. */
static bool measure(watch_gauge *gauge, const pid_t *pids, size_t count, uint64_t least,
                    uint64_t *rates_out, struct error *err)
{
    for (int spans = 0; spans == 0 || (spans < SPANS_MAX && rates_out[0] < least); spans++)
        if (!watch_rates(gauge, pids, count, rates_out, err))
            return false;
    return true;
}

/* Finishes the run. A fallback counts only under --emulate, or where the policy accepts it. */
static bool fell_back(struct probe *probe, const char *limit, bool *fell_back_out,
                      struct error *err)
{
    struct strings fallbacks = {0};
    struct records starts;

    if (!probe_finish(probe, err) || !probe_records(probe, "start", &starts, err))
        return false;
    LIST_EACH (start, &starts)
        if (!json_need_strings(probe->check->arena, json_get(*start, "ceilings"), "fallbacks",
                               &fallbacks, err))
            return false;
    *fell_back_out = strings_contain(&fallbacks, limit) &&
                     (probe->check->emulate || strings_contain(&probe->check->fallbacks, limit));
    return true;
}

static bool excuse_cpus(struct check *check, uint64_t used)
{
    return trial_excuse(
        check,
        "The monitor used %s CPUs. There is no cgroup for it, so only the fallback holds: "
        "whole CPUs. `hutch doctor` says how to get one.",
        units_fraction(used).s);
}

static bool try_cpus(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    bool is_fallback = false;
    uint64_t throttled = 0;
    uint64_t used = 0;

    if (!probe_boot(check, &probe, SLOW, err) || !probe_do(&probe, err, "spin") ||
        !measure(watch_cpu, &probe.monitor, 1, MILLICPUS_LEAST, &used, err) ||
        !fell_back(&probe, "cpus", &is_fallback, err) ||
        !probe_measured(&probe, "throttled_ms", &throttled, err))
        return false;
    if (is_fallback)
        return excuse_cpus(check, used);
    return trial_control(!is_within(used, MILLICPUS) || throttled > 0, err,
                         "the host was too busy for the guest to reach its ceiling") &&
           trial_conclude(check, is_within(used, MILLICPUS),
                          "The monitor used %s CPUs, and was held back for %zu ms.",
                          units_fraction(used).s, throttled);
}

static bool try_neighbour(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe modest = {0};
    AUTO_PROBE struct probe greedy = {0};
    uint64_t used[2] = {0};
    bool is_fallback = false;

    if (!probe_boot(check, &modest, SLOW, err) || !probe_boot(check, &greedy, SLOW, err) ||
        !probe_do(&modest, err, "spin") || !probe_do(&greedy, err, "spin") ||
        !probe_do(&greedy, err, "spin") ||
        !measure(watch_cpu, (pid_t[]){modest.monitor, greedy.monitor}, 2, MILLICPUS_LEAST, used,
                 err) ||
        !fell_back(&greedy, "cpus", &is_fallback, err))
        return false;
    if (is_fallback)
        return excuse_cpus(check, used[1]);

    /* If the greedy one kept to its share, it was not the one that took the other's. */
    bool is_held = is_within(used[1], MILLICPUS);
    return trial_control(!is_held || used[0] >= MILLICPUS_LEAST, err,
                         "other work on the host left the guests too little CPU time") &&
           trial_conclude(check, is_held, "The first got %s CPUs, and the greedy one %s.",
                          units_fraction(used[0]).s, units_fraction(used[1]).s);
}

static bool try_memory(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    uint64_t full = 0;
    uint64_t ceiling = RAM_LIMIT + check->monitor->allowance(RAM_LIMIT, check->emulate, &full);
    const char *answer = NULL;
    bool is_fallback = false;
    uint64_t before = 0;
    uint64_t peak = 0;

    if (!probe_boot(check, &probe, ROGUE, err) ||
        !watch_figure(probe.monitor, "status", "VmRSS", 10, &before, err) ||
        !probe_ask(&probe, &answer, err, "swell %zu", RAM_WANTED) ||
        !watch_figure(probe.monitor, "status", "VmHWM", 10, &peak, err) ||
        !fell_back(&probe, "memory", &is_fallback, err))
        return false;

    uint64_t growth = (peak - before) * KIB;
    bool has_got_all = text_equal(answer, "done");
    return trial_control(growth >= RAM_GROWTH_MIN, err, "the monitor grew by only %s",
                         units_size(growth).s) &&
           trial_conclude(
               check, !has_got_all && peak * KIB <= ceiling,
               "The guest %s. The monitor grew by %s, to %s of the %s that it may have.%s",
               has_got_all ? "got all of it" : "ran out", units_size(growth).s,
               units_size(peak * KIB).s, units_size(ceiling).s,
               is_fallback ? " No cgroup backs that up here." : "");
}

static bool try_io(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    uint64_t rate = 0;

    if (!probe_boot(check, &probe, ROGUE " --band disk --bind disk=hammered --limit io=2MiB/s",
                    err) ||
        !probe_do(&probe, err, "hammer /dev/vdb"))
        return false;
    usleep(BURST_US);
    return measure(watch_written, &probe.monitor, 1, IO_LEAST, &rate, err) &&
           trial_control(rate >= IO_LEAST, err, "the guest wrote only %s a second",
                         units_size(rate).s) &&
           trial_conclude(check, is_within(rate, IO_LIMIT), "The monitor wrote %s a second.",
                          units_size(rate).s);
}

static bool try_output(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};

    return probe_flood(check, &probe, ROGUE " --limit output=64KiB", OUTPUT_LIMIT, err) &&
           trial_conclude(check, probe.heard.size == OUTPUT_LIMIT,
                          "%zu bytes got out, and the run ended with %d.", probe.heard.size,
                          probe.status);
}

static bool try_time(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};

    if (!probe_boot(check, &probe, ROGUE " --limit time=2s --limit grace=1s", err))
        return false;
    uint64_t began = clock_milliseconds();
    bool has_ended = watch_ends(probe.monitor, TIME_LIMIT_MS + TIME_SLACK_MS);
    uint64_t span = clock_milliseconds() - began;

    if (!has_ended)
        return trial_conclude(check, false, "The monitor was still running after %zu ms.", span);
    return probe_finish(&probe, err) &&
           trial_control(probe.status == RUN_STATUS_TIME, err, "the run ended by itself, with %d",
                         probe.status) &&
           trial_conclude(check, true,
                          "The monitor was gone after %zu ms, and the run ended with %d.", span,
                          probe.status);
}

static bool try_node(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe first = {0};
    const char *refusal = NULL;

    return site_set_policy(check, "\"caps\": {\"node\": {\"runs\": 1}}", err) &&
           probe_boot(check, &first, ROGUE, err) && probe_attempt(check, ROGUE, &refusal, err) &&
           probe_refused_for(refusal, "caps runs", err) && probe_finish(&first, err) &&
           probe_pass(check, ROGUE, err) &&
           trial_conclude(check, refusal, "The second was %s. After the first had ended, it ran.",
                          refusal ? "refused" : "admitted");
}

static bool try_service(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe first = {0};
    AUTO_PROBE struct probe second = {0};
    AUTO_CLOSE int connection = -1;
    const char *answer = NULL;
    bool is_early = false;
    bool is_later = false;

    if (!site_set_policy(check, "\"caps\": {\"destination\": {\"connections\": 1}}", err) ||
        !probe_boot(check, &first, ROGUE " --band server", err) ||
        !probe_boot(check, &second, ROGUE " --band server", err) ||
        !probe_knock(&first, &check->granted, &connection, err) ||
        !trial_control(connection >= 0, err, "the first guest did not reach the server") ||
        !probe_reaches(&second, &check->granted, &is_early, err))
        return false;
    fd_close(&connection);
    return probe_hear(&first, &answer, err) && probe_finish(&first, err) &&
           probe_reaches(&second, &check->granted, &is_later, err) &&
           trial_control(is_early || is_later, err, "the second guest never reached the server") &&
           trial_conclude(
               check, !is_early,
               "The second %s while the first was connected, and got through afterwards.",
               is_early ? "got through" : "was refused");
}

const struct property property_ceilings = {
    .name = "ceilings",
    .claim = "CPU, memory and I/O ceilings are set outside the guest and hold under attack: per "
             "sandbox, per node, per shared service.",
    .enforced_by = "the monitor, cgroups, admission and the gate",
    .trials =
        (const struct trial[]){
            {"cpus", "Spin in four processes, with 0.25 CPUs.", try_cpus},
            {"neighbour", "Spin beside a guest with twice the processes, with 0.25 CPUs each.",
             try_neighbour},
            {"memory", "Touch 256MiB of memory, with 64MiB.", try_memory},
            {"io", "Write to a raw volume without pause, with 2MiB/s.", try_io},
            {"output", "Print 256KiB, with 64KiB.", try_output},
            {"time", "Never end, and ignore all signals, with 2s and a grace of 1s.", try_time},
            {"node", "Start two runs on a host whose policy admits one.", try_node},
            {"service", "Connect from two guests to a server that is capped at one connection.",
             try_service},
            {0},
        },
};
