/* Starts, forks and ends the runs of `hutch mcp`. What their launchers say goes only to its log. */
#include "cli/drive/sandboxes.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/process.h"
#include "launch/drive/protocol.h"
#include "launch/run/run.h"

int sandboxes_steer(const struct sandboxes *sandboxes, size_t number, const char *verb,
                    const char *option, int out)
{
    const char *words[] = {sandboxes->command[0], verb, sandboxes->all.items[number].id, option,
                           NULL};
    const struct process_plan plan = {words, NULL, (int[]){-1, out, STDERR_FILENO}, 3};
    int status = 0;
    pid_t pid = -1;
    struct error err;

    if (process_start(&plan, &pid, &err) && process_wait(pid, &status, &err))
        return status;
    error_print(&err);
    return RUN_STATUS_FAILED;
}

/* For a fork that is ending. This shows its last words, which say where its changes are. */
static void await_fork(struct sandboxes *sandboxes, size_t number)
{
    sandboxes->all.items[number].status = sandboxes_steer(sandboxes, number, "wait", NULL, -1);
    sandboxes->all.items[number].has_ended = true;
}

/* A fork comes after its parent, and ends with it. */
static void await_ended_forks(struct sandboxes *sandboxes)
{
    const struct sandboxes_run *all = sandboxes->all.items;

    for (size_t i = 1; i < sandboxes->all.count; i++)
        if (!all[i].has_ended && (all[all[i].parent].has_ended || !folder_exists(all[i].folder)))
            await_fork(sandboxes, i);
}

int sandboxes_end(struct sandboxes *sandboxes)
{
    struct sandboxes_run *first = sandboxes->all.items;
    struct error ignored;

    fd_close(&sandboxes->lifeline);
    if (!first)
        return 0;
    if (sandboxes->pid > 0 && !process_wait(sandboxes->pid, &first->status, &ignored))
        first->status = RUN_STATUS_FAILED;
    sandboxes->pid = 0;
    first->has_ended = true;
    await_ended_forks(sandboxes);
    LIST_EACH (sandbox, &sandboxes->all)
        if (first->status == 0 && sandbox->status == RUN_STATUS_FAILED)
            return RUN_STATUS_FAILED;
    return first->status;
}

/* A launcher prints the id, as one short line, once the executor runs. */
static void read_id(struct arena *arena, int fd, struct sandboxes_run *sandbox)
{
    char line[128] = {0};
    const char *folder = NULL;
    struct error err;

    if (TEMP_FAILURE_RETRY(read(fd, line, sizeof line - 1)) <= 0)
        return;
    sandbox->id = arena_copy(arena, line, strcspn(line, "\n"));
    if (run_folder_find(arena, sandbox->id, &folder, &err))
        sandbox->folder = folder;
    else
        error_print(&err);
}

static bool boot(struct sandboxes *sandboxes, struct error *err)
{
    AUTO_CLOSE int theirs = -1;
    struct sandboxes_run *first = list_push(sandboxes->arena, &sandboxes->all);

    *first = (struct sandboxes_run){0};
    if (!process_pipe(&sandboxes->lifeline, &theirs, err) ||
        !process_start_lasting(
            &(struct process_plan){sandboxes->command, NULL, (int[]){-1, theirs, STDERR_FILENO}, 3},
            &sandboxes->pid, err))
        return false;
    fd_close(&theirs);
    read_id(sandboxes->arena, sandboxes->lifeline, first);
    return true;
}

/* It never boots a second run, which would come with new limits and quotas. */
bool sandboxes_find(struct sandboxes *sandboxes, uint64_t number, struct error *err)
{
    if (sandboxes->all.count == 0 && !boot(sandboxes, err))
        error_print(err);

    const struct sandboxes_run *first = sandboxes->all.items;
    if (first->folder && !first->has_ended && folder_exists(first->folder) &&
        poll(&(struct pollfd){sandboxes->lifeline, POLLIN, 0}, 1, 0) == 0)
        return number < sandboxes->all.count ||
               error_set(err, ERROR_MISSING, "there is no such sandbox");
    sandboxes_end(sandboxes);
    return error_set(err, ERROR_FAILED, "the sandbox %s. Only the user can start another",
                     !first->folder ? "did not start, and this server's log says why"
                     : first->status == RUN_STATUS_TIME
                         ? "has reached its time limit"
                         : "has ended, and this server's log says why");
}

static bool refuse_ended(const struct sandboxes *sandboxes, size_t number, struct error *err)
{
    return error_set(err, ERROR_FAILED, CLIENT_FORK_PREFIX "%zu has ended%s", number,
                     sandboxes->all.items[number].status == RUN_STATUS_FAILED
                         ? " with a failure, so work of its may be lost. This server's log says why"
                         : "");
}

bool sandboxes_need_alive(struct sandboxes *sandboxes, size_t number, struct error *err)
{
    await_ended_forks(sandboxes);
    return !sandboxes->all.items[number].has_ended || refuse_ended(sandboxes, number, err);
}

bool sandboxes_fork(struct sandboxes *sandboxes, size_t parent, struct error *err)
{
    AUTO_CLOSE int reader = -1;
    AUTO_CLOSE int writer = -1;
    struct sandboxes_run fork = {.parent = parent};
    size_t alive = 0;

    if (sandboxes->all.count > SANDBOXES_FORKS_MAX)
        return error_set(err, ERROR_FAILED, "a server makes at most %d forks", SANDBOXES_FORKS_MAX);
    if (!process_pipe(&reader, &writer, err))
        return false;

    int status = sandboxes_steer(sandboxes, parent, "fork", NULL, writer);
    fd_close(&writer);
    if (status == 0)
        read_id(sandboxes->arena, reader, &fork);
    if (fork.folder) {
        *list_push(sandboxes->arena, &sandboxes->all) = fork;
        return true;
    }
    for (size_t i = 1; i < sandboxes->all.count; i++)
        alive += !sandboxes->all.items[i].has_ended;
    return error_set(err, ERROR_FAILED,
                     "no fork was made, and this server's log says why. Forks that are alive: %zu",
                     alive);
}

bool sandboxes_end_fork(struct sandboxes *sandboxes, size_t number, struct buffer *ended_out,
                        struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct sandboxes_run *all = sandboxes->all.items;
    bool *is_beneath = arena_array(&arena, sandboxes->all.count, sizeof *is_beneath);

    if (number == 0)
        return error_set(err, ERROR_INVALID, "only a fork can be ended");
    if (sandboxes_steer(sandboxes, number, "stop", NULL, -1) != 0 &&
        folder_exists(all[number].folder))
        return error_set(err, ERROR_FAILED, "it goes on, and this server's log says why");
    await_fork(sandboxes, number);
    await_ended_forks(sandboxes);

    for (size_t i = number; i < sandboxes->all.count; i++) {
        is_beneath[i] = i == number || is_beneath[all[i].parent];
        if (is_beneath[i] && all[i].status == RUN_STATUS_FAILED)
            return refuse_ended(sandboxes, i, err);
        if (is_beneath[i] && ended_out->size < CLIENT_TEXT_MAX / 2)
            buffer_printf(ended_out, "%s" CLIENT_FORK_PREFIX "%zu (the run %s)",
                          i == number ? "" : ", ", i, all[i].id);
    }
    return true;
}
