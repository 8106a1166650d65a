/* Asking live runs things: for the commands that steer a run. */
#include "launch/run/client.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/message.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/audit/audit.h"

/* How often a caller that is waiting looks whether the run has been suspended. */
#define LOOK_MS 100

bool client_send(const char *folder, const char *verb, const char *argument,
                 struct control_client *client_out, struct error *err)
{
    AUTO_CLOSE int place = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    struct sockaddr_un address = control_address(place, CONTROL_SOCKET);
    struct json_writer json = {.out = &text};
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;

    client_out->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    control_begin(&json);
    json_put_text(&json, "verb", verb);
    json_put_text(&json, "argument", argument);
    if (client_out->fd < 0 ||
        connect(client_out->fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockopt(client_out->fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0 ||
        !control_send(client_out->fd, &json))
        return error_system(err, "can't reach the run, which may be starting or ending");
    client_out->supervisor = peer.pid;
    return true;
}

bool client_receive(struct arena *arena, const struct control_client *client,
                    const cJSON **answer_out, struct error *err)
{
    if (!control_receive(arena, client->fd, answer_out, err))
        return false;

    const char *refusal = json_text(*answer_out, "error");
    const char *help = json_text(*answer_out, "help");
    enum error_kind kind =
        cJSON_IsTrue(json_get(*answer_out, "refused")) ? ERROR_UNTRUSTED : ERROR_FAILED;
    return !refusal || error_set(err, kind, "%s", refusal) ||
           error_help(err, "%s", help ? help : "");
}

bool client_run_is_suspended(const struct control_client *client)
{
    AUTO_ARENA struct arena arena = {0};
    const char *status =
        setting_read(&arena, arena_printf(&arena, "/proc/%d/status", client->supervisor));

    return strstr(status, "\nState:\tT") != NULL;
}

void client_close(struct control_client *client)
{
    fd_close(&client->fd);
}

/* The supervisor never waits for the disk, so the caller syncs what it has recorded. */
static void sync_record(const char *folder, const char *verb)
{
    struct error err;

    if ((text_equal(verb, "revoke") || text_equal(verb, "band") || text_equal(verb, "rollback") ||
         text_starts_with(verb, "checkpoint-")) &&
        !audit_sync(strrchr(folder, '/') + 1, &err))
        message_warning("it is done, but a power cut could take its record: %s", err.message);
}

bool client_open_call(struct arena *arena, const char *folder, const char *verb,
                      const char *argument, struct control_client *client, const cJSON **answer_out,
                      struct error *err)
{
    bool needs_guest = text_equal(verb, "rollback") || text_equal(verb, "changes") ||
                       text_equal(verb, "fork") || text_starts_with(verb, "checkpoint");
    bool has_told = false;

    if (!client_send(folder, verb, argument ? argument : "", client, err))
        return false;
    while (poll(&(struct pollfd){client->fd, POLLIN, 0}, 1, LOOK_MS) <= 0) {
        if (has_told || !client_run_is_suspended(client))
            continue;
        /* A queued signal wakes the supervisor only for this: its guest stays suspended. */
        if (!needs_guest)
            sigqueue(client->supervisor, SIGCONT, (union sigval){0});
        else
            message_note("waiting for the run, which is suspended");
        has_told = needs_guest;
    }
    return client_receive(arena, client, answer_out, err);
}

bool client_call_folder(struct arena *arena, const char *folder, const char *verb,
                        const char *argument, const cJSON **answer_out, struct error *err)
{
    CLEANUP(client_close) struct control_client client = {-1, 0};
    const cJSON *answer = NULL;

    if (!client_open_call(arena, folder, verb, argument, &client, answer_out ? answer_out : &answer,
                          err))
        return false;
    sync_record(folder, verb);
    return true;
}

bool client_call(struct arena *arena, const char *run, const char *verb, const char *argument,
                 const cJSON **answer_out, struct error *err)
{
    const char *folder = NULL;

    return run_folder_find(arena, run, &folder, err) &&
           client_call_folder(arena, folder, verb, argument, answer_out, err);
}
