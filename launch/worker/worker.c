/* The worker's loop: passes bytes, obeys the supervisor, and tells it what became of the guest. */
#include "launch/worker/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cursor.h"

enum { WATCH_WIRE = WIRE_STREAMS, WATCH_CONSOLE, WATCH_SUPERVISOR, WATCH_CALLS };

static void tell(struct worker_notice notice, const char *text)
{
    snprintf(notice.text, sizeof notice.text, "%.*s", (int)sizeof notice.text - 1, text);
    send(WORKER_FD_SUPERVISOR, &notice, sizeof notice, MSG_NOSIGNAL);
}

void worker_tell(enum worker_event event, const char *text)
{
    tell((struct worker_notice){.event = event}, text);
}

static void tell_of_hold(const struct session *session)
{
    struct worker_notice notice = {WORKER_HELD, .guest = session_guest_state(session)};

    if (session->guest.wire_version == 1)
        notice.losses = (session_output_was_backed_up(session) ? WORKER_MAY_LOSE_OUTPUT : 0U) |
                        (session->streams[WIRE_STDIN].total ? WORKER_MAY_LOSE_INPUT : 0U);
    tell(notice, "");
}

static void lose_guest(struct worker *worker, struct worker_notice notice, const char *text)
{
    worker->reads_wire = false;
    worker->session.is_held = true;
    tell(notice, text);
}

static void tell_once(struct worker *worker, enum worker_event event, bool has_happened)
{
    if (has_happened && !(worker->told & 1U << event))
        worker_tell(event, "");
    worker->told |= (unsigned)has_happened << event;
}

/* Once the application has ended there is nothing to save or to go back from, and no answer. */
static void hold(struct worker *worker, bool freezes)
{
    struct session *session = &worker->session;

    if (session->phase != PHASE_RUNNING || !worker->reads_wire)
        return;
    /* The guest that a rollback ends may just have read the offer. */
    session->reads_input |= !freezes && worker->stdio.source.offer.size > 0;
    worker->awaits_freeze = worker->is_frozen = freezes;
    if (freezes) {
        session_freeze(session);
    } else {
        session->is_held = true;
        worker->reads_wire = false;
        worker->is_paused = true;
        tell_of_hold(session);
    }
}

static void serve_wire(struct worker *worker)
{
    struct session *session = &worker->session;
    enum phase before = session->phase;
    struct error err;

    wire_receive(&session->wire);
    bool is_sound =
        session_advance(session, &err) &&
        (!worker->setup.has_executor || router_hear_guest(&worker->router, session, &err));
    tell_once(worker, WORKER_PASSED_OUTPUT_LIMIT, session->has_passed_output_limit);
    tell_once(worker, WORKER_APPLICATION_IS_OVER,
              session->phase == PHASE_OVER || session->phase == PHASE_RETURNING);
    if (!is_sound) {
        lose_guest(worker,
                   (struct worker_notice){session->exceeded ? WORKER_EXCEEDED : WORKER_BROKEN,
                                          .limit = session->exceeded,
                                          .grant = (uint32_t)worker->outputs.current.grant},
                   err.message);
    } else if (session->phase == PHASE_ENDED) {
        lose_guest(worker, (struct worker_notice){WORKER_EXITED, .exit = session->exit},
                   session->reason);
    } else if (session->wire.is_closed) {
        lose_guest(worker, (struct worker_notice){.event = WORKER_BROKEN},
                   session->phase == PHASE_BOOTING ? "the guest stopped while it booted"
                                                   : "the guest stopped without a word");
    } else if (session->phase == PHASE_READY && before == PHASE_BOOTING) {
        tell((struct worker_notice){WORKER_READY, .guest = session->guest}, "");
    } else if (worker->awaits_pause && worker->router.pauses == 0) {
        worker->awaits_pause = false;
        hold(worker, true);
    } else if (worker->awaits_freeze && session->freezes == 0) {
        worker->awaits_freeze = false;
        tell_of_hold(session);
    }
}

static void take_guest(struct worker *worker, const struct worker_instruction *instruction,
                       const int *fds)
{
    struct session *session = &worker->session;

    fd_close(&session->wire.fd);
    wire_free(&session->wire);
    console_close(&worker->console);
    session->wire = (struct wire){.fd = fds[0]};
    worker->console.fd = fds[1];

    changes_close(&session->changes, false);
    session->guest = instruction->guest;
    session->freezes = 0;
    session->is_held = instruction->verb == WORKER_TAKE_FROZEN;
    session->phase = session->is_held                         ? PHASE_RUNNING
                     : instruction->verb == WORKER_TAKE_READY ? PHASE_READY
                                                              : PHASE_BOOTING;
    if (worker->setup.has_executor && session->is_held)
        router_forget(&worker->router);
    worker->reads_wire = true;
    worker->is_paused = false;
}

static void start_application(struct worker *worker, const struct worker_instruction *instruction)
{
    struct cursor frames = cursor_over(worker->frames);
    struct bytes preloaded = cursor_take(&frames, instruction->number);
    bool is_preload = instruction->verb == WORKER_PRELOAD;
    struct wire_start start = {.scratch = worker->setup.scratch, .layout = worker->stdio.layout};

    if (worker->setup.wire_features & ~worker->session.guest.wire_features) {
        lose_guest(worker, (struct worker_notice){.event = WORKER_BROKEN},
                   "the image's init knows no workspaces or writable folders");
        return;
    }
    if (start.layout == WIRE_LAYOUT_TERMINAL)
        start.terminal = instruction->terminal;
    session_start(&worker->session, is_preload ? WIRE_PRELOAD : WIRE_START,
                  is_preload ? preloaded : frames.rest, start, worker->workdir);
}

static void reset(struct worker *worker, enum wire_reset_kind kind, enum call_resumption how)
{
    worker->awaits_pause = worker->awaits_freeze = worker->is_frozen = false;
    router_resume(&worker->router, how);
    if (worker->session.is_held && worker->reads_wire)
        session_reset(&worker->session, kind);
}

static void obey(struct worker *worker, const struct worker_instruction *instruction,
                 const int *fds)
{
    struct session *session = &worker->session;

    switch (instruction->verb) {
    case WORKER_AWAIT_BOOT:
    case WORKER_TAKE_READY:
    case WORKER_TAKE_FROZEN:
        take_guest(worker, instruction, fds);
        break;
    case WORKER_PRELOAD:
    case WORKER_START:
        start_application(worker, instruction);
        break;
    case WORKER_FREEZE:
        worker->awaits_pause = worker->setup.has_executor;
        if (worker->awaits_pause)
            router_pause(&worker->router);
        else
            hold(worker, true);
        break;
    case WORKER_HOLD:
        hold(worker, false);
        break;
    case WORKER_CALL:
        router_add(&worker->router, fds[0]);
        break;
    case WORKER_CUT:
        router_cut(&worker->router, (enum worker_cut)instruction->number);
        break;
    case WORKER_RESET:
        reset(worker, (enum wire_reset_kind)instruction->number,
              instruction->number == WIRE_RESET_GOES_ON ? CALL_GOES_ON : CALL_WAS_RESTORED);
        break;
    case WORKER_RESET_FORK:
        reset(worker, WIRE_RESET_ROLLED_BACK, CALL_WAS_FORKED);
        break;
    case WORKER_RELEASE:
        worker->reads_wire |= worker->is_paused;
        session->is_held &= !worker->is_paused;
        worker->is_paused = false;
        break;
    case WORKER_SIGNAL:
        wire_send(&session->deferred, WIRE_SIGNAL, (unsigned)instruction->number,
                  &(uint8_t){instruction->is_for_group}, 1, NULL);
        break;
    case WORKER_KILL:
        wire_send(&session->deferred, WIRE_SIGNAL, SIGKILL, &(uint8_t){0}, 1, NULL);
        session_hurry(session);
        break;
    case WORKER_RESIZE:
        wire_send(&session->deferred, WIRE_RESIZE, 0, &instruction->terminal,
                  sizeof instruction->terminal, NULL);
        break;
    case WORKER_PERMIT:
        worker->outputs.active = instruction->number;
        break;
    case WORKER_DRAIN:
    case WORKER_FINISH:
        /* The checkpoint that ends the run holds the offer. */
        session->reads_input |= worker->is_frozen;
        worker->reads_wire = false;
        session->is_held = true;
        worker->state = instruction->verb == WORKER_DRAIN ? WORKER_DRAINS : WORKER_IS_DONE;
        changes_close(&session->changes, false);
        outputs_finish(&worker->outputs);
        break;
    case WORKER_REPORT:
        session_ask_for_changes(session, fds[0]);
        break;
    }
}

/* Takes all that wait, so that a revocation comes before the next frame. */
static void serve_supervisor(struct worker *worker)
{
    while (worker->state != WORKER_IS_DONE) {
        struct worker_instruction instruction;
        int fds[FDS_PER_MESSAGE_MAX];
        ssize_t size = fd_receive(WORKER_FD_SUPERVISOR, &instruction, sizeof instruction, fds);

        if (size < 0 && errno == EAGAIN)
            return;
        if (size != sizeof instruction)
            instruction = (struct worker_instruction){.verb = WORKER_FINISH};
        obey(worker, &instruction, fds);
    }
}

static bool take_turn(struct worker *worker, struct error *err)
{
    struct session *session = &worker->session;
    struct wire *wire = &session->wire;

    session_settle(session);
    wire_flush(wire);

    struct pollfd watches[WATCH_CALLS + CALLS_OPEN_MAX];
    size_t calls = router_watch(&worker->router, session, watches + WATCH_CALLS);
    watches[WATCH_WIRE] = (struct pollfd){worker->reads_wire ? wire->fd : -1,
                                          wire->queue.size ? POLLIN | POLLOUT : POLLIN, 0};
    watches[WATCH_CONSOLE] = (struct pollfd){worker->console.fd, POLLIN, 0};
    watches[WATCH_SUPERVISOR] = (struct pollfd){WORKER_FD_SUPERVISOR, POLLIN, 0};
    stdio_watch(&worker->stdio, session, watches);
    if (worker->state == WORKER_DRAINS && watches[WIRE_STDOUT].fd < 0 &&
        watches[WIRE_STDERR].fd < 0) {
        worker->state = WORKER_IS_DONE;
        return true;
    }
    if (poll(watches, WATCH_CALLS + calls,
             worker->stdio.is_in_background ? STDIO_BACKGROUND_MS : -1) < 0)
        return errno == EINTR || error_system(err, "can't wait for the guest");

    if (watches[WATCH_SUPERVISOR].revents)
        serve_supervisor(worker);
    if (watches[WATCH_CONSOLE].revents)
        console_read(&worker->console);
    if (worker->reads_wire && watches[WATCH_WIRE].revents & ~POLLOUT)
        serve_wire(worker);
    router_hear_clients(&worker->router, watches + WATCH_CALLS, calls);
    if (!stdio_serve(&worker->stdio, session, watches, err))
        worker_tell(WORKER_FAILED, err->message);
    tell_once(worker, WORKER_STDOUT_CLOSED, session->streams[WIRE_STDOUT].has_no_reader);
    return true;
}

static void add_hints(const struct worker *worker, struct worker_summary *summary)
{
    AUTO_BUFFER struct buffer hints = {0};
    enum wire_stream errors = worker->stdio.layout == WIRE_LAYOUT_PIPES ? WIRE_STDERR : WIRE_STDOUT;

    missing_explain(buffer_bytes(&worker->console.tail),
                    &worker->session.streams[errors].last_words, &hints);
    snprintf(summary->hints, sizeof summary->hints, "%s", buffer_text(&hints));
}

static void send_summary(struct worker *worker)
{
    struct worker_summary summary = {WORKER_SUMMARY, .outputs = worker->outputs.totals};

    for (size_t i = 0; i < WIRE_STREAMS; i++) {
        const struct session_stream *stream = &worker->session.streams[i];

        summary.stream_bytes[i] = stream->total - stream->dropped;
        summary.undelivered_bytes += stream->waiting.size;
    }
    summary.stream_bytes[WIRE_STDIN] -= worker->stdio.source.offer.size;
    summary.undelivered_bytes += worker->stdio.shown.size;
    stdio_finish(&worker->stdio);
    console_read(&worker->console);
    console_summarize(buffer_bytes(&worker->console.tail), &summary);
    add_hints(worker, &summary);
    summary.lacked_memory = worker->console.has_shown_lack_of_memory;
    send(WORKER_FD_SUPERVISOR, &summary, sizeof summary, MSG_NOSIGNAL);
}

void worker_serve(struct worker *worker)
{
    struct error err;

    while (worker->state != WORKER_IS_DONE)
        if (!take_turn(worker, &err))
            lose_guest(worker, (struct worker_notice){.event = WORKER_FAILED}, err.message);
    router_free(&worker->router);
    send_summary(worker);
}
