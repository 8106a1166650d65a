/* hutch-worker: reads its setup, closes its jail, and only then hears from a guest. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "launch/confine/jail.h"
#include "launch/disks/input_lookup.h"
#include "launch/disks/reserved_name.h"
#include "launch/worker/worker.h"

/* Above the most that Linux takes as arguments and environment, with a plan's own. */
#define SETUP_MAX (16 * MIB)

/* Four times the setup and the longest queue for a guest that does not read. */
#define MEMORY_MAX (128 * MIB)

/* The streams, the sockets, a folder for each grant, and the calls. */
#define OTHER_DESCRIPTORS (32 + PLAN_GRANTS_MAX + CALLS_OPEN_MAX)

/* It can make files and links, but neither list a folder nor open a file that exists. */
static struct filter_rule worker_calls[] = {
    {.calls = "poll read write recvfrom recvmsg sendto close"},
    {"openat", {2, SCMP_CMP_MASKED_EQ, O_DIRECTORY, O_DIRECTORY}},
    {"openat", {2, SCMP_CMP_MASKED_EQ, O_CREAT | O_EXCL, O_CREAT | O_EXCL}},
    {"lseek pread64 tee", {0, SCMP_CMP_EQ, STDIN_FILENO, 0}},
    {"pwrite64", {0, SCMP_CMP_GT, STDERR_FILENO, 0}},
    {"fcntl", {1, SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0}},
    {.calls = "mkdirat linkat symlinkat readlinkat rename unlink newfstatat fstat fsync syncfs"},
    {.calls = "brk munmap mremap madvise clock_gettime getrandom restart_syscall exit_group"},
    {"mmap", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
#ifdef HUTCH_SANITIZE
    {.calls = "sigaltstack"},
#endif
};

/* PLACES is followed by a NUL byte somewhere. */
static void read_places(struct worker *worker, struct bytes places)
{
    static struct arena arena;
    const char *text = places.data, *end = places.data + places.size;

    for (size_t i = 0; i < PLAN_GRANTS_MAX && text < end; i++) {
        struct output *output = &worker->outputs.grants[i];

        if (!worker->setup.outputs[i].is_bound)
            continue;
        output->host_path = text;
        while ((text += strlen(text) + 1) < end && *text)
            *list_push(&arena, &output->places) = (struct output_place){
                (enum worker_place_kind)text[0], reserved_fold(&arena, text + 1)};
        text++;
    }
}

static bool read_setup(struct worker *worker, struct buffer *text, struct error *err)
{
    AUTO_CLOSE int fd = WORKER_FD_SETUP;

    if (!fd_read_all(fd, SETUP_MAX, text, err))
        return error_wrap(err, "the run's arguments and variables");

    struct cursor cursor = cursor_over(buffer_bytes(text));
    struct bytes fixed = cursor_take(&cursor, sizeof worker->setup);
    memcpy(&worker->setup, fixed.data, fixed.size);
    worker->frames = cursor_take(&cursor, worker->setup.frames_size);
    read_places(worker, cursor_take(&cursor, worker->setup.places_size));
    worker->workdir = cursor.rest.data;
    return (!cursor.overrun && worker->setup.protocol == WORKER_PROTOCOL) ||
           error_set(err, ERROR_FAILED, "hutch-worker is of another version than hutch-launch");
}

static void tell_of_output(const struct output_notice *notice)
{
    send(WORKER_FD_SUPERVISOR, notice, sizeof *notice, MSG_NOSIGNAL);
}

static bool open_outputs(struct worker *worker, uint64_t descriptors, struct error *err)
{
    struct outputs *outputs = &worker->outputs;
    char path[32];

    outputs->overwrite = worker->setup.overwrite;
    outputs->tag = worker->setup.run_id;
    outputs->tell = tell_of_output;
    outputs->batch_max = SMALLER((descriptors - OTHER_DESCRIPTORS) / 2, OUTPUT_BATCH_MAX);
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++) {
        struct output *output = &outputs->grants[i];

        output->granted = worker->setup.outputs[i];
        snprintf(path, sizeof path, WORKER_OUTPUT_FOLDER, i);
        if (output->granted.is_bound &&
            (output->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return error_system(err, "can't open an output's folder");
    }
    return true;
}

static void tell_of_changes(const struct change_notice *notice)
{
    send(WORKER_FD_SUPERVISOR, notice, sizeof *notice, MSG_NOSIGNAL);
}

static bool open_workspace(const struct worker_setup *setup, struct change_writer *changes,
                           struct error *err)
{
    AUTO_CLOSE int disk = WORKER_FD_INPUTS;

    *changes = (struct change_writer){setup->workspace, setup->workspace_room,
                                      .last_fd = WORKER_FD_CHANGES, .tell = tell_of_changes};
    return !changes->room || input_disk_map(disk, &changes->disk, err);
}

static bool map_room(struct session *session, struct error *err)
{
    AUTO_CLOSE int fd = WORKER_FD_ROOM;

    session->shared_room =
        mmap(NULL, sizeof *session->shared_room, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return session->shared_room != MAP_FAILED || error_system(err, "can't count the run's output");
}

static bool prepare(struct worker *worker, struct buffer *setup, struct error *err)
{
    struct jail_rights rights = {
        .calls = {worker_calls, .count = COUNT_OF(worker_calls)},
#ifndef HUTCH_SANITIZE /* the sanitizers reserve far more */
        .memory_max = MEMORY_MAX,
#endif
    };
    struct rlimit files = {0};

    prctl(PR_SET_NAME, "hutch-worker");
    getrlimit(RLIMIT_NOFILE, &files);
    if (!read_setup(worker, setup, err))
        return false;
    stdio_open(&worker->stdio, worker->setup.wants_terminal, worker->setup.has_executor);
    rights.overrides_permissions = worker->setup.is_roots;
    worker->session = (struct session){
        {.fd = -1}, &worker->outputs, worker->setup.output_limit, .phase = PHASE_BOOTING};
    worker->console.fd = -1;
    return map_room(&worker->session, err) &&
           open_workspace(&worker->setup, &worker->session.changes, err) &&
           (jail_close(&rights, err) || error_wrap(err, "can't build the worker's jail")) &&
           open_outputs(worker, files.rlim_cur, err);
}

int main(void)
{
    static struct worker worker;
    static struct buffer setup;
    struct stat supervisor;
    struct error err;

    if (getpid() != 1 || fstat(WORKER_FD_SUPERVISOR, &supervisor) < 0 ||
        !S_ISSOCK(supervisor.st_mode)) {
        fputs("hutch-worker is started by hutch run\n", stderr);
        return 2;
    }
    bool is_prepared = prepare(&worker, &setup, &err);
    worker_tell(is_prepared ? WORKER_CONFINED : WORKER_FAILED, is_prepared ? "" : err.message);
    if (is_prepared)
        worker_serve(&worker);

    /* Exit handlers would need system calls that are gone. */
    _exit(is_prepared ? 0 : 1);
}
