/* The conversation with a guest, who is taken to be hostile. */
#include "launch/worker/session.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/cursor.h"

/* A guest that has left this much unread never will: the largest start and a full window fit. */
#define QUEUE_MAX (16 * MIB)

/* Large enough to be cheap, and small enough that the guest works while the next one is read. */
#define INPUT_FRAME_MAX (WIRE_PAYLOAD_MAX - sizeof(struct wire_header))

#define BIT(number) (1U << (number))
#define FROM_GUEST (BIT(WIRE_STDOUT) | BIT(WIRE_STDERR))
#define STREAMING (BIT(PHASE_RUNNING) | BIT(PHASE_OVER))
#define AFTER_START (STREAMING | BIT(PHASE_RETURNING))

#define broken(...) error_set(err, ERROR_INVALID, __VA_ARGS__)

static uint64_t uncredited(const struct session_stream *stream)
{
    return stream->total - stream->credited;
}

static bool on_ready(struct session *session, const struct frame *frame, struct error *err)
{
    struct cursor cursor = cursor_over(frame->payload);

    if (frame->subject < 1 || frame->subject > WIRE_VERSION)
        return broken("version %u of the wire, where this launcher has versions 1 to %u",
                      frame->subject, WIRE_VERSION);
    session->guest =
        (struct guest_state){frame->subject, (uint32_t)cursor_little_endian(&cursor, 4), 0};
    session->phase = PHASE_READY;
    return true;
}

static uint64_t kept(const struct session_stream *stream)
{
    return stream->total - stream->dropped;
}

static size_t take_room(_Atomic uint64_t *room, size_t wanted)
{
    uint64_t left = *room;

    while (!atomic_compare_exchange_weak(room, &left, left - SMALLER(left, wanted)))
        continue;
    return SMALLER(left, wanted);
}

/* What comes past the limit is dropped, so that the guest can go on to save its work. */
static bool on_data(struct session *session, const struct frame *frame, struct error *err)
{
    struct session_stream *stream = &session->streams[frame->subject];
    uint64_t room = session->output_limit - kept(&session->streams[WIRE_STDOUT]) -
                    kept(&session->streams[WIRE_STDERR]);
    uint64_t window = WIRE_WINDOW + (session->phase == PHASE_OVER ? WIRE_LAST_CREDIT : 0);

    if (stream->has_ended)
        return broken("data after the end of a stream");
    if (uncredited(stream) + frame->payload.size > window)
        return broken("more data than it had credit for");

    size_t size = take_room(session->shared_room, SMALLER(frame->payload.size, room));
    buffer_append(&stream->waiting, frame->payload.data, size);
    last_words_add(&stream->last_words, frame->payload);
    stream->total += frame->payload.size;
    stream->dropped += frame->payload.size - size;
    session->has_passed_output_limit |= size < frame->payload.size;
    return true;
}

static bool on_over(struct session *session, const struct frame *frame, struct error *err)
{
    (void)frame;
    session->phase = PHASE_OVER;
    if (session->changes.room)
        changes_open(&session->changes, session->changes.last_fd);
    return session->guest.wire_version > 1 || broken("a frame that version 1 does not have");
}

static bool on_read(struct session *session, const struct frame *frame, struct error *err)
{
    (void)frame;
    session->reads_input = true;
    return session->guest.wire_version > 1 || broken("a frame that version 1 does not have");
}

static bool on_end(struct session *session, const struct frame *frame, struct error *err)
{
    (void)err;
    session->streams[frame->subject].has_ended = true;
    return true;
}

static bool on_credit(struct session *session, const struct frame *frame, struct error *err)
{
    struct session_stream *stream = &session->streams[frame->subject];
    struct cursor cursor = cursor_over(frame->payload);
    uint64_t credit = cursor_little_endian(&cursor, 4);

    if (credit == 0 || credit > uncredited(stream))
        return broken("credit for data that it was not sent");
    stream->credited += credit;
    return true;
}

static bool is_for_workspace(const struct session *session, const struct frame *frame)
{
    return session->changes.room && frame->subject == session->changes.grant;
}

static bool on_entry(struct session *session, const struct frame *frame, struct error *err)
{
    struct cursor cursor = cursor_over(frame->payload);
    struct wire_entry entry = output_read_entry(&cursor);

    if (is_for_workspace(session, frame)) {
        session->phase = session->phase == PHASE_RUNNING ? PHASE_RUNNING : PHASE_RETURNING;
        return changes_begin(&session->changes, &entry, cursor.rest, err);
    }
    if (session->guest.wire_version == 1 && (entry.kind >= WIRE_ENTRY_LINK || entry.mode))
        return broken("an output entry that is malformed in version 1");
    session->phase = PHASE_RETURNING;
    session->outputs->has_old_init = session->guest.wire_version == 1;
    if (outputs_begin(session->outputs, frame->subject, &entry, cursor.rest, err))
        return true;
    session->exceeded = session->outputs->exceeded;
    return false;
}

static bool on_content(struct session *session, const struct frame *frame, struct error *err)
{
    if (is_for_workspace(session, frame))
        return changes_continue(&session->changes, frame->payload, err);
    if (session->phase != PHASE_RETURNING)
        return broken("a frame of type %u out of order", frame->type);
    return outputs_continue(session->outputs, frame->payload, err);
}

static bool on_reported(struct session *session, const struct frame *frame, struct error *err)
{
    if (!is_for_workspace(session, frame) || !session->changes.is_open)
        return broken("the end of a report that was not asked for");
    changes_close(&session->changes, true);
    return true;
}

static bool on_exit_frame(struct session *session, const struct frame *frame, struct error *err)
{
    struct cursor cursor = cursor_over(frame->payload);
    struct wire_exit *exit = &session->exit;

    exit->kind = (uint32_t)cursor_little_endian(&cursor, 4);
    exit->code = (uint32_t)cursor_little_endian(&cursor, 4);
    exit->memory_peak = cursor_little_endian(&cursor, 8);
    exit->scratch_used = cursor_little_endian(&cursor, 8);
    memcpy(session->reason, cursor.rest.data,
           SMALLER(cursor.rest.size, sizeof session->reason - 1));

    if (!wire_exit_is_possible(exit))
        return broken("an ending that no program can have");
    if (exit->kind != WIRE_EXIT_FAILED &&
        (session->phase < PHASE_RUNNING || session->outputs->remaining > 0))
        return broken("its ending too early");
    session->phase = PHASE_ENDED;
    return true;
}

static bool on_frozen(struct session *session, const struct frame *frame, struct error *err)
{
    (void)frame;
    return session->freezes-- > 0 || broken("an answer to a freeze that it was not sent");
}

/* All that a guest may send. */
static const struct frame_rule {
    bool (*handle)(struct session *session, const struct frame *frame, struct error *err);
    unsigned phases;
    unsigned streams; /* what the subject may be; 0 leaves that to the handler */
    size_t size_min, size_max;
} rules[] = {
    [WIRE_READY] = {on_ready, BIT(PHASE_BOOTING), 0, 0, sizeof(uint32_t)},
    [WIRE_DATA] = {on_data, STREAMING, FROM_GUEST, 1, WIRE_PAYLOAD_MAX},
    [WIRE_END] = {on_end, STREAMING, FROM_GUEST, 0, 0},
    [WIRE_CREDIT] = {on_credit, BIT(PHASE_RUNNING), BIT(WIRE_STDIN), 4, 4},
    [WIRE_CLOSE] = {on_end, BIT(PHASE_RUNNING), BIT(WIRE_STDIN), 0, 0},
    [WIRE_ENTRY] = {on_entry, AFTER_START, 0, sizeof(struct wire_entry), WIRE_PAYLOAD_MAX},
    [WIRE_CONTENT] = {on_content, AFTER_START, 0, 1, WIRE_PAYLOAD_MAX},
    [WIRE_EXIT] = {on_exit_frame, BIT(PHASE_BOOTING) | AFTER_START, 0, sizeof(struct wire_exit),
                   WIRE_PAYLOAD_MAX},
    [WIRE_FROZEN] = {on_frozen, BIT(PHASE_RUNNING), 0, 0, 0},
    [WIRE_OVER] = {on_over, BIT(PHASE_RUNNING), 0, 0, 0},
    [WIRE_READ] = {on_read, BIT(PHASE_RUNNING), BIT(WIRE_STDIN), 0, 0},
    [WIRE_REPORTED] = {on_reported, AFTER_START, 0, 0, 0},
};

static bool accept_frame(struct session *session, const struct frame *frame, struct error *err)
{
    if (frame->type >= COUNT_OF(rules) || !rules[frame->type].handle)
        return broken("a frame of type %u, which guests don't have", frame->type);

    const struct frame_rule *rule = &rules[frame->type];
    if (!(rule->phases & BIT(session->phase)))
        return broken("a frame of type %u out of order", frame->type);
    if (frame->payload.size < rule->size_min || frame->payload.size > rule->size_max)
        return broken("a frame of type %u with %zu bytes", frame->type, frame->payload.size);
    if (rule->streams && (frame->subject >= WIRE_STREAMS || !(rule->streams & BIT(frame->subject))))
        return broken("a frame of type %u for stream %u", frame->type, frame->subject);
    return rule->handle(session, frame, err);
}

bool session_advance(struct session *session, struct error *err)
{
    struct frame frame;

    if (session->wire.queue.size > QUEUE_MAX)
        return broken("the guest does not read what it is sent");
    for (bool found = true; found && session->phase != PHASE_ENDED;)
        if (!wire_next(&session->wire, &frame, &found, err) ||
            (found && !accept_frame(session, &frame, err)))
            return session->exceeded ? false : error_wrap(err, "the guest broke the wire's rules");
    return true;
}

static void refresh(struct wire_fresh *fresh)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    fresh->nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    arc4random_buf(fresh->entropy, sizeof fresh->entropy);
}

void session_start(struct session *session, enum wire_type type, struct bytes frames,
                   struct wire_start start, const char *workdir)
{
    refresh(&start.fresh);
    buffer_append(&session->wire.queue, frames.data, frames.size);
    wire_send(&session->wire, type, 0, &start, sizeof start, workdir);
    session->phase = type == WIRE_START ? PHASE_RUNNING : PHASE_BOOTING;
}

/* After the application there is only the last report, so the answer is then an empty one. */
void session_ask_for_changes(struct session *session, int fd)
{
    struct change_writer *changes = &session->changes;

    if (session->phase != PHASE_RUNNING) {
        fd_close(&fd);
        changes->tell(&(struct change_notice){.event = WORKER_REPORTED});
        return;
    }
    changes_open(changes, fd);
    wire_send(&session->deferred, WIRE_REPORT, (unsigned)changes->grant, NULL, 0, NULL);
}

void session_freeze(struct session *session)
{
    session->freezes++;
    session->is_held = true;
    for (size_t i = 0; i < WIRE_STREAMS; i++)
        session->streams[i].total_at_freeze = session->streams[i].total;
    wire_send(&session->wire, WIRE_FREEZE, 0, NULL, 0, NULL);
}

struct guest_state session_guest_state(const struct session *session)
{
    struct guest_state state = session->guest;

    state.uncredited_input = (uint32_t)uncredited(&session->streams[WIRE_STDIN]);
    return state;
}

bool session_output_was_backed_up(const struct session *session)
{
    for (size_t i = WIRE_STDOUT; i < WIRE_STREAMS; i++) {
        const struct session_stream *stream = &session->streams[i];
        if (uncredited(stream) == WIRE_WINDOW ||
            stream->total - stream->total_at_freeze >= WIRE_CREDIT_STEP)
            return true;
    }
    return false;
}

void session_reset(struct session *session, enum wire_reset_kind kind)
{
    struct session_stream *streams = session->streams;
    struct wire_reset reset = {0};

    /* Version 1 drops unread input after every restore. */
    if (kind == WIRE_RESET_RESUMED && session->guest.wire_version == 1)
        kind = WIRE_RESET_ROLLED_BACK;
    refresh(&reset.fresh);
    for (size_t i = 0; kind != WIRE_RESET_GOES_ON && i < WIRE_STREAMS; i++) {
        streams[i].credited = streams[i].total - streams[i].waiting.size;
        streams[i].has_ended = streams[i].was_told_of_close = false;
        reset.credit[i] = WIRE_WINDOW - (uint32_t)streams[i].waiting.size;
    }
    /* The guest will give credit for input that another run sent. Only differences count. */
    if (kind == WIRE_RESET_RESUMED)
        streams[WIRE_STDIN].credited -= session->guest.uncredited_input;
    wire_send(&session->wire, WIRE_RESET, kind, &reset, sizeof reset, NULL);
    session->is_held = false;
}

static void settle_output(struct session *session, enum wire_stream which)
{
    struct session_stream *stream = &session->streams[which];
    uint32_t credit = (uint32_t)(uncredited(stream) - stream->waiting.size);

    if (credit >= WIRE_CREDIT_STEP) {
        wire_send(&session->wire, WIRE_CREDIT, which, &credit, sizeof credit, NULL);
        stream->credited += credit;
    }
    if (stream->has_no_reader && !stream->was_told_of_close)
        wire_send(&session->wire, WIRE_CLOSE, which, NULL, 0, NULL);
    stream->was_told_of_close |= stream->has_no_reader;
}

void session_settle(struct session *session)
{
    if (session->phase != PHASE_RUNNING || session->is_held)
        return;
    settle_output(session, WIRE_STDOUT);
    settle_output(session, WIRE_STDERR);
    buffer_append(&session->wire.queue, session->deferred.queue.data, session->deferred.queue.size);
    buffer_clear(&session->deferred.queue);
}

void session_hurry(struct session *session)
{
    for (unsigned i = WIRE_STDOUT; session->guest.wire_version == 1 && i < WIRE_STREAMS; i++)
        if (session->streams[i].waiting.size > 0)
            wire_send(&session->deferred, WIRE_CLOSE, i, NULL, 0, NULL);
}

size_t session_input_room(const struct session *session)
{
    const struct session_stream *stream = &session->streams[WIRE_STDIN];

    /* Credit alone is no bound: a guest can give it for data that it never read. */
    if (session->phase != PHASE_RUNNING || session->is_held || stream->has_ended ||
        session->wire.queue.size > 0)
        return 0;
    return SMALLER(WIRE_WINDOW - uncredited(stream), INPUT_FRAME_MAX);
}

void session_send_input(struct session *session, struct bytes data)
{
    wire_send(&session->wire, data.size ? WIRE_DATA : WIRE_END, WIRE_STDIN, data.data, data.size,
              NULL);
    session->streams[WIRE_STDIN].total += data.size;
    session->streams[WIRE_STDIN].has_ended |= data.size == 0;
}

void session_free(struct session *session)
{
    wire_free(&session->wire);
    wire_free(&session->deferred);
    for (size_t i = 0; i < WIRE_STREAMS; i++)
        buffer_free(&session->streams[i].waiting);
}
