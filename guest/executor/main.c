/* The executor's loop: takes calls, and copies bytes between them and their processes. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/executor/executor.h"

/* Each call has a watch for each of its sources, and then one for its input. */
enum { WATCH_HOST, WATCH_SIGNALS, WATCH_CALLS, WATCHES_OF_CALL = SOURCES + 1 };

/* Calls past this many wait. Most are finished ones, whose pipes a server has kept. */
#define WATCHED_CALLS_MAX 4096

/* While it stops, it looks this often whether any other process is left. */
#define STOPPING_MS 10

static bool is_stopping;

/* A checkpoint is made during this wait. */
static void pause_for_host(void)
{
    struct wire_header header;
    char *payload = NULL;

    channel_send(CALL_PAUSED, 0, NULL, 0);
    channel_flush();
    while (!channel_next(&header, &payload))
        if (!channel_receive())
            exit(0);
    for (struct call *call = calls; call && header.subject != CALL_GOES_ON; call = call->next)
        call_abandon(call);
    if (header.subject == CALL_WAS_FORKED)
        python_reseed();
}

static void hear_host(void)
{
    struct wire_header header;
    char *payload = NULL;

    if (!channel_receive())
        exit(0);
    while (channel_next(&header, &payload)) {
        if (header.type == CALL_PAUSE)
            pause_for_host();
        else if (!call_frame_is_request(header.type))
            call_hear(&header, payload);
        else if (!is_stopping)
            call_begin(&header, payload);
    }
}

static void reap(void)
{
    int status = 0;

    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == interpreter.pid) {
            interpreter.pid = 0;
            interpreter.status = status;
            python_notice_end();
        }
        for (struct call *call = calls; call; call = call->next) {
            if (call->own.pid != pid)
                continue;
            call->own.pid = 0;
            call_end(call, WIFEXITED(status) ? (uint32_t)WEXITSTATUS(status)
                                             : 128 + (uint32_t)WTERMSIG(status));
        }
    }
}

/* Every process gets the chance to save its work. The host says why each call has ended. */
static void stop(void)
{
    is_stopping = true;
    for (struct call *call = calls; call; call = call->next) {
        call->is_silent = true;
        if (call->own.has_terminal)
            process_signal(&call->own, SIGHUP); /* a shell there ignores the other */
    }
    kill(-1, SIGTERM);
}

/* Init's children are out of its sight, and kill() does not tell whether it has found any. */
static bool others_are_left(void)
{
    DIR *all = opendir("/proc");
    bool is_found = false;

    for (const struct dirent *entry = NULL; all && !is_found && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        is_found = pid > 1 && pid != getpid() && kill(pid, 0) == 0;
    }
    if (all)
        closedir(all);
    return is_found;
}

/* Only init's signals count, so that a careless `pkill` does not end the run. */
static void take_signals(int signals)
{
    struct signalfd_siginfo info;

    while (read(signals, &info, sizeof info) > 0) {
        int number = (int)info.ssi_signo;

        if (info.ssi_pid == 1 && info.ssi_code == SI_USER &&
            (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT))
            stop();
    }
    for (struct call *call = calls; call; call = call->next)
        call_notice_reading(call);
    reap();
}

static size_t watch_calls(struct pollfd *watches)
{
    size_t count = 0;

    for (struct call *call = calls; call && count < WATCHED_CALLS_MAX; call = call->next) {
        struct pollfd *own = watches + count++ * WATCHES_OF_CALL;
        bool listens = call->process && call_has_room(call);

        for (size_t i = 0; i < SOURCES; i++)
            own[i] = (struct pollfd){listens ? call->process->sources[i] : -1, POLLIN, 0};
        own[SOURCES] = (struct pollfd){
            call->process && call_has_input(call) ? call->process->input : -1, POLLOUT, 0};
    }
    return count;
}

static void serve_calls(const struct pollfd *watches, size_t count)
{
    for (struct call *call = calls; count-- > 0; call = call->next, watches += WATCHES_OF_CALL) {
        if (watches[SOURCES].revents && call_has_input(call))
            call_deliver(call);
        for (enum call_source source = SOURCE_STDOUT; source <= SOURCE_STDERR; source++)
            if (watches[source].revents && call_has_room(call))
                call_collect(call, source);
        if (watches[SOURCE_RESULTS].revents)
            python_take_results(call);
    }
}

int main(int argc, char **argv)
{
    static struct pollfd watches[WATCH_CALLS + WATCHED_CALLS_MAX * WATCHES_OF_CALL];
    const bool preloads = fcntl(PRELOAD_FD_TO_INIT, F_GETFD) >= 0;
    sigset_t all;

    /* So no command can write into its stdout by accident, as through /proc. */
    prctl(PR_SET_DUMPABLE, 0);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    watches[WATCH_HOST] = (struct pollfd){STDIN_FILENO, POLLIN, 0};
    watches[WATCH_SIGNALS] =
        (struct pollfd){signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN, 0};
    if (watches[WATCH_SIGNALS].fd < 0) {
        perror("executor: can't watch its children");
        return 1;
    }
    if (argc > 1 && strcmp(argv[1], CALLS_WITH_PYTHON) == 0)
        python_enable(argv + 1, preloads);

    while (!is_stopping || others_are_left()) {
        calls_settle();
        int patience = is_stopping ? STOPPING_MS : python_settle();
        size_t count = watch_calls(watches + WATCH_CALLS);

        channel_flush();
        if (poll(watches, WATCH_CALLS + count * WATCHES_OF_CALL, patience) <= 0)
            continue;
        serve_calls(watches + WATCH_CALLS, count);
        if (watches[WATCH_SIGNALS].revents)
            take_signals(watches[WATCH_SIGNALS].fd);
        if (watches[WATCH_HOST].revents)
            hear_host();
    }
    return 0;
}
