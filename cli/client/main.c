/* hutch-client: closes its jail, and only then hears from a guest or a model. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/command.h"
#include "base/text.h"
#include "cli/client/packed.h"
#include "cli/client/streams.h"
#include "cli/mcp/server.h"
#include "launch/confine/jail.h"
#include "launch/drive/protocol.h"
#include "launch/run/run.h"

/* For the MCP server: its longest message, as text and as a tree, and what its calls may hold. */
#define MEMORY_MAX GIB

/* Files that wait for one sync. Each takes two descriptors, of the 256 that hutch needs anyway. */
#define BATCH_MAX 96

/* Only a client that takes a folder gets the rules from FILE_RULES on. */
enum { FILE_RULES = 4 };
static struct filter_rule client_calls[] = {
    {.calls = "poll read write recvfrom recvmsg sendto sendmsg pipe2 close fstat newfstatat"},
    {.calls = "brk munmap mremap madvise clock_gettime getrandom restart_syscall exit_group"
#ifdef HUTCH_SANITIZE
              " sigaltstack"
#endif
    },
    {"mmap", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {"lseek pread64 tee", {0, SCMP_CMP_EQ, STDIN_FILENO, 0}},
    [FILE_RULES] = {"openat", {2, SCMP_CMP_MASKED_EQ, O_DIRECTORY, O_DIRECTORY}},
    {"openat", {2, SCMP_CMP_MASKED_EQ, O_CREAT | O_EXCL, O_CREAT | O_EXCL}},
    {"fcntl", {1, SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0}},
    {.calls = "mkdirat linkat symlinkat readlinkat rename unlink fsync syncfs"},
};

static bool close_jail(const char *job, struct error *err)
{
    bool takes_folder = text_equal(job, CLIENT_TREE);
    struct jail_rights rights = {
        .calls = {client_calls, .count = takes_folder ? COUNT_OF(client_calls) : FILE_RULES},
#ifndef HUTCH_SANITIZE /* the sanitizers reserve far more */
        .memory_max = MEMORY_MAX,
#endif
        .overrides_permissions = takes_folder && getuid() == 0,
    };

    if (text_equal(job, CLIENT_FILE))
        client_calls[rights.calls.count++] =
            (struct filter_rule){"fchmod", {0, SCMP_CMP_EQ, STDOUT_FILENO, 0}};
    return jail_close(&rights, err) || error_wrap(err, "can't build the client's jail");
}

static bool open_folder(struct outputs *outputs, struct error *err)
{
    char path[8];

    snprintf(path, sizeof path, WORKER_OUTPUT_FOLDER, (size_t)0);
    outputs->batch_max = BATCH_MAX;
    outputs->grants[0].folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return outputs->grants[0].folder >= 0 || error_system(err, "can't open the folder");
}

/* The guest has said why, on its stderr, if its status is not 0. */
static bool copy_out(struct client_streams *streams, char **words, int *status_out,
                     struct error *err)
{
    static struct packed_tree tree = {.file = STDOUT_FILENO};
    static struct outputs outputs;
    struct error ignored;

    streams->take = packed_take;
    streams->context = &tree;
    if (text_equal(words[0], CLIENT_TREE)) {
        packed_expect_folder(&tree, &outputs, words + 1);
        if (!open_folder(&outputs, err))
            return false;
    }
    bool is_served = streams_serve(streams, err);
    bool has_all = is_served && streams->caller.status == 0;
    bool is_whole = packed_finish(&tree, has_all ? err : &ignored);

    *status_out = tree.is_folder ? CLIENT_STATUS_FOLDER : (has_all ? STATUS_FINE : STATUS_FAILED);
    return tree.is_folder || (is_served && (is_whole || !has_all));
}

static bool serve_streams(char **words, int *status_out, struct error *err)
{
    static struct client_streams streams;
    bool shows = text_equal(words[0], CLIENT_SHOW);

    streams.is_copy = !text_equal(words[0], CLIENT_STREAMS);
    if (!shows && !streams_take_request(&streams, err))
        return false;
    streams_open(&streams);
    if (!close_jail(words[0], err))
        return false;
    if (shows)
        return streams_show_file(&streams, STDIN_FILENO, WIRE_STDOUT, err) &&
               streams_show_file(&streams, CLIENT_FD_CALL, WIRE_STDERR, err);
    if (streams.is_copy && !text_equal(words[0], CLIENT_SEND))
        return copy_out(&streams, words, status_out, err);
    if (!streams_serve(&streams, err))
        return false;
    *status_out =
        streams.is_copy && streams.caller.status ? STATUS_FAILED : (int)streams.caller.status;
    return true;
}

static bool serve_model(struct error *err)
{
    static struct mcp_server server;

    return mcp_open(&server, CLIENT_FD_CALL, err) && close_jail(CLIENT_MCP, err) &&
           mcp_serve(&server, err);
}

/* Exit handlers would need system calls that are gone. */
int main(int argc, char **argv)
{
    struct error err = {0};
    int status = STATUS_FINE;

    if (getpid() != 1 || argc < 2) {
        fputs("hutch-client is started by hutch exec, eval, cp, mcp and wait\n", stderr);
        return STATUS_FAILED;
    }
    prctl(PR_SET_NAME, "hutch-client");
    signal(SIGPIPE, SIG_IGN);
    if (text_equal(argv[1], CLIENT_MCP) ? serve_model(&err)
                                        : serve_streams(argv + 1, &status, &err))
        _exit(status);
    if (err.system_errno == EPIPE)
        _exit(RUN_STATUS_SIGNAL + SIGPIPE);
    error_print(&err);
    if (text_equal(argv[1], CLIENT_STREAMS) || text_equal(argv[1], CLIENT_SHOW))
        _exit(RUN_STATUS_FAILED);
    _exit(err.kind == ERROR_UNTRUSTED ? STATUS_NO : STATUS_FAILED);
}
