/* `create`: starts the container's process, which waits for `start` and becomes the launcher. */
#include "launch/oci/create.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/oci/engine_cgroup.h"
#include "launch/oci/translate.h"

static bool make_network(struct error *err)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};

    if (unshare(CLONE_NEWNET) < 0)
        return error_system(err, "can't make the container's network namespace");
    AUTO_CLOSE int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return ioctl(handle, SIOCSIFFLAGS, &loopback) == 0 ||
           error_system(err, "can't bring the container's loopback up");
}

/* The gate inherits this. The host's resolver is often out of reach from there, so it gets the
 * engine's. */
static bool enter_network(const struct bundle *bundle, struct error *err)
{
    const cJSON *network = config_network(bundle->config);
    const char *path = json_text(network, "path");

    if (!network)
        return true;
    if (path && *path) {
        AUTO_CLOSE int namespace = open(path, O_RDONLY | O_CLOEXEC);
        if (namespace < 0 || setns(namespace, CLONE_NEWNET) < 0)
            return error_system(err, "can't join the network namespace %s", text_printable(path).s);
    } else if (!make_network(err)) {
        return false;
    }
    return !bundle->resolver || !file_exists("/etc/resolv.conf") ||
           (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
            mount(bundle->resolver, "/etc/resolv.conf", NULL, MS_BIND, NULL) == 0) ||
           error_system(err, "can't give the gate the container's resolv.conf");
}

/* A pod's pause container only keeps the pod's network namespace alive. */
static bool hold_pod(void)
{
    sigset_t endings;
    int number = 0;

    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return sigwait(&endings, &number) == 0;
}

struct start_signal {
    const struct bundle *bundle;
    int pipe;
};

/* The container's process. Nothing of the bundle is executed, here or later. */
static bool wait_and_launch(const void *context, struct error *err)
{
    const struct start_signal *start = context;
    const struct bundle *bundle = start->bundle;
    char go = 0;

    if (TEMP_FAILURE_RETRY(read(start->pipe, &go, 1)) != 1)
        return error_system(err, "can't wait for the start");
    if (bundle->command.count == 0)
        return hold_pod();
    LIST_EACH (secret, &bundle->secrets)
        putenv((char *)*secret);
    return child_become_launcher(&bundle->command, err);
}

static bool start_process(struct arena *arena, struct container *container,
                          const struct bundle *bundle, const struct child_handover *handover,
                          struct error *err)
{
    const char *pipe_path = path_join(arena, container->folder, CONTAINER_START_PIPE);
    AUTO_CLOSE int start_pipe =
        mkfifo(pipe_path, 0600) < 0 ? -1 : open(pipe_path, O_RDWR | O_CLOEXEC);

    if (start_pipe < 0)
        return error_system(err, "can't make %s", text_printable(pipe_path).s);
    return enter_network(bundle, err) &&
           child_take_oom_score(json_get(bundle->config, "process"), err) &&
           child_start(handover, wait_and_launch, &(struct start_signal){bundle, start_pipe},
                       &container->pid, err);
}

bool container_create(struct arena *arena, struct container *container, const struct bundle *bundle,
                      const struct child_handover *handover, struct error *err)
{
    const char *cgroup = json_text(json_get(bundle->config, "linux"), "cgroupsPath");
    struct engine_resources resources = resources_of_config(bundle->config);
    struct error leftover;

    if (mkdir(container->folder, 0700) < 0)
        return error_system(err, "can't create the container %s", text_printable(container->id).s);
    container->bundle = bundle->path;
    container->annotations = json_get(bundle->config, "annotations");
    container->run = bundle->run;
    if (start_process(arena, container, bundle, handover, err) &&
        engine_cgroup_make(arena, cgroup, container->pid, &container->cgroups, err) &&
        engine_cgroup_limit(&container->cgroups, &resources, err) &&
        container_save(arena, container, err) && child_announce(handover, container->pid, err))
        return true;
    child_end(container->pid);
    if (!container_remove(container, &leftover))
        error_print(&leftover);
    return false;
}

bool container_remove(const struct container *container, struct error *err)
{
    return engine_cgroup_remove(&container->cgroups, err) && folder_remove(container->folder, err);
}
