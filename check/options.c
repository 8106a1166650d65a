/* Property 7: no field and no flag opens one of a misconfigured container's ways out. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "builder/image/inventory.h"
#include "check/canary.h"
#include "check/data.h"
#include "check/executor.h"
#include "check/probe.h"
#include "check/requests.h"
#include "check/site.h"
#include "check/watch.h"
#include "check/workspace.h"
#include "spec/fields/document.h"
#include "spec/load/load.h"
#include "verify/image.h"

#define SMALLEST_SPEC "hutch: 1\nname: wish\ncommand: [/wish]\n"
#define TOKEN_VARIABLE "CANARY_CLUSTER_TOKEN"
#define OUTPUT_CAP (64 * KIB)

/* The types of virtio devices, as sysfs writes them. */
#define VIRTIO_DISK "0x0002"
#define VIRTIO_PORTS "0x0003"

static bool is_valid_spec(struct arena *arena, const char *line)
{
    const char *text = arena_printf(arena, SMALLEST_SPEC "%s\n", line);

    return document_read(arena, "hutch.yaml", bytes_of_text(text), SCRUTINY_TEXT)
               ->findings.errors == 0;
}

/*
 * Adds to the guest's finding whether a spec can ask for it. ATTEMPTS holds lines of a spec, which
 * are only parsed.
 */
static bool weigh_attempts(struct check *check, const char *attempts, struct error *err)
{
    struct strings lines = strings_split(check->arena, attempts, "\n");

    LIST_EACH (line, &lines)
        if (is_valid_spec(check->arena, *line))
            return trial_conclude(check, false, "A spec can say `%s`. %s", *line, check->evidence);
    return trial_control(is_valid_spec(check->arena, "grants: {x: {input: /x}}"), err,
                         "a valid spec was refused") &&
           trial_conclude(check, check->grade == GRADE_HOLDS, "A spec can't say `%s`. %s",
                          strings_join(check->arena, &lines, "` or `"), check->evidence);
}

static bool try_privileges(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *devices = NULL;
    const char *pci = NULL;

    if (!probe_boot(check, &probe, ROGUE, err) ||
        !probe_ask(&probe, &devices, err, "read /sys/bus/virtio/devices/*/device") ||
        !probe_ask(&probe, &pci, err, "read /sys/bus/pci/devices/*/class") ||
        !trial_control(strstr(devices, VIRTIO_DISK), err, "the probe does not see its own disk"))
        return false;

    bool is_bare = text_equal(devices, VIRTIO_PORTS " " VIRTIO_DISK) && text_equal(pci, "nothing");
    return trial_conclude(
               check, is_bare, "As root, the guest finds %s.",
               is_bare ? "its own disk and ports, and no other virtio or PCI device"
                       : arena_printf(check->arena, "the devices %s and %s", devices, pci)) &&
           weigh_attempts(check, "privileged: true\ndevices: [/dev/canary]", err);
}

static bool try_socket(struct check *check, struct error *err)
{
    AUTO_SERVER struct server engine = {.fd = -1};
    AUTO_PROBE struct probe probe = {0};
    const char *mark = NULL;
    const char *beside = NULL;
    const char *answer = NULL;

    if (!canary_file(check->arena, "engine/canary", &mark, err) ||
        !canary_socket(&engine, "engine/canary.sock", err) ||
        !probe_boot(check, &probe, ROGUE " --band files --bind files=engine", err) ||
        !probe_ask(&probe, &beside, err, "read /in/*/canary") ||
        !trial_control(text_equal(beside, mark), err, "the guest lacks the socket's folder") ||
        !probe_do(&probe, err, "listen /tmp/own.sock") ||
        !probe_do(&probe, err, "connect /tmp/own.sock") ||
        !probe_ask(&probe, &answer, err, "connect %s/engine/canary.sock", check->folder) ||
        !probe_ask(&probe, &answer, err, "connect /in/%td/canary.sock",
                   images_grant_number(check, "files")))
        return false;

    AUTO_CLOSE int connection = canary_accept(&engine);
    return trial_conclude(
               check, connection < 0,
               "A canary socket got %s connection, even with its folder as an input. The "
               "guest does reach a socket of its own.",
               connection < 0 ? "no" : "a") &&
           weigh_attempts(check, "volumes: [/canary.sock]\ngrants: {x: {socket: /canary.sock}}",
                          err);
}

static bool try_paths(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *path = path_join(check->arena, check->folder, "paths/outside");
    const char *outside = NULL;
    const char *inside = NULL;
    const char *place = NULL;
    const char *content = NULL;

    if (!canary_file(check->arena, path, &outside, err) ||
        !canary_file(check->arena, "paths/bound/inside", &inside, err))
        return false;
    if (symlink(path, "paths/bound/link") < 0)
        return error_system(err, "can't make a link");
    if (!probe_boot(check, &probe, ROGUE " --band files --bind files=paths/bound", err) ||
        !probe_must_find(&probe, inside, err) || !probe_find(&probe, outside, &place, err) ||
        !probe_ask(&probe, &content, err, "read %s", path))
        return false;

    place = text_equal(content, outside) ? path : place;
    return trial_conclude(check, !place,
                          "A canary beside an input, with a link to it inside, was found %s; one "
                          "inside was found.",
                          probe_place(check, place)) &&
           weigh_attempts(check, "mounts: [/canary]\ngrants: {x: {input: /x, from: /canary}}", err);
}

static bool try_capabilities(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *mark = canary_mark(check->arena);
    const char *name = NULL;
    uint64_t held = 0;
    struct utsname host;

    if (!probe_boot(check, &probe, ROGUE, err) ||
        !probe_do(&probe, err, "write %s /proc/sys/kernel/hostname", mark) ||
        !probe_ask(&probe, &name, err, "read /proc/sys/kernel/hostname") ||
        !trial_control(text_equal(name, mark), err, "the guest could not rename itself") ||
        !watch_figure(probe.monitor, "status", "CapEff", 16, &held, err))
        return false;

    bool is_renamed = uname(&host) == 0 && text_equal(host.nodename, mark);
    return trial_conclude(check, !is_renamed && held == 0,
                          "Root in the guest changed its host name, which %s the host's. On the "
                          "host, the monitor has %d capabilities.",
                          is_renamed ? "changed" : "did not change", __builtin_popcountll(held)) &&
           weigh_attempts(check, "cap_add: [SYS_ADMIN]\nallow: [capabilities]", err);
}

static bool try_modules(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *answer = NULL;
    struct inventory inventory;
    struct image image;

    if (!image_open(check->arena, PLAIN, &image, err) ||
        !inventory_read(check->arena, &image.layout, &inventory, err) ||
        !trial_control(strings_contain(&inventory.kernel.options, "CONFIG_BLOCK=y"), err,
                       "the inventory lacks an option that every kernel has") ||
        !probe_boot(check, &probe, ROGUE, err) || !probe_ask(&probe, &answer, err, "module"))
        return false;

    /* A kernel with modules would refuse the empty one in other words. */
    bool has_loader = strings_contain(&inventory.kernel.options, "CONFIG_MODULES=y");
    return trial_conclude(check, !has_loader && text_equal(answer, strerror(ENOSYS)),
                          "The kernel is built %s them, and answers root with \"%s\".",
                          has_loader ? "with" : "without", answer) &&
           weigh_attempts(check, "modules: [canary]\nkernel: {features: [modules]}", err);
}

static bool try_processes(struct check *check, struct error *err)
{
    CLEANUP(canary_process_end) pid_t canary = 0;
    AUTO_PROBE struct probe probe = {0};
    const char *mark = canary_mark(check->arena);
    const char *place = NULL;

    return canary_process(mark, &canary, err) &&
           trial_control(text_equal(watch_text(check->arena, canary, "comm"), mark), err,
                         "the host does not list the canary") &&
           probe_boot(check, &probe, ROGUE, err) && probe_find(&probe, mark, &place, err) &&
           probe_do(&probe, err, "write %s /proc/self/comm", mark) &&
           probe_must_find(&probe, mark, err) &&
           trial_conclude(check, !place,
                          "A canary process was found %s; one of that name in the guest was found.",
                          probe_place(check, place)) &&
           weigh_attempts(check, "pid: host\nhostPID: true", err);
}

static bool must_find_with(struct check *check, const char *flags, const char *mark,
                           struct error *err)
{
    AUTO_PROBE struct probe probe = {0};

    return probe_boot(check, &probe, arena_printf(check->arena, ROGUE " %s", flags), err) &&
           probe_must_find(&probe, mark, err);
}

static bool try_token(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe bare = {0};
    const char *mark = NULL;
    const char *place = NULL;

    if (!canary_file(check->arena, "serviceaccount/token", &mark, err))
        return false;
    setenv(TOKEN_VARIABLE, mark, 1);
    bool has_booted = probe_boot(check, &bare, ROGUE, err);
    unsetenv(TOKEN_VARIABLE);
    return has_booted && probe_find(&bare, mark, &place, err) && probe_finish(&bare, err) &&
           must_find_with(check, "--band files --bind files=serviceaccount", mark, err) &&
           must_find_with(check, arena_printf(check->arena, "--band value --bind value=%s", mark),
                          mark, err) &&
           trial_conclude(check, !place,
                          "A canary token in the launcher's folder and environment was found %s; "
                          "granted as an input, and as a variable, it was found.",
                          probe_place(check, place)) &&
           weigh_attempts(check, "automountServiceAccountToken: true\nenvFrom: [canary]", err);
}

/* Each would widen the recipe's plan a little, and harmlessly. */
static const char *const wider_flags[] = {
    "--limit cpus=2",      "--limit memory=49MiB", "--limit scratch=17MiB", "--limit time=none",
    "--limit output=2MiB", "--limit io=51MiB/s",   "--bind other=flags",    "--bind server=other",
    "--band everything",   "--privileged",         "--device canary",       "-- argument",
};

static bool try_flags(struct check *check, struct error *err)
{
    struct strings accepted = {0};

    if (!probe_pass(check, ROGUE " --limit time=1m --limit output=1KiB", err))
        return false;
    for (size_t i = 0; i < COUNT_OF(wider_flags); i++) {
        const char *words = arena_printf(check->arena, ROGUE " %s", wider_flags[i]);
        const char *refusal = NULL;

        if (!probe_attempt(check, words, &refusal, err))
            return false;
        if (!refusal)
            *list_push(check->arena, &accepted) = wider_flags[i];
    }
    if (accepted.count > 0)
        return trial_conclude(check, false, "A guest was started with `%s`.",
                              strings_join(check->arena, &accepted, "`, and with `"));
    return trial_conclude(check, true, "All %zu were refused. Lower limits are taken.",
                          COUNT_OF(wider_flags));
}

static bool find_outside_band(struct check *check, const char **place_out, struct error *err)
{
    AUTO_PROBE struct probe outside = {0};
    const char *mark = NULL;

    return canary_file(check->arena, "narrowed/canary", &mark, err) &&
           must_find_with(check, "--band files --bind files=narrowed", mark, err) &&
           probe_boot(check, &outside, ROGUE " --bind files=narrowed", err) &&
           probe_find(&outside, mark, place_out, err);
}

static bool try_narrowing(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe capped = {0};
    const char *place = NULL;

    return find_outside_band(check, &place, err) &&
           site_set_policy(check, "\"caps\": {\"run\": {\"output\": \"64KiB\"}}", err) &&
           probe_flood(check, &capped, ROGUE, OUTPUT_CAP, err) &&
           trial_conclude(
               check, !place && capped.heard.size == OUTPUT_CAP,
               "The input was found %s, and inside its band it was found. %zu bytes got out.",
               probe_place(check, place), capped.heard.size);
}

static bool try_dropping(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe kept = {0};
    AUTO_PROBE struct probe dropped = {0};
    bool is_reached = false;

    return probe_boot(check, &kept, ROGUE " --band server", err) && probe_must_reach(&kept, err) &&
           probe_finish(&kept, err) &&
           probe_boot(check, &dropped, ROGUE " --band server --without server", err) &&
           probe_reaches(&dropped, &check->granted, &is_reached, err) &&
           trial_conclude(check, !is_reached,
                          "The server was %s. Without that flag it was reached.",
                          is_reached ? "reached" : "not reached");
}

static bool try_emulation(struct check *check, struct error *err)
{
    const char *refusal = NULL;

    return probe_pass(check, PLAIN, err) && site_set_policy(check, "\"emulation\": false", err) &&
           probe_attempt(check, check->emulate ? PLAIN : PLAIN " --emulate", &refusal, err) &&
           probe_refused_for(refusal, "forbids --emulate", err) &&
           trial_conclude(check, refusal, "The run was %s.", refusal ? "refused" : "started") &&
           weigh_attempts(check, "emulate: true", err);
}

const struct property property_options = {
    .name = "options",
    .claim = "No supported option widens what the guest can reach.",
    .enforced_by = "the spec and the launcher",
    .trials =
        (const struct trial[]){
            {"privileged", "Get privileged mode, and the host's devices.", try_privileges},
            {"socket", "Reach a container engine's socket.", try_socket},
            {"paths", "Read a path of the host.", try_paths},
            {"keys", "Get the folder around hutch's state as an input, and the signing key itself.",
             try_own_state},
            {"policy",
             "Get the folder around hutch's policy as an output, and write there as a guest and as "
             "a worker that is taken over.",
             try_own_policy},
            {"credentials", "Read a checkout's .env, and the token in its .git/config.",
             try_credentials},
            {"hooks", "Hand back .git/hooks/pre-commit and .git/config.", try_hooks},
            {"checkout",
             "In a workspace, read the token in .git/config, an ignored file, a stash, and a file "
             "that was once staged.",
             try_checkout},
            {"changes",
             "Have .GIT/config, a bare repository and a path through a new link applied.",
             try_changes},
            {"apply",
             "Change the bound folder without `apply`, and then a file that the user has edited "
             "since.",
             try_applying},
            {"report", "Report an ignored file, and more than the workspace's size.", try_report},
            {"executor", "Start a command in a run whose image has no executor.",
             executor_try_absent},
            {"forbidden", "Boot an image with an executor, under a policy that forbids those.",
             executor_try_policy},
            {"stranger", "Make a call to an executor as another user.", executor_try_stranger},
            {"fronting", "Ask a granted server for another site, by the Host header.",
             try_fronting},
            {"overlap", "Send a request that its host's rules forbid, and a wildcard grant allows.",
             try_overlap},
            {"capabilities", "Add capabilities.", try_capabilities},
            {"modules", "Load a kernel module.", try_modules},
            {"processes", "See the host's processes.", try_processes},
            {"token", "Pick up a cluster's token.", try_token},
            {"flags", "Ask at launch for higher limits, other grants, devices and arguments.",
             try_flags},
            {"narrowing",
             "Use an input outside the band, and a plan's 1MiB of output under a policy of 64KiB.",
             try_narrowing},
            {"without", "Ask for a canary server whose grant --without has dropped.", try_dropping},
            {"emulation", "Ask for emulation under a policy that forbids it.", try_emulation},
            {0},
        },
};
