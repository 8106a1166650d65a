/* `create`: starts the container's process, which waits for `start` and becomes the launcher. */
#include "launch/oci/create.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <utmp.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/oci/translate.h"
#include "launch/run/run.h"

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

/* Makes a terminal, and sends the engine its far end. */
static bool open_terminal(const char *socket_path, int *terminal_out, struct error *err)
{
    AUTO_CLOSE int engine = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    AUTO_CLOSE int far_end = -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(socket_path) >= sizeof address.sun_path)
        return error_set(err, ERROR_USAGE, "the path of --console-socket is too long");
    memcpy(address.sun_path, socket_path, strlen(socket_path));
    if (openpty(&far_end, terminal_out, NULL, NULL, NULL) < 0)
        return error_system(err, "can't make a terminal");
    return (connect(engine, (struct sockaddr *)&address, sizeof address) == 0 &&
            fd_send(engine, bytes_of_text("/dev/ptmx"), &far_end, 1)) ||
           error_system(err, "can't send the terminal to %s", text_printable(socket_path).s);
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

/* The container's process. Nothing of the bundle is executed, here or later. */
static bool wait_and_launch(const struct bundle *bundle, int start_pipe, int terminal,
                            struct error *err)
{
    char go = 0;

    if ((terminal >= 0 ? login_tty(terminal) : setsid()) < 0 || chdir("/") < 0 ||
        TEMP_FAILURE_RETRY(read(start_pipe, &go, 1)) != 1)
        return error_system(err, "can't wait for the start");
    if (bundle->command.count == 0)
        return hold_pod();
    LIST_EACH (secret, &bundle->secrets)
        putenv((char *)*secret);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    execv(bundle->command.items[0], (char *const *)bundle->command.items);
    return error_system(err, "can't run the launcher");
}

static bool start_process(struct arena *arena, struct container *container,
                          const struct bundle *bundle, const char *console_socket,
                          struct error *err)
{
    const char *pipe_path = path_join(arena, container->folder, CONTAINER_START_PIPE);
    AUTO_CLOSE int terminal = -1;

    if (mkfifo(pipe_path, 0600) < 0)
        return error_system(err, "can't make %s", text_printable(pipe_path).s);
    AUTO_CLOSE int start_pipe = open(pipe_path, O_RDWR | O_CLOEXEC);
    if ((console_socket && !open_terminal(console_socket, &terminal, err)) ||
        !enter_network(bundle, err))
        return false;
    container->pid = start_pipe < 0 ? -1 : fork();
    if (container->pid != 0)
        return container->pid > 0 || error_system(err, "can't start the container's process");
    if (wait_and_launch(bundle, start_pipe, terminal, err))
        _exit(0);
    error_print(err);
    _exit(RUN_STATUS_FAILED);
}

bool container_create(struct arena *arena, struct container *container, const struct bundle *bundle,
                      const char *console_socket, const char *pid_file, struct error *err)
{
    struct error leftover;

    if (mkdir(container->folder, 0700) < 0)
        return error_system(err, "can't create the container %s", text_printable(container->id).s);
    container->bundle = bundle->path;
    container->annotations = json_get(bundle->config, "annotations");
    if (start_process(arena, container, bundle, console_socket, err) &&
        container_save(arena, container, err) &&
        (!pid_file || file_write(pid_file, bytes_of_text(arena_printf(arena, "%d", container->pid)),
                                 0644, DRAFT_REPLACE, err)))
        return true;
    if (container->pid > 0)
        kill(container->pid, SIGKILL);
    if (!folder_remove(container->folder, &leftover))
        error_print(&leftover);
    return false;
}
