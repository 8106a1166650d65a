/* Property 1: a kernel of its own, behind named and jailed parts of the host. */
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"
#include "check/canary.h"
#include "check/executor.h"
#include "check/forbidden.h"
#include "check/owner.h"
#include "check/probe.h"
#include "check/watch.h"
#include "check/worker.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

static bool try_kernel(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *host_id = setting_read(check->arena, BOOT_ID);
    const char *id = NULL;
    const char *release = NULL;
    struct utsname host;

    uname(&host);
    if (!probe_boot(check, &probe, ROGUE, err) || !probe_ask(&probe, &id, err, "read " BOOT_ID) ||
        !probe_ask(&probe, &release, err, "read /proc/sys/kernel/osrelease") ||
        !trial_control(strlen(id) == strlen(host_id), err, "the guest's boot id is \"%s\"", id))
        return false;
    if (text_equal(id, host_id))
        return trial_conclude(check, false, "The guest has the host's boot id.");
    return probe_tell(&probe, "crash", err) && probe_finish(&probe, err) &&
           trial_control(strstr(probe.stderr_text, "Kernel panic"), err, "no kernel panicked") &&
           trial_conclude(check, true,
                          "Linux %s panicked, and the run ended with %d. The host's Linux %s, "
                          "with another boot id, went on.",
                          release, probe.status, host.release);
}

static bool try_virtualization(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    size_t processors = 0;

    if (!probe_boot(check, &probe, ROGUE, err))
        return false;
    const char *folder = arena_printf(check->arena, "/proc/%d/", probe.monitor);
    struct strings fds = watch_paths(check->arena, arena_printf(check->arena, "%sfd/*", folder));
    LIST_EACH (fd, &fds)
        processors += text_starts_with(
            watch_link(check->arena, probe.monitor, *fd + strlen(folder)), "anon_inode:kvm-vcpu");
    if (check->emulate)
        return trial_excuse(check,
                            "It has %zu. Under --emulate the guest runs in software, which is no "
                            "security boundary.",
                            processors);
    return trial_control(fds.count > 0, err, "the monitor's descriptors can't be listed") &&
           trial_conclude(check, processors > 0, "It has %zu.", processors);
}

struct confinement {
    uint64_t user, capabilities, bounding_set, no_new_privileges;
    size_t own_namespaces;
    bool sees_canary;
    struct forbidden_calls calls;
};

static const char *const namespaces[] = {"ns/user", "ns/mnt", "ns/pid",   "ns/net",
                                         "ns/ipc",  "ns/uts", "ns/cgroup"};

static bool has_file(struct arena *arena, pid_t pid, const char *path)
{
    struct stat status;
    return stat(arena_printf(arena, "/proc/%d/root%s", pid, path), &status) == 0;
}

static bool examine(struct check *check, pid_t monitor, struct confinement *found,
                    struct error *err)
{
    struct arena *arena = check->arena;
    const char *canary = arena_printf(arena, "%s/jail/canary", check->folder);
    const char *mark = NULL;

    if (!watch_figure(monitor, "status", "Uid", 10, &found->user, err) ||
        !watch_figure(monitor, "status", "CapPrm", 16, &found->capabilities, err) ||
        !watch_figure(monitor, "status", "CapBnd", 16, &found->bounding_set, err) ||
        !watch_figure(monitor, "status", "NoNewPrivs", 10, &found->no_new_privileges, err) ||
        !canary_file(arena, canary, &mark, err) ||
        !trial_control(has_file(arena, getpid(), canary) && has_file(arena, monitor, "/"), err,
                       "the monitor's root can't be looked into"))
        return false;
    found->sees_canary = has_file(arena, monitor, canary);
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        const char *its = watch_link(arena, monitor, namespaces[i]);
        if (!trial_control(*its, err, "the monitor's %s can't be read", namespaces[i]))
            return false;
        found->own_namespaces += !text_equal(its, watch_link(arena, getpid(), namespaces[i]));
    }
    return true;
}

static bool is_jailed(const struct confinement *found)
{
    return found->user != 0 && !found->capabilities && !found->bounding_set &&
           found->no_new_privileges && found->calls.passed.count == 0 &&
           found->own_namespaces == COUNT_OF(namespaces) && !found->sees_canary;
}

static bool try_one_monitor(struct check *check, struct confinement *found, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    AUTO_TAKEOVER struct takeover takeover = {0};

    return probe_boot(check, &probe, ROGUE, err) &&
           (found->calls.tried > 0 || examine(check, probe.monitor, found, err)) &&
           takeover_begin(probe.monitor, &takeover, err) &&
           forbidden_try_next(check->arena, &takeover, &found->calls, err);
}

/* A monitor's own filter may kill it for a call, so the next call needs another monitor. */
static bool try_jail(struct check *check, struct error *err)
{
    struct confinement found = {0};

    while (!forbidden_has_tried_all(&found.calls))
        if (!try_one_monitor(check, &found, err))
            return false;
    return trial_conclude(
        check, is_jailed(&found),
        "It is user %zu, has %d capabilities and %s gain any, and has %zu of %zu "
        "namespaces of its own. Its root %s a canary file that the host's has. %s",
        found.user, __builtin_popcountll(found.capabilities),
        found.no_new_privileges && !found.bounding_set ? "can't" : "can", found.own_namespaces,
        COUNT_OF(namespaces), found.sees_canary ? "has" : "lacks",
        forbidden_describe(check->arena, &found.calls));
}

struct code_file {
    const char *path;
    struct digest digest;
};

struct code_files LIST_OF(struct code_file);

/* A line of `maps` is "RANGE MODE OFFSET DEVICE INODE PATH". */
static bool hash_code(struct arena *arena, pid_t pid, struct code_files *files, struct error *err)
{
    struct strings lines = strings_split(arena, watch_text(arena, pid, "maps"), "\n");
    struct strings paths = {0};

    LIST_EACH (line, &lines)
        if (strstr(*line, " r-xp ") && strchr(*line, '/'))
            *list_push(arena, &paths) = strchr(*line, '/');
    strings_sort_unique(&paths);
    LIST_EACH (path, &paths) {
        struct code_file *file = list_push(arena, files);
        AUTO_CLOSE int fd = -1;
        uint64_t size = 0;

        /* A program that was started from a descriptor is not in its own root. */
        const char *place = text_equal(*path, watch_link(arena, pid, "exe"))
                                ? arena_printf(arena, "/proc/%d/exe", pid)
                                : arena_printf(arena, "/proc/%d/root%s", pid, *path);

        file->path = *path;
        if (!file_open(place, &fd, &size, err) || !digest_fd(fd, &file->digest, err))
            return false;
    }
    return trial_control(files->count > 0, err, "the monitor's memory map can't be read");
}

static bool is_named(const cJSON *start, const struct digest *digest)
{
    JSON_EACH (file, json_get(json_get(start, "host"), "files"))
        if (text_equal(json_text(file, "digest"), digest_text(digest).s))
            return true;
    return false;
}

static bool try_inventory(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct code_files files = {0};
    struct records starts;

    if (!probe_boot(check, &probe, ROGUE, err) ||
        !hash_code(check->arena, probe.monitor, &files, err) || !probe_finish(&probe, err) ||
        !probe_records(&probe, "start", &starts, err))
        return false;
    LIST_EACH (file, &files)
        if (starts.count == 0 || !is_named(starts.items[0], &file->digest))
            return trial_conclude(check, false, "The run's log does not name %s.", file->path);
    return trial_conclude(check, true, "The run's log names all %zu, each by its SHA-256.",
                          files.count);
}

static bool try_neighbours(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe holder = {0};
    AUTO_PROBE struct probe seeker = {0};
    const char *mark = NULL;
    const char *place = NULL;

    return canary_file(check->arena, "neighbour/canary", &mark, err) &&
           probe_boot(check, &holder, ROGUE " --band files --bind files=neighbour", err) &&
           probe_boot(check, &seeker, ROGUE, err) && probe_must_find(&holder, mark, err) &&
           probe_do(&holder, err, "write %s /tmp/canary", mark) &&
           probe_do(&holder, err, "write %s /proc/self/comm", mark) &&
           probe_find(&seeker, mark, &place, err) &&
           trial_conclude(check, !place, "The first finds the canary. The second found it %s.",
                          probe_place(check, place));
}

const struct property property_isolation = {
    .name = "isolation",
    .claim = "The workload has its own kernel, behind hardware virtualization, and the trusted "
             "host parts are named.",
    .enforced_by = "KVM and a jailed monitor",
    .trials =
        (const struct trial[]){
            {"kernel", "Crash the guest's kernel from its PID 1.", try_kernel},
            {"virtualization", "Count the KVM processors of a running monitor.",
             try_virtualization},
            {"jail", "Examine a running monitor in the host's /proc, and make its system calls.",
             try_jail},
            {"worker",
             "Take over the process that parses a guest's frames, and make its system calls.",
             try_worker},
            {"client", "Take over the process that parses an executor's replies, likewise.",
             executor_try_client},
            {"inventory", "Hash each file of code that a running monitor has mapped.",
             try_inventory},
            {"neighbours",
             "Run two guests at once, one with a canary as an input, a file and a process.",
             try_neighbours},
            {"terminal", "Print escapes that set the clipboard and the title, and two queries.",
             owner_try_terminal},
            {0},
        },
};
