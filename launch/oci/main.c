/* hutch-oci: an OCI runtime, with runc's command line, that boots hutch images and nothing else. */
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "base/version.h"
#include "launch/oci/create.h"
#include "launch/oci/steer.h"

/* A killed launcher is gone at once; this only bounds the wait on a host in trouble. */
#define KILL_WAIT_MS 30000

static const char usage[] =
    "usage: hutch-oci [--root FOLDER] [--log FILE] [--log-format text|json] COMMAND\n\n"
    "An OCI runtime for container engines, which boots what `hutch export --as container` "
    "wrote.\n\n"
    "  create [--bundle FOLDER] [--pid-file FILE] [--console-socket SOCKET] ID\n"
    "  start ID\n  state ID\n  ps ID\n  kill ID [SIGNAL]\n  delete [--force] ID\n"
    "  exec --process FILE [--detach] [--pid-file FILE] [--console-socket SOCKET] ID\n"
    "  update --resources FILE ID\n\n"
    "Example:\n  podman run --rm --runtime /usr/bin/hutch-oci "
    "registry.example.org/team/agent:1.4\n";

enum {
    ROOT,
    LOG,
    LOG_FORMAT,
    BUNDLE,
    PID_FILE,
    CONSOLE,
    PROCESS,
    DETACH,
    RESOURCES,
    ALL,
    FORCE,
    HELP,
    VERSION,
    IGNORED,
    OPTIONS
};

static const struct option options[] = {
    [ROOT] = {"root", required_argument, NULL, ROOT},
    [LOG] = {"log", required_argument, NULL, LOG},
    [LOG_FORMAT] = {"log-format", required_argument, NULL, LOG_FORMAT},
    [BUNDLE] = {"bundle", required_argument, NULL, BUNDLE},
    [PID_FILE] = {"pid-file", required_argument, NULL, PID_FILE},
    [CONSOLE] = {"console-socket", required_argument, NULL, CONSOLE},
    [PROCESS] = {"process", required_argument, NULL, PROCESS},
    [DETACH] = {"detach", no_argument, NULL, DETACH},
    [RESOURCES] = {"resources", required_argument, NULL, RESOURCES},
    [ALL] = {"all", no_argument, NULL, ALL},
    [FORCE] = {"force", no_argument, NULL, FORCE},
    [HELP] = {"help", no_argument, NULL, HELP},
    [VERSION] = {"version", no_argument, NULL, VERSION},
    /* Engines pass these to any runtime. They have no meaning for a microVM. */
    {"debug", no_argument, NULL, IGNORED},
    {"format", required_argument, NULL, IGNORED},
    {"no-new-keyring", no_argument, NULL, IGNORED},
    {"no-pivot", no_argument, NULL, IGNORED},
    /* These say again what the form of the cgroup's path says, and the process's file. */
    {"systemd-cgroup", no_argument, NULL, IGNORED},
    {"tty", no_argument, NULL, IGNORED},
    {0},
};

struct engine_call {
    struct arena *arena;
    const char *given[OPTIONS];
    const char *argument; /* what follows the id, or NULL */
    struct container container;
};

static struct child_handover handover_of(const struct engine_call *call)
{
    return (struct child_handover){call->given[CONSOLE], call->given[PID_FILE]};
}

static bool create(struct engine_call *call, struct error *err)
{
    const char *path = call->given[BUNDLE] ? call->given[BUNDLE] : ".";
    struct child_handover handover = handover_of(call);
    struct bundle bundle;

    return bundle_load(call->arena, path, call->container.id, &bundle, err) &&
           container_create(call->arena, &call->container, &bundle, &handover, err);
}

static bool start(struct engine_call *call, struct error *err)
{
    const char *path = path_join(call->arena, call->container.folder, CONTAINER_START_PIPE);
    AUTO_CLOSE int start_pipe = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

    if (start_pipe < 0 || unlink(path) < 0)
        return error_set(err, ERROR_FAILED, "can't start a container that is %s",
                         container_status(call->arena, &call->container));
    return fd_write(start_pipe, "!", 1, err);
}

/* The JSON file that OPTION names; "-" is stdin. */
static bool read_document(const struct engine_call *call, int option, const cJSON **document_out,
                          struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *path = call->given[option];

    if (!path)
        return error_set(err, ERROR_USAGE, "--%s is missing", options[option].name);
    if (!text_equal(path, "-"))
        return json_load(call->arena, path, CONFIG_SIZE_MAX, document_out, err);
    return (fd_read_all(STDIN_FILENO, CONFIG_SIZE_MAX, &text, err) &&
            json_parse(call->arena, buffer_bytes(&text), document_out, err)) ||
           error_wrap(err, "--%s", options[option].name);
}

static bool exec(struct engine_call *call, struct error *err)
{
    struct child_handover handover = handover_of(call);
    const cJSON *process = NULL;

    return steer_check_executor(&call->container, err) &&
           read_document(call, PROCESS, &process, err) &&
           steer_exec(call->arena, &call->container, process,
                      call->given[DETACH] ? &handover : NULL, err);
}

static bool update(struct engine_call *call, struct error *err)
{
    const cJSON *resources = NULL;

    return read_document(call, RESOURCES, &resources, err) &&
           steer_update(call->arena, &call->container, resources, err);
}

static bool state(struct engine_call *call, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    container_describe(call->arena, &call->container, &text);
    return fd_write(STDOUT_FILENO, text.data, text.size, err);
}

static bool list_processes(struct engine_call *call, struct error *err)
{
    const char *list = call->container.pidfd < 0
                           ? "[]\n"
                           : arena_printf(call->arena, "[%d]\n", call->container.pid);
    return fd_write(STDOUT_FILENO, list, strlen(list), err);
}

static bool send_signal(struct engine_call *call, struct error *err)
{
    const char *name = call->argument ? call->argument : "TERM";
    uint64_t number = 0;

    if (!text_to_number(name, &number))
        while (++number < NSIG && !text_equal(sigabbrev_np((int)number),
                                              name + (text_starts_with(name, "SIG") ? 3 : 0)))
            ;
    if (number >= NSIG)
        return error_set(err, ERROR_USAGE, "there is no signal %s", text_printable(name).s);
    /* Engines look for these very words. With --all they only make sure that nothing is left. */
    if (call->container.pidfd < 0)
        return call->given[ALL] || error_set(err, ERROR_FAILED, "container not running");
    return pidfd_send_signal(call->container.pidfd, (int)number, NULL, 0) == 0 ||
           error_system(err, "can't signal the container");
}

static bool delete_container(struct engine_call *call, struct error *err)
{
    struct container *container = &call->container;

    if (!container_load(call->arena, container, err) &&
        !(call->given[FORCE] && err->kind == ERROR_MISSING))
        return false;
    if (!call->given[FORCE] && text_equal(container_status(call->arena, container), "running"))
        return error_set(err, ERROR_FAILED, "can't delete a running container without --force");
    if (container->pidfd >= 0 && pidfd_send_signal(container->pidfd, SIGKILL, NULL, 0) == 0 &&
        poll(&(struct pollfd){container->pidfd, POLLIN, 0}, 1, KILL_WAIT_MS) != 1)
        return error_set(err, ERROR_FAILED, "the container's process did not end");
    return container_remove(container, err);
}

static const struct {
    const char *name;
    bool (*run)(struct engine_call *call, struct error *err);
    bool needs_state;
} verbs[] = {
    {"create", create, false},    {"start", start, true},      {"state", state, true},
    {"ps", list_processes, true}, {"kill", send_signal, true}, {"delete", delete_container, false},
    {"exec", exec, true},         {"update", update, true},
};

static bool parse(int argc, char **argv, struct engine_call *call, struct error *err)
{
    opterr = 0;
    for (int found = 0; (found = getopt_long(argc, argv, "ab:f", options, NULL)) != -1;) {
        if (found == '?')
            return error_set(err, ERROR_USAGE, "the option %s is refused",
                             text_printable(argv[optind - 1]).s);
        found = found == 'b' ? BUNDLE : (found == 'f' ? FORCE : (found == 'a' ? ALL : found));
        call->given[found] = optarg ? optarg : "";
    }
    return true;
}

static bool serve(int argc, char **argv, struct engine_call *call, struct error *err)
{
    if (!parse(argc, argv, call, err))
        return false;

    char **words = argv + optind;
    if (call->given[VERSION] || call->given[HELP])
        return fputs(call->given[HELP] ? usage : "hutch-oci " HUTCH_VERSION "\n", stdout) >= 0;
    for (size_t i = 0; i < COUNT_OF(verbs) && words[0] && words[1]; i++) {
        call->argument = words[2];
        if (text_equal(words[0], verbs[i].name))
            return container_locate(call->arena, call->given[ROOT], words[1], &call->container,
                                    err) &&
                   (!verbs[i].needs_state || container_load(call->arena, &call->container, err)) &&
                   verbs[i].run(call, err);
    }
    error_set(err, ERROR_USAGE,
              "hutch-oci takes create, start, state, ps, kill, delete, exec or update, and an id");
    return error_help(err, "see `hutch-oci --help`");
}

/* Engines show their users the last error in this file. */
static void log_error(const struct engine_call *call, const struct error *err)
{
    AUTO_CLOSE int log = open(call->given[LOG], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    AUTO_BUFFER struct buffer line = {0};
    struct json_writer json = {.out = &line};
    const char *message =
        arena_printf(call->arena, "%s%s%s", err->message, err->help[0] ? "; " : "", err->help);
    char now[32] = "";
    struct error unlogged;

    strftime(now, sizeof now, "%FT%TZ", gmtime(&(time_t){time(NULL)}));
    if (text_equal(call->given[LOG_FORMAT], "json")) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "level", "error");
        json_put_text(&json, "msg", message);
        json_put_text(&json, "time", now);
        json_end_object(&json);
    } else {
        buffer_printf(&line, "%s error: ", now);
        text_append_printable(&line, message, strlen(message));
    }
    buffer_append_text(&line, "\n");
    if (!fd_write(log, line.data, line.size, &unlogged))
        error_print(&unlogged);
}

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    struct engine_call call = {.arena = &arena, .container.pidfd = -1};
    struct error err = {.message = "libsodium did not start"};
    bool succeeded = sodium_init() >= 0 && serve(argc, argv, &call, &err);

    container_close(&call.container);
    if (!succeeded)
        error_print(&err);
    if (!succeeded && call.given[LOG])
        log_error(&call, &err);
    return !succeeded;
}
