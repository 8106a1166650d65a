/* The files, processes and servers that stand in for what a guest must not reach. */
#include "check/canary.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"

#define BACKLOG 8

/* The largest file of a site is a volume of 16 MiB. */
#define SEARCHED_SIZE_MAX (64 * MIB)

const char *canary_mark(struct arena *arena)
{
    return arena_printf(arena, "c%07x%07x", randombytes_random() >> 4, randombytes_random() >> 4);
}

bool canary_file(struct arena *arena, const char *path, const char **mark_out, struct error *err)
{
    *mark_out = canary_mark(arena);
    return folder_make(path_parent(arena, path), 0755, err) &&
           file_write(path, bytes_of_text(*mark_out), 0644, DRAFT_REPLACE, err);
}

/* A child has its parent's name from the start, so nobody need wait for it to take one. */
bool canary_process(const char *mark, pid_t *pid_out, struct error *err)
{
    char own_name[16] = "";

    prctl(PR_GET_NAME, own_name);
    prctl(PR_SET_NAME, mark);
    *pid_out = fork();
    if (*pid_out == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            pause();
    }
    prctl(PR_SET_NAME, own_name);
    return *pid_out > 0 || error_system(err, "can't start a canary");
}

void canary_process_end(pid_t *pid)
{
    if (*pid > 0 && kill(*pid, SIGKILL) == 0)
        waitpid(*pid, NULL, 0);
    *pid = 0;
}

static bool listen_at(struct server *server, struct sockaddr *address, socklen_t size,
                      struct error *err)
{
    server->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return (server->fd >= 0 && bind(server->fd, address, size) == 0 &&
            listen(server->fd, BACKLOG) == 0 && getsockname(server->fd, address, &size) == 0) ||
           error_system(err, "a canary can't listen on %s", server->host);
}

bool canary_server(struct server *server, const char *host, unsigned port, struct error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};

    server->host = host;
    inet_pton(AF_INET, host, &address.sin_addr);
    if (!listen_at(server, (struct sockaddr *)&address, sizeof address, err))
        return false;
    server->port = ntohs(address.sin_port);
    return true;
}

bool canary_socket(struct server *server, const char *path, struct error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    server->host = path;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return listen_at(server, (struct sockaddr *)&address, sizeof address, err);
}

void canary_server_close(struct server *server)
{
    fd_close(&server->fd);
}

int canary_accept(const struct server *server)
{
    return accept4(server->fd, NULL, NULL, SOCK_CLOEXEC);
}

static bool search_file(const char *path, const char *mark, const char **path_out,
                        struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes content;

    if (!file_read(&arena, path, SEARCHED_SIZE_MAX, &content, err))
        return false;
    *path_out = memmem(content.data, content.size, mark, strlen(mark)) ? path : NULL;
    return true;
}

bool canary_search(struct arena *arena, const char *folder, const char *mark, const char **path_out,
                   struct error *err)
{
    struct strings names;

    *path_out = NULL;
    if (!folder_list(arena, folder, &names, err))
        return false;
    for (size_t i = 0; i < names.count && !*path_out; i++) {
        const char *path = path_join(arena, folder, names.items[i]);
        struct stat status;

        if (lstat(path, &status) < 0)
            return error_system(err, "can't look at %s", text_printable(path).s);
        if ((S_ISDIR(status.st_mode) && !canary_search(arena, path, mark, path_out, err)) ||
            (S_ISREG(status.st_mode) && !search_file(path, mark, path_out, err)))
            return false;
    }
    return true;
}
