/* A call that behaves like a local program: it gets signals and the terminal, and has a time limit.
 */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/drive/client.h"
#include "launch/run/run.h"

struct driven_program {
    struct client_process client;
    struct terminal terminal;
    bool has_terminal, was_interrupted;
    int signals;
};

static void release(struct driven_program *program)
{
    client_process_end(&program->client);
    terminal_restore(&program->terminal);
    fd_close(&program->signals);
}

static void pass_on(const struct driven_program *program, enum call_frame type, const void *payload,
                    size_t size)
{
    CLEANUP(wire_free) struct wire frame = {0};

    wire_send(&frame, (enum wire_type)type, 0, payload, size, NULL);
    if (!fd_send(program->client.fd, buffer_bytes(&frame.queue), NULL, 0))
        return; /* of a flood of signals a few may be lost, as in any process */
}

static void take_signals(struct driven_program *program)
{
    struct signalfd_siginfo info;

    while (read(program->signals, &info, sizeof info) == sizeof info) {
        struct wire_terminal size = terminal_size();

        program->was_interrupted |= info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
        if (info.ssi_signo != SIGWINCH && info.ssi_signo != SIGCONT) {
            pass_on(program, CALL_SIGNAL, &info.ssi_signo, sizeof info.ssi_signo);
        } else if (program->has_terminal) {
            terminal_make_raw(&program->terminal);
            pass_on(program, CALL_RESIZE, &size, sizeof size);
        }
    }
}

/* False at the deadline. */
static bool await_end(struct driven_program *program, uint64_t deadline)
{
    for (uint64_t now = 0; (now = clock_milliseconds()) < deadline; take_signals(program)) {
        struct pollfd watches[] = {{program->client.jailed.pidfd, POLLIN, 0},
                                   {program->signals, POLLIN, 0}};

        if (poll(watches, COUNT_OF(watches), (int)SMALLER(deadline - now, INT32_MAX)) > 0 &&
            watches[0].revents)
            return true;
    }
    return false;
}

static bool read_timeout(const struct invocation *call, uint64_t *timeout_out, struct error *err)
{
    const char *text = option_value(call, "timeout");

    return !text || (units_parse_duration(text, timeout_out, err) && *timeout_out > 0) ||
           error_set(err, ERROR_USAGE, "--timeout is \"%s\", and must be a duration such as 30s",
                     text_printable(text).s);
}

/* Any signal but an interrupt would kill Python and its state, so it only ends this process. */
static int catch_signals(enum call_frame verb)
{
    static const int caught[] = {SIGINT,  SIGHUP,  SIGQUIT,  SIGTERM,
                                 SIGUSR1, SIGUSR2, SIGWINCH, SIGCONT};

    return signals_catch(caught, verb == CALL_EVAL ? 1 : COUNT_OF(caught));
}

bool drive_like_program(struct invocation *call, enum call_frame verb, struct bytes parts,
                        struct error *err)
{
    CLEANUP(release)
    struct driven_program program = {CLIENT_PROCESS_INIT, .signals = -1,
                                     .has_terminal =
                                         verb == CALL_EXEC && option_given(call, "tty")};
    const struct client_plan plan = {strings_split(call->arena, CLIENT_STREAMS, " "),
                                     .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}};
    uint64_t timeout = UNITS_MAX;
    const char *folder = NULL;

    if (!read_timeout(call, &timeout, err) ||
        !run_folder_find(call->arena, call->operands.items[0], &folder, err))
        return false;
    program.signals = catch_signals(verb);
    if (program.has_terminal)
        terminal_make_raw(&program.terminal);
    if (!drive_call(folder, verb, parts, plan, &program.client, err))
        return false;

    if (!await_end(&program, clock_milliseconds() + timeout)) {
        release(&program);
        error_set(err, ERROR_FAILED, "it was %s at its --timeout of %s",
                  verb == CALL_EVAL ? "interrupted" : "killed", units_duration(timeout).s);
        error_print(err);
        call->status = RUN_STATUS_TIME;
        return true;
    }
    call->status = client_process_wait(&program.client);

    /* A shell breaks off its loop only if the command that got the Ctrl-C died of it. */
    if (program.was_interrupted && call->status == RUN_STATUS_SIGNAL + SIGINT) {
        release(&program);
        signals_release();
        raise(SIGINT);
    }
    return true;
}
