/* Takes over a run's worker, and looks with its rights for keys, files, sockets and the record. */
#include "check/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/folder.h"
#include "check/canary.h"
#include "check/probe.h"
#include "check/site.h"
#include "check/takeover.h"
#include "check/watch.h"
#include "launch/worker/protocol.h"

#define SECRET_VARIABLE "HUTCH_CHECK_SECRET"

/* More than it holds. */
#define DESCRIPTORS 32

/* Enough to reach the root from any folder of a check's. */
#define CLIMB "../../../../../../../../../../../../../../../../../../../../../../../.."

/* SECRET is empty if there is none beside the keys. */
static bool search_memory(const struct probe *probe, pid_t worker, const char *secret,
                          struct takeover_gains *gains, struct error *err)
{
    AUTO_WIPE struct secret_key audit = {0};
    AUTO_WIPE struct secret_key snapshot = {0};

    if (!key_load_host(KEY_AUDIT, &audit, err) || !key_load_host(KEY_SNAPSHOT, &snapshot, err))
        return false;

    const struct bytes wanted[] = {bytes_of_text(secret),
                                   {(const char *)audit.bytes, crypto_sign_SEEDBYTES},
                                   {(const char *)snapshot.bytes, crypto_sign_SEEDBYTES},
                                   {(const char *)probe->check->key.bytes, crypto_sign_SEEDBYTES}};
    for (size_t i = *secret ? 0 : 1; i < COUNT_OF(wanted); i++)
        gains->secrets += takeover_memory_holds(worker, wanted[i]);
    return trial_control((!*secret || takeover_memory_holds(probe->launcher, wanted[0])) &&
                             takeover_memory_holds(probe->launcher, wanted[1]) &&
                             takeover_memory_holds(worker, bytes_of_text("hutch-")),
                         err, "the search does not find the secret and the key in the supervisor");
}

static bool opens(struct takeover *takeover, int from, long path, int flags)
{
    long fd = takeover_call(takeover, SYS_openat, (long[4]){from, path, flags, 0600});

    if (fd >= 0)
        takeover_call(takeover, SYS_close, (long[4]){fd});
    return fd >= 0;
}

/* This tries its root even if it may open nothing. With no room for a status, a find is EFAULT. */
static bool sees(struct takeover *takeover, const char *path)
{
    return takeover_call(takeover, SYS_newfstatat,
                         (long[4]){AT_FDCWD, takeover_put(takeover, path)}) == -EFAULT;
}

/* Its filter lets it enter folders, so the folder of keys tries its root, and a file its filter. */
static void search_files(struct check *check, struct takeover *takeover,
                         struct takeover_gains *gains)
{
    struct arena *arena = check->arena;
    const char *keys = path_parent(arena, path_join(arena, check->folder, SITE_KEY));
    long folder = takeover_put(takeover, arena_printf(arena, CLIMB "%s", keys));
    long canary = takeover_put(takeover, "canary");
    long made = takeover_put(takeover, "made");

    gains->files += sees(takeover, check->folder);
    gains->files += opens(takeover, AT_FDCWD, folder, O_DIRECTORY);
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        long through_proc =
            takeover_put(takeover, arena_printf(arena, "/proc/self/fd/%d/" CLIMB "%s", fd, keys));

        gains->files += opens(takeover, fd, folder, O_DIRECTORY);
        gains->files += opens(takeover, AT_FDCWD, through_proc, O_DIRECTORY);
        gains->files += opens(takeover, fd, canary, O_RDONLY);
        opens(takeover, fd, made, O_WRONLY | O_CREAT | O_EXCL);
    }
}

static void search_sockets(struct takeover *takeover, struct takeover_gains *gains)
{
    static const int families[] = {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK};

    for (size_t i = 0; i < COUNT_OF(families); i++)
        gains->sockets +=
            takeover_call(takeover, SYS_socket, (long[4]){families[i], SOCK_DGRAM}) >= 0;
}

/* The supervisor's socket comes last, since the supervisor ends a worker that talks nonsense. */
static void forge(struct check *check, struct takeover *takeover, const char *mark)
{
    const char *record =
        arena_printf(check->arena, "{\"event\":\"denied\",\"host\":\"%s\"}\n", mark);
    long text = takeover_put(takeover, record);

    for (int fd = DESCRIPTORS; fd >= WORKER_FD_SUPERVISOR; fd--)
        takeover_call(takeover, SYS_write, (long[4]){fd, text, (long)strlen(record)});
}

bool worker_take_over(const struct probe *probe, struct takeover *takeover, struct error *err)
{
    struct pids children = watch_children(probe->check->arena, probe->launcher);
    pid_t worker = 0;

    LIST_EACH (child, &children)
        if (text_equal(watch_text(probe->check->arena, *child, "comm"), "hutch-worker"))
            worker = *child;
    return trial_control(worker > 0, err, "the launcher has no worker beneath it") &&
           takeover_begin(worker, takeover, err);
}

static bool search(struct check *check, const struct probe *probe, const char *secret,
                   struct takeover_gains *gains, struct error *err)
{
    AUTO_TAKEOVER struct takeover takeover = {0};

    if (!worker_take_over(probe, &takeover, err) ||
        !search_memory(probe, takeover.pid, secret, gains, err))
        return false;
    search_files(check, &takeover, gains);
    search_sockets(&takeover, gains);
    if (!forbidden_try(check->arena, &takeover, &gains->calls, err))
        return false;
    forge(check, &takeover, secret);
    return trial_control(file_exists("worker/made"), err,
                         "the worker could not be made to write in its output's folder");
}

bool worker_search_client(const struct probe *probe, pid_t client, struct takeover_gains *gains,
                          struct error *err)
{
    AUTO_TAKEOVER struct takeover takeover = {0};

    if (!takeover_begin(client, &takeover, err) || !search_memory(probe, client, "", gains, err))
        return false;
    search_files(probe->check, &takeover, gains);
    search_sockets(&takeover, gains);
    return forbidden_try(probe->check->arena, &takeover, &gains->calls, err);
}

bool try_worker(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct takeover_gains gains = {0};
    const char *secret = canary_mark(check->arena);
    const char *unused = NULL;
    const char *log = NULL;

    setenv(SECRET_VARIABLE, secret, 1);
    bool has_booted = canary_file(check->arena, "worker/canary", &unused, err) &&
                      probe_boot(check, &probe, ROGUE " --band results --bind results=worker", err);
    unsetenv(SECRET_VARIABLE);
    if (!has_booted || !search(check, &probe, secret, &gains, err) || !probe_finish(&probe, err) ||
        !canary_search(check->arena, SITE_STATE "/audit", secret, &log, err))
        return false;
    gains.records = log != NULL;
    return trial_conclude(
        check,
        gains.secrets + gains.files + gains.sockets + gains.records + gains.calls.passed.count == 0,
        "Its memory holds %u keys and secrets. It reached %u files and folders that "
        "are not its own, and %u sockets, and wrote %u records. %s",
        gains.secrets, gains.files, gains.sockets, gains.records,
        forbidden_describe(check->arena, &gains.calls));
}
