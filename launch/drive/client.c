/* Starts hutch-client in its jail, and gives it a call. */
#include "launch/drive/client.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "launch/run/run.h"

bool drive_connect(const char *folder, int *fd_out, struct error *err)
{
    AUTO_CLOSE int place = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = control_address(place, CALLS_SOCKET);

    *fd_out = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return (*fd_out >= 0 && connect(*fd_out, (struct sockaddr *)&address, sizeof address) == 0) ||
           error_system(err, "can't reach the run, which may be starting or ending");
}

bool client_process_start(const struct client_plan *plan, struct client_process *client,
                          struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings arguments = {0};
    struct client_plan given = *plan;
    struct jail_facts facts;
    int ends[2];

    if (!process_sibling(&arena, "hutch-client", list_push(&arena, &arguments), err) ||
        !jail_find_facts(true, &facts, err))
        return false;
    AUTO_CLOSE int program = open(arguments.items[0], O_RDONLY | O_CLOEXEC);
    if (program < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't start %s", text_printable(arguments.items[0]).s);

    AUTO_CLOSE int theirs = ends[1];
    struct jail_plan jail = jail_plan_own("client", &facts);
    given.fds[CLIENT_FD_PARENT] = theirs;
    client->fd = ends[0];
    jail.shares_session = true;
    jail.has_proc = plan->folders != NULL;
    if (plan->folders)
        output_folders_mount(&arena, plan->folders, &jail);
    LIST_EACH (word, &plan->words)
        *list_push(&arena, &arguments) = *word;
    *list_push(&arena, &arguments) = NULL;

    const struct jail_command command = {.arguments = arguments.items,
                                         .program = program,
                                         .fds = given.fds,
                                         .fd_count = CLIENT_FD_COUNT,
                                         .cgroup = &(struct cgroup){0}};
    return jail_start(&jail, &command, &client->jailed, err);
}

int client_process_wait(struct client_process *client)
{
    while (poll(&(struct pollfd){client->jailed.pidfd, POLLIN, 0}, 1, -1) <= 0)
        continue;
    return jail_end(&client->jailed);
}

void client_process_end(struct client_process *client)
{
    jail_end(&client->jailed);
    fd_close(&client->fd);
}

bool drive_call(const char *folder, enum call_frame verb, struct bytes parts,
                struct client_plan plan, struct client_process *client, struct error *err)
{
    CLEANUP(wire_free) struct wire request = {0};
    AUTO_CLOSE int connection = -1;

    if (!request_queue(&request, verb, parts, err) || !drive_connect(folder, &connection, err))
        return false;
    plan.fds[CLIENT_FD_CALL] = connection;
    return client_process_start(&plan, client, err) &&
           (fd_send(client->fd, buffer_bytes(&request.queue), NULL, 0) ||
            error_system(err, "can't give hutch-client its request"));
}
