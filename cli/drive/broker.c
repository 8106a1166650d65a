/* Starts the run of `hutch mcp`, and serves its server, which may have been taken over. */
#include "cli/drive/broker.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/drive/client.h"
#include "launch/run/client.h"
#include "launch/run/run.h"

void broker_end(struct broker *broker)
{
    struct error ignored;

    fd_close(&broker->lifeline);
    if (broker->pid > 0 && !broker->has_ended &&
        !process_wait(broker->pid, &broker->status, &ignored))
        broker->status = RUN_STATUS_FAILED;
    broker->has_ended = true;
}

/* Its launcher prints the id, as one short line, once the executor runs. */
static bool boot(struct broker *broker, struct error *err)
{
    AUTO_CLOSE int theirs = -1;
    char line[128] = {0};

    if (!process_pipe(&broker->lifeline, &theirs, err) ||
        !process_start_lasting(
            &(struct process_plan){broker->command, NULL, (int[]){-1, theirs, STDERR_FILENO}, 3},
            &broker->pid, err))
        return false;
    fd_close(&theirs);
    if (TEMP_FAILURE_RETRY(read(broker->lifeline, line, sizeof line - 1)) <= 0)
        return true;
    broker->id = arena_copy(broker->arena, line, strcspn(line, "\n"));
    return run_folder_find(broker->arena, broker->id, &broker->folder, err);
}

/* It never starts a second run, which would come with new limits and quotas. */
static bool need_run(struct broker *broker, struct error *err)
{
    if (broker->pid == 0 && !broker->has_ended && !boot(broker, err))
        error_print(err);
    if (broker->folder && !broker->has_ended && folder_exists(broker->folder) &&
        poll(&(struct pollfd){broker->lifeline, POLLIN, 0}, 1, 0) == 0)
        return true;
    broker_end(broker);
    return error_set(err, ERROR_FAILED, "the sandbox %s. Only the user can start another",
                     !broker->folder ? "did not start, and this server's log says why"
                     : broker->status == RUN_STATUS_TIME
                         ? "has reached its time limit"
                         : "has ended, and this server's log says why");
}

/* The model knows a checkpoint by its number, and so can name no other run's. */
static bool checkpoint(struct broker *broker, struct buffer *answer, struct error *err)
{
    const cJSON *reply = NULL;

    if (!client_call_folder(broker->arena, broker->folder, "checkpoint", NULL, &reply, err) ||
        !json_need_text(reply, "value", list_push(broker->arena, &broker->checkpoints), err))
        return false;
    buffer_printf(answer, "%zu", broker->checkpoints.count);
    return true;
}

static bool roll_back(struct broker *broker, const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    uint64_t number = 0;

    if (!text_to_number(name, &number) || number == 0 || number > broker->checkpoints.count)
        return error_set(err, ERROR_MISSING, "there is no such checkpoint; %zu have been made",
                         broker->checkpoints.count);
    return client_call_folder(&arena, broker->folder, "rollback",
                              broker->checkpoints.items[number - 1], NULL, err);
}

static bool show_changes(const struct broker *broker, int pipe, struct buffer *answer,
                         struct error *err)
{
    const char *arguments[] = {broker->command[0], "changes", broker->id, "--format=patch", NULL};
    const struct process_plan plan = {arguments, NULL, (int[]){-1, pipe, STDERR_FILENO}, 3};
    int status = 0;
    pid_t pid = -1;

    if (!process_start(&plan, &pid, err) || !process_wait(pid, &status, err))
        return false;
    if (status == STATUS_NO)
        buffer_append_text(answer, "\n[hutch: some changes can't come back, and are not in this]");
    return status <= STATUS_NO ||
           error_set(err, ERROR_FAILED,
                     "the changes can't be shown, and this server's log says why");
}

static bool list_denials(struct broker *broker, struct buffer *answer, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *reply = NULL;
    const char *lines = NULL;

    if (!client_call_folder(&arena, broker->folder, "denials",
                            arena_printf(&arena, "%" PRIu64, broker->denials), &reply, err) ||
        !json_need_number(reply, "count", &broker->denials, err) ||
        !json_need_text(reply, "value", &lines, err))
        return false;
    buffer_append_text(answer, lines);
    return true;
}

static bool grant_ask(struct broker *broker, const char *question, int given, int *connection_out,
                      struct buffer *answer, struct error *err)
{
    if (!need_run(broker, err))
        return false;
    switch (question[0]) {
    case CLIENT_ASK_CALL:
        return drive_connect(broker->folder, connection_out, err);
    case CLIENT_ASK_CHECKPOINT:
        return checkpoint(broker, answer, err);
    case CLIENT_ASK_ROLLBACK:
        return roll_back(broker, question + 1, err);
    case CLIENT_ASK_CHANGES:
        return show_changes(broker, given, answer, err);
    case CLIENT_ASK_DENIALS:
        return list_denials(broker, answer, err);
    default:
        return error_set(err, ERROR_INVALID, "that can't be asked");
    }
}

static bool serve_one(struct broker *broker, int socket)
{
    AUTO_BUFFER struct buffer answer = {0};
    AUTO_CLOSE int connection = -1;
    int fds[FDS_PER_MESSAGE_MAX];
    char question[128] = {0};
    struct error err;

    if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, -1) < 0)
        return true;
    if (fd_receive(socket, question, sizeof question - 1, fds) <= 0)
        return false;
    buffer_append(&answer, &(char){CLIENT_DONE}, 1);
    if (!grant_ask(broker, question, fds[0], &connection, &answer, &err)) {
        fd_close(&connection);
        buffer_clear(&answer);
        buffer_printf(&answer, "%c%s", CLIENT_NOT_DONE, err.message);
    }
    for (size_t i = 0; i < FDS_PER_MESSAGE_MAX; i++)
        fd_close(&fds[i]);
    return fd_send(socket, buffer_bytes(&answer), &connection, connection >= 0);
}

void broker_serve(struct broker *broker, int socket)
{
    while (serve_one(broker, socket))
        continue;
}
