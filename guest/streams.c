/* Copies the application's three streams and passes on signals, until it has ended. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "guest/init.h"

/* What a person types to end a terminal's input. The first may only end an unfinished line. */
#define END_OF_INPUT "\004\004"

static struct application application;
static uint32_t credit[WIRE_STREAMS] = {0, WIRE_WINDOW, WIRE_WINDOW};

/* Stdin on its way to the application. The counts only grow; the ring holds their difference. */
static struct {
    char ring[WIRE_WINDOW];
    uint64_t received, written, credited;
    bool has_ended;
} input;

/* Reaches stdin's pipe after init has closed its end, without keeping it open. */
static int input_handle = -1;

/* What stdin's pipe would hold if the application had not read; -1 once the host knows that it has.
 */
static int offered = -1;

static int reopen(int fd, int flags)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags | O_CLOEXEC);
}

static void close_stream(unsigned stream)
{
    close(application.fds[stream]);
    application.fds[stream] = -1;
}

/* Until then the host only peeks at its stdin. Any read of the pipe sends init SIGIO. */
static void await_reading(void)
{
    int fd = application.fds[WIRE_STDIN];

    offered = -1;
    if (fd >= 0 && !application.has_terminal && ioctl(fd, FIONREAD, &offered) == 0)
        need(fcntl(fd, F_SETOWN, getpid()) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC) == 0,
             "watch the application's stdin");
}

static void report_reading(void)
{
    int fd = application.fds[WIRE_STDIN];
    int unread = 0;

    if (offered < 0 || ioctl(fd, FIONREAD, &unread) < 0 || unread >= offered)
        return;
    offered = -1;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    port_send(WIRE_READ, WIRE_STDIN, NULL, 0, NULL);
}

static void receive_input(size_t size)
{
    while (size > 0) {
        size_t at = input.received % WIRE_WINDOW;
        size_t count = SMALLER(size, WIRE_WINDOW - at);
        port_read(input.ring + at, count);
        input.received += count;
        size -= count;
    }
}

static bool has_input(void)
{
    return application.fds[WIRE_STDIN] >= 0 && (input.written < input.received || input.has_ended);
}

static void end_input(void)
{
    bool line_is_open = input.written && input.ring[(input.written - 1) % WIRE_WINDOW] != '\n';

    if (application.has_terminal &&
        write(application.fds[WIRE_STDIN], END_OF_INPUT, line_is_open ? 2 : 1) < 0 &&
        errno == EAGAIN)
        return;
    if (!application.has_terminal && input.written)
        input_handle = reopen(application.fds[WIRE_STDIN], O_PATH);
    close_stream(WIRE_STDIN);
}

static void deliver_input(void)
{
    size_t at = input.written % WIRE_WINDOW;
    size_t size = SMALLER(input.received - input.written, WIRE_WINDOW - at);

    if (size == 0) {
        end_input();
        return;
    }
    ssize_t count = write(application.fds[WIRE_STDIN], input.ring + at, size);
    if (count > 0) {
        input.written += (uint64_t)count;
        offered += offered >= 0 ? (int)count : 0;
    } else if (errno != EAGAIN && errno != ENOMEM) {
        report_reading();
        close_stream(WIRE_STDIN);
        port_send(WIRE_CLOSE, WIRE_STDIN, NULL, 0, NULL);
    }
    uint32_t passed = (uint32_t)(input.written - input.credited);
    if (passed >= WIRE_CREDIT_STEP) {
        port_send(WIRE_CREDIT, WIRE_STDIN, &passed, sizeof passed, NULL);
        input.credited = input.written;
    }
}

static void forward_output(unsigned stream)
{
    ssize_t count = port_forward(WIRE_DATA, stream, application.fds[stream], credit[stream]);

    if (count > 0) {
        credit[stream] -= (uint32_t)count;
    } else if (count == 0 || errno != EAGAIN) {
        close_stream(stream);
        port_send(WIRE_END, stream, NULL, 0, NULL);
    }
}

/* What the application had not read at the checkpoint, it may have read since: it is dropped. */
static void forget_input(void)
{
    int ours = application.fds[WIRE_STDIN];
    int theirs = application.has_terminal
                     ? ioctl(application.fds[WIRE_STDOUT], TIOCGPTPEER, O_RDWR | O_NOCTTY)
                     : reopen(ours >= 0 ? ours : input_handle, O_RDONLY | O_NONBLOCK);

    if (application.has_terminal)
        tcflush(theirs, TCIFLUSH);
    else
        while (read(theirs, input.ring, sizeof input.ring) > 0)
            continue;
    close(theirs);
    input.received = input.written = input.credited = 0;
}

/* So that a rollback doesn't send the same output again. */
static void flush_output(unsigned stream)
{
    struct pollfd watch = {application.fds[stream], POLLIN, 0};

    while (application.fds[stream] >= 0 && credit[stream] && poll(&watch, 1, 0) > 0)
        forward_output(stream);
}

/* No process runs from here until the clock, the entropy and the streams are right again. */
static void freeze(void)
{
    struct wire_header header;
    struct wire_reset reset;

    folders_discard();
    hold_begin();
    flush_output(WIRE_STDOUT);
    flush_output(WIRE_STDERR);
    /* A restored guest is asked once more, so that the host knows when it runs. */
    do {
        port_send(WIRE_FROZEN, 0, NULL, 0, NULL);
        /* Were init to sleep here, its processor would be the application's. */
        while (poll(&(struct pollfd){port, POLLIN, 0}, 1, 0) <= 0)
            continue;
        port_read(&header, sizeof header);
    } while (header.type == WIRE_FREEZE);
    port_read(&reset, sizeof reset);
    system_refresh(&reset.fresh);
    if (header.subject == WIRE_RESET_ROLLED_BACK)
        forget_input();
    if (header.subject != WIRE_RESET_GOES_ON) {
        credit[WIRE_STDOUT] = reset.credit[WIRE_STDOUT];
        credit[WIRE_STDERR] = reset.credit[WIRE_STDERR];
        input.has_ended = false;
        await_reading();
        relay_reset();
    }
    hold_end();
}

static void receive_frame(void)
{
    struct wire_header header;
    union {
        uint32_t credit;
        uint8_t is_for_group;
        struct wire_terminal terminal;
    } payload = {0};

    port_read(&header, sizeof header);
    if (header.type != WIRE_DATA)
        port_read(&payload, SMALLER(header.length, sizeof payload));
    switch (header.type) {
    case WIRE_DATA:
        receive_input(header.length);
        break;
    case WIRE_END:
        input.has_ended = true;
        break;
    case WIRE_CREDIT:
        credit[header.subject] += payload.credit;
        break;
    case WIRE_CLOSE:
        close_stream(header.subject);
        break;
    case WIRE_SIGNAL:
        kill(payload.is_for_group ? -application.pid : application.pid, header.subject);
        break;
    case WIRE_RESIZE:
        application_resize(application.fds[WIRE_STDOUT], &payload.terminal);
        break;
    case WIRE_FREEZE:
        freeze();
        break;
    case WIRE_REPORT:
        layers_report();
        break;
    default:
        errno = EPROTO;
        fail("take frame type %u", header.type);
    }
}

/* Orphans are init's to collect too. */
static void take_signals(int signals, int *status_out)
{
    struct signalfd_siginfo ignored;
    int status = 0;

    while (read(signals, &ignored, sizeof ignored) > 0)
        continue;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != application.pid)
            continue;
        *status_out = status;
        application.pid = 0;
        application_end();
        reserve_release();
    }
    report_reading();
}

/* The last of the application's processes may still be dying, and hold a stream open. */
static void send_remains(unsigned stream)
{
    credit[stream] += WIRE_LAST_CREDIT;
    while (application.fds[stream] >= 0 && credit[stream])
        if (poll(&(struct pollfd){application.fds[stream], POLLIN, 0}, 1, -1) > 0)
            forward_output(stream);
}

int streams_serve(const struct application *started)
{
    enum { PORT = WIRE_STREAMS, SIGNALS, WATCHES };
    const int *fds = application.fds;
    int status = 0;
    sigset_t set;

    /* PID 1 gets no signal that it has not asked for, so a broken pipe is only an error. */
    application = *started;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGIO);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    need(signals >= 0, "watch the application");
    await_reading();
    take_signals(signals, &status);

    while (application.pid > 0) {
        struct pollfd watches[WATCHES] = {
            [WIRE_STDIN] = {has_input() ? fds[WIRE_STDIN] : -1, POLLOUT, 0},
            [WIRE_STDOUT] = {credit[WIRE_STDOUT] ? fds[WIRE_STDOUT] : -1, POLLIN, 0},
            [WIRE_STDERR] = {credit[WIRE_STDERR] ? fds[WIRE_STDERR] : -1, POLLIN, 0},
            [PORT] = {port, POLLIN, 0},
            [SIGNALS] = {signals, POLLIN, 0},
        };
        if (poll(watches, WATCHES, -1) < 0)
            continue;
        if (watches[WIRE_STDIN].revents)
            deliver_input();
        for (unsigned stream = WIRE_STDOUT; stream < WIRE_STREAMS; stream++)
            if (watches[stream].revents)
                forward_output(stream);
        if (watches[PORT].revents)
            receive_frame();
        if (watches[SIGNALS].revents)
            take_signals(signals, &status);
    }
    port_send(WIRE_OVER, 0, NULL, 0, NULL);
    send_remains(WIRE_STDOUT);
    send_remains(WIRE_STDERR);
    return status;
}
