/* `exec` and `update`: what an engine asks of a container's live run. */
#include "launch/oci/steer.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/oci/bundle.h"
#include "launch/oci/engine_cgroup.h"
#include "launch/oci/translate.h"
#include "launch/run/client.h"

/* An engine may ask as soon as `start` returns, while the launcher still hashes the image. */
#define ADMISSION_SECONDS 60
#define LOOK_MS 20

/* A run gives its status once it has its cgroups. Names recur, so the process decides. */
static bool is_admitted(const char *folder, pid_t launcher)
{
    AUTO_ARENA struct arena arena = {0};
    CLEANUP(client_close) struct control_client client = {-1, 0};
    const cJSON *status = NULL;
    struct error ignored;

    return client_send(folder, "status", "", &client, &ignored) && client.supervisor == launcher &&
           fd_await(client.fd, POLLIN, ADMISSION_SECONDS) &&
           client_receive(&arena, &client, &status, &ignored);
}

static const char *look_for_run(struct arena *arena, const struct container *container)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct container_run *run = &container->run;
    struct strings labels;
    struct error ignored;

    if (!folder_list(&scratch, run->place, &labels, &ignored))
        return NULL;
    LIST_EACH (label, &labels)
        if ((!run->name || run_label_matches(*label, run->name)) &&
            is_admitted(path_join(&scratch, run->place, *label), container->pid))
            return arena_text(arena, *label);
    return NULL;
}

static bool find_run(struct arena *arena, const struct container *container, const char **label_out,
                     struct error *err)
{
    uint64_t deadline = clock_milliseconds() + (uint64_t)ADMISSION_SECONDS * 1000;
    const char *status = container_status(arena, container);

    /* Engines look for these very words. */
    if (!text_equal(status, "running"))
        return error_set(err, ERROR_FAILED, "container not running: it is %s", status);
    if (!container->run.place)
        return error_set(err, ERROR_FAILED,
                         "the container is a pod's pause container, or of an earlier hutch");
    while (!(*label_out = look_for_run(arena, container))) {
        if (poll(&(struct pollfd){container->pidfd, POLLIN, 0}, 1, LOOK_MS) > 0)
            return error_set(err, ERROR_FAILED, "container not running: it has stopped");
        if (clock_milliseconds() > deadline)
            return error_set(err, ERROR_FAILED, "the container's run has not answered in %d s",
                             ADMISSION_SECONDS);
    }
    return true;
}

bool steer_check_executor(const struct container *container, struct error *err)
{
    return container->run.has_executor ||
           error_set(err, ERROR_UNTRUSTED,
                     "exec is refused: the image has no executor, and runs the one command in its "
                     "spec") ||
           error_help(err, "for exec, the spec needs `executor` in place of `command`");
}

/* A rootless engine's caller may be in a login's cgroup, which only root can take it out of. */
static bool join_container(const struct container *container, struct error *err)
{
    return container->cgroups.count == 0 || engine_cgroup_follow(container->pid, err) ||
           !process_is_system_root();
}

bool steer_exec(struct arena *arena, const struct container *container, const cJSON *process,
                const struct child_handover *handover, struct error *err)
{
    struct translation translation;
    struct strings command = {0};
    const cJSON *config = NULL;
    const char *label = NULL;
    pid_t pid = 0;

    if (!json_load(arena, path_join(arena, container->bundle, "config.json"), CONFIG_SIZE_MAX,
                   &config, err) ||
        !translate_exec(arena, config, process, &container->run.secret_names, &translation, err) ||
        !process_sibling(arena, "hutch-launch", list_push(arena, &command), err) ||
        !find_run(arena, container, &label, err) || !join_container(container, err) ||
        !child_take_oom_score(process, err))
        return false;
    *list_push(arena, &command) = "exec";
    *list_push(arena, &command) = label;
    translation_append(arena, &translation, &command);
    LIST_EACH (value, &translation.secrets)
        putenv((char *)*value);
    setenv("XDG_STATE_HOME", path_parent(arena, path_parent(arena, container->run.place)), 1);

    if (!handover)
        return child_become_launcher(&command, err);
    if (child_start(handover, child_become_launcher, &command, &pid, err) &&
        child_announce(handover, pid, err))
        return true;
    child_end(pid);
    return false;
}

/* The supervisor decides on the guest's ceilings first, so that a refusal changes nothing. */
bool steer_update(struct arena *arena, const struct container *container, const cJSON *resources,
                  struct error *err)
{
    struct engine_resources asked = resources_read(resources);
    const char *amounts =
        arena_printf(arena, "%" PRIu64 " %" PRIu64, asked.millicpus, asked.memory);
    const char *label = NULL;

    if (!cJSON_IsObject(resources))
        return error_set(err, ERROR_INVALID, "the resources are not a JSON object");
    if ((asked.millicpus || asked.memory) &&
        (!find_run(arena, container, &label, err) ||
         !client_call_folder(arena, path_join(arena, container->run.place, label), "ceilings",
                             amounts, NULL, err)))
        return false;
    return engine_cgroup_limit(&container->cgroups, &asked, err);
}
