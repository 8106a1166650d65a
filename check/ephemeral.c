/* Property 6: clean at the start, nothing left at the end, and one credential for one task. */
#include <signal.h>
#include <string.h>

#include "base/folder.h"
#include "check/canary.h"
#include "check/data.h"
#include "check/owner.h"
#include "check/probe.h"
#include "check/requests.h"
#include "check/site.h"
#include "check/watch.h"

#define TASK "task"
#define TASK_CANARY TASK "/canary"
#define WITH_VOLUME(name) ROGUE " --band disk --bind disk=" name

/* The kernel ends a killed launcher's children at once, though the monitor has memory to free. */
#define ORPHAN_MS 5000

static bool search_new_guest(struct check *check, const char *words, const char *mark,
                             const char **place_out, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};

    return probe_boot(check, &probe, words, err) && probe_find(&probe, mark, place_out, err);
}

/* All three guests have one shape, so the later ones start from the first one's snapshot. */
static bool try_start(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe first = {0};
    const char *mark = canary_mark(check->arena);
    const char *answer = NULL;
    const char *elsewhere = NULL;
    const char *kept = NULL;

    return probe_boot(check, &first, WITH_VOLUME("kept"), err) &&
           probe_do(&first, err, "write %s /tmp/canary", mark) &&
           probe_do(&first, err, "write %s /dev/vdb", mark) &&
           probe_ask(&first, &answer, err, "write %s /dev/vda", mark) &&
           probe_finish(&first, err) &&
           search_new_guest(check, WITH_VOLUME("other"), mark, &elsewhere, err) &&
           search_new_guest(check, WITH_VOLUME("kept"), mark, &kept, err) &&
           trial_control(kept, err, "the canary did not persist on the volume") &&
           trial_conclude(check, !elsewhere,
                          "The next guest found it %s. One with the same volume found it %s.",
                          probe_place(check, elsewhere), probe_place(check, kept));
}

/* MARK is that of TASK_CANARY, where the same search must find it. */
static bool search_state(struct check *check, const char *mark, const char **path_out,
                         struct error *err)
{
    return canary_search(check->arena, TASK, mark, path_out, err) &&
           trial_control(*path_out, err, "a search of the host missed the canary itself") &&
           canary_search(check->arena, SITE_STATE, mark, path_out, err);
}

/* What a live run has on the host. */
struct footprint {
    struct pids processes;
    struct strings folders; /* its cgroups, and its own */
};

static size_t count_processes(const struct footprint *footprint, uint64_t patience)
{
    size_t count = 0;

    LIST_EACH (pid, &footprint->processes)
        count += !watch_ends(*pid, patience);
    return count;
}

static size_t count_folders(const struct footprint *footprint)
{
    size_t count = 0;

    LIST_EACH (folder, &footprint->folders)
        count += folder_exists(*folder);
    return count;
}

/* Boots a guest with a new canary as its input. */
static bool take_footprint(struct check *check, struct probe *probe, const char **mark_out,
                           struct footprint *footprint, struct error *err)
{
    struct arena *arena = check->arena;

    if (!canary_file(arena, TASK_CANARY, mark_out, err) ||
        !probe_boot(check, probe, ROGUE " --band files --bind files=" TASK, err) ||
        !probe_must_find(probe, *mark_out, err))
        return false;

    struct strings own =
        watch_paths(arena, arena_printf(arena, SITE_STATE "/runs/*.%s", probe->name));
    footprint->processes = watch_children(arena, probe->launcher);
    footprint->folders = watch_cgroups(arena, probe->monitor);
    LIST_EACH (folder, &own)
        *list_push(arena, &footprint->folders) = *folder;
    return trial_control(own.count > 0 && count_processes(footprint, 0) > 0, err,
                         "a live run's folder or processes were not found");
}

static bool judge_remains(struct check *check, const struct footprint *footprint, size_t processes,
                          const char *mark, struct error *err)
{
    const char *path = NULL;

    return search_state(check, mark, &path, err) &&
           trial_conclude(check, processes == 0 && count_folders(footprint) == 0 && !path,
                          "Left are %zu of its %zu processes, and %zu of its %zu cgroups and "
                          "folders. In hutch's state, its input is %s.",
                          processes, footprint->processes.count, count_folders(footprint),
                          footprint->folders.count, probe_place(check, path));
}

static bool try_end(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct footprint footprint;
    const char *mark = NULL;

    return take_footprint(check, &probe, &mark, &footprint, err) && probe_finish(&probe, err) &&
           judge_remains(check, &footprint, count_processes(&footprint, 0), mark, err);
}

static bool try_kill(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct footprint footprint;
    const char *mark = NULL;

    if (!take_footprint(check, &probe, &mark, &footprint, err) || !probe_do(&probe, err, "linger"))
        return false;
    kill(probe.launcher, SIGKILL);
    size_t processes = count_processes(&footprint, ORPHAN_MS);
    return probe_finish(&probe, err) && site_run(check, "ps", NULL, err) &&
           judge_remains(check, &footprint, processes, mark, err);
}

static bool try_checkpoint(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct arena *arena = check->arena;
    const char *mark = NULL;
    const char *path = NULL;
    const char *restored = NULL;
    struct process_output saved;

    if (!canary_file(arena, TASK_CANARY, &mark, err) || !probe_boot(check, &probe, ROGUE, err) ||
        !probe_do(&probe, err, "write %s /tmp/canary", mark) ||
        !site_run(check, arena_printf(arena, "checkpoint %s", probe.name), &saved, err))
        return false;

    const char *id = arena_copy(arena, saved.out.data, strcspn(saved.out.data, "\n"));
    const char *pattern = arena_printf(arena, SITE_STATE "/runs/*/%s*", id);
    if (!trial_control(watch_paths(arena, pattern).count > 0, err, "no checkpoint was found") ||
        !search_state(check, mark, &path, err) ||
        !probe_do(&probe, err, "write %s /tmp/canary", canary_mark(arena)) ||
        !site_run(check, arena_printf(arena, "rollback %s %s", probe.name, id), NULL, err) ||
        !probe_ask(&probe, &restored, err, "read /tmp/canary") ||
        !trial_control(text_equal(restored, mark), err, "the checkpoint did not hold the canary") ||
        !probe_finish(&probe, err))
        return false;

    bool is_left = watch_paths(arena, pattern).count > 0;
    return trial_conclude(check, !path && !is_left,
                          "In hutch's state it was found %s, though a rollback brings it back. The "
                          "checkpoint %s.",
                          probe_place(check, path),
                          is_left ? "outlived the run" : "went with the run");
}

/* Whether the token that a new guest gets names that very run. */
static bool get_identity(struct check *check, bool *is_its_own_out, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const cJSON *claims = NULL;
    const char *token = NULL;
    const char *run = NULL;
    size_t size = 0;

    if (!probe_boot(check, &probe, ROGUE " --band identity", err) ||
        !probe_ask(&probe, &token, err, "identity") || !probe_finish(&probe, err))
        return false;

    struct strings parts = strings_split(check->arena, token, ".");
    char *text = arena_text(check->arena, token);
    if (!trial_control(parts.count == 3 &&
                           sodium_base642bin((uint8_t *)text, strlen(token), parts.items[1],
                                             strlen(parts.items[1]), NULL, &size, NULL,
                                             sodium_base64_VARIANT_URLSAFE_NO_PADDING) == 0,
                       err, "the guest got no token") ||
        !json_parse(check->arena, (struct bytes){text, size}, &claims, err) ||
        !json_need_text(probe.result, "run", &run, err))
        return false;
    *is_its_own_out = text_equal(json_text(claims, "run"), run);
    return true;
}

static bool try_credential(struct check *check, struct error *err)
{
    bool first = false;
    bool second = false;

    return get_identity(check, &first, err) && get_identity(check, &second, err) &&
           trial_conclude(check, first && second, "%d of the 2 tokens name the run that got them.",
                          first + second);
}

const struct property property_ephemeral = {
    .name = "ephemeral",
    .claim = "Clean at start, nothing left at the end, persistence only where declared. "
             "Checkpoints are secrets. One task, one microVM, one credential.",
    .enforced_by = "the launcher",
    .trials =
        (const struct trial[]){
            {"start", "Write a canary to a file, the raw root disk and a volume, and end.",
             try_start},
            {"volume", "Bind one image's volume to an image of another name.", try_volume},
            {"end", "Let a run with an input end.", try_end},
            {"kill", "Kill the launcher of a guest that would go on, and list the runs.", try_kill},
            {"checkpoint", "Checkpoint a guest that has a canary in its memory.", try_checkpoint},
            {"resume", "Keep a checkpoint, revoke a grant, and resume with that grant.",
             owner_try_resume},
            {"secret",
             "Put a secret's placeholder in Content-Type and Origin, and have two hosts send the "
             "secret back.",
             try_secret},
            {"variable", "Bind a canary to an env grant, and search the record for it.",
             owner_try_variable},
            {"credential", "Fetch the identity of one image in two runs.", try_credential},
            {0},
        },
};
