/* Serves the jailed server of `hutch mcp`, which may have been taken over. */
#include "cli/drive/broker.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/drive/client.h"
#include "launch/run/client.h"

struct broker {
    struct sandboxes *sandboxes;
    struct LIST_OF(struct broker_checkpoint {
        size_t sandbox;
        const char *id;
    }) checkpoints;
};

static const char *folder_of(const struct broker *broker, size_t sandbox)
{
    return broker->sandboxes->all.items[sandbox].folder;
}

/* The model knows a checkpoint by its number, and so can name no other run's. */
static bool checkpoint(struct broker *broker, size_t sandbox, struct buffer *answer,
                       struct error *err)
{
    struct arena *arena = broker->sandboxes->arena;
    struct broker_checkpoint made = {sandbox, NULL};
    const cJSON *reply = NULL;

    if (!client_call_folder(arena, folder_of(broker, sandbox), "checkpoint", NULL, &reply, err) ||
        !json_need_text(reply, "value", &made.id, err))
        return false;
    *list_push(arena, &broker->checkpoints) = made;
    buffer_printf(answer, "%zu", broker->checkpoints.count);
    return true;
}

static bool roll_back(const struct broker *broker, size_t sandbox, const char *name,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    uint64_t number = 0;

    if (!text_to_number(name, &number) || number == 0 || number > broker->checkpoints.count)
        return error_set(err, ERROR_MISSING, "there is no such checkpoint; %zu have been made",
                         broker->checkpoints.count);
    if (broker->checkpoints.items[number - 1].sandbox != sandbox)
        return error_set(err, ERROR_INVALID, "that checkpoint is another sandbox's");
    return client_call_folder(&arena, folder_of(broker, sandbox), "rollback",
                              broker->checkpoints.items[number - 1].id, NULL, err);
}

static bool show_changes(const struct broker *broker, size_t sandbox, int pipe,
                         struct buffer *answer, struct error *err)
{
    int status = sandboxes_steer(broker->sandboxes, sandbox, "changes", "--format=patch", pipe);

    if (status == STATUS_NO)
        buffer_append_text(answer, "\n[hutch: some changes can't come back, and are not in this]");
    return status <= STATUS_NO ||
           error_set(err, ERROR_FAILED,
                     "the changes can't be shown, and this server's log says why");
}

static bool list_denials(struct sandboxes_run *sandbox, struct buffer *answer, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *reply = NULL;
    const char *lines = NULL;

    if (!client_call_folder(&arena, sandbox->folder, "denials",
                            arena_printf(&arena, "%" PRIu64, sandbox->denials), &reply, err) ||
        !json_need_number(reply, "count", &sandbox->denials, err) ||
        !json_need_text(reply, "value", &lines, err))
        return false;
    buffer_append_text(answer, lines);
    return true;
}

static bool make_fork(struct sandboxes *sandboxes, size_t parent, struct buffer *answer,
                      struct error *err)
{
    if (!sandboxes_fork(sandboxes, parent, err))
        return false;

    size_t number = sandboxes->all.count - 1;
    buffer_printf(answer, CLIENT_FORK_PREFIX "%zu\n[hutch: the user knows it as the run %s]",
                  number, sandboxes->all.items[number].id);
    return true;
}

static bool grant_ask(struct broker *broker, char *question, int given, int *connection_out,
                      struct buffer *answer, struct error *err)
{
    struct sandboxes *sandboxes = broker->sandboxes;
    char *text = question + 1;
    uint64_t number = 0;

    if (!text_to_number(strsep(&text, " "), &number) || !text)
        return error_set(err, ERROR_INVALID, "that names no sandbox");
    if (!sandboxes_find(sandboxes, number, err))
        return false;

    /* A fork's changes outlast it. */
    if (question[0] == CLIENT_ASK_CHANGES)
        return show_changes(broker, number, given, answer, err);
    if (!sandboxes_need_alive(sandboxes, number, err))
        return false;
    switch (question[0]) {
    case CLIENT_ASK_CALL:
        return drive_connect(folder_of(broker, number), connection_out, err);
    case CLIENT_ASK_CHECKPOINT:
        return checkpoint(broker, number, answer, err);
    case CLIENT_ASK_ROLLBACK:
        return roll_back(broker, number, text, err);
    case CLIENT_ASK_DENIALS:
        return list_denials(&sandboxes->all.items[number], answer, err);
    case CLIENT_ASK_FORK:
        return make_fork(sandboxes, number, answer, err);
    case CLIENT_ASK_END_FORK:
        return sandboxes_end_fork(sandboxes, number, answer, err);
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

void broker_serve(struct sandboxes *sandboxes, int socket)
{
    struct broker broker = {.sandboxes = sandboxes};

    while (serve_one(&broker, socket))
        continue;
}
