/* The gate's event loop. */
#include "launch/gate/loop.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "launch/gate/guest.h"
#include "launch/gate/instructions.h"
#include "launch/gate/listen.h"
#include "launch/gate/protocol.h"
#include "launch/gate/questions.h"
#include "launch/gate/streams.h"
#include "launch/gate/supervisor.h"
#include "launch/gate/turns.h"

enum { EVENTS_PER_TURN = 128, WAIT_MAX_MS = 60 * 1000 };

static void serve_resolver(struct gate *gate)
{
    resolver_serve(&gate->resolver, 0);
    questions_advance(gate);
    streams_wake_all(gate);
}

static void dispatch(struct gate *gate, const struct epoll_event *event, bool *has_instruction)
{
    uint16_t index = (uint16_t)event->data.u64;

    switch ((enum gate_source)(event->data.u64 >> 32)) {
    case SOURCE_LINK:
        gate->link.may_read |= event->events != EPOLLOUT;
        gate->link.may_write = true;
        break;
    case SOURCE_SUPERVISOR:
        *has_instruction = true;
        break;
    case SOURCE_RESOLVER:
        serve_resolver(gate);
        break;
    case SOURCE_LISTENER:
        listen_accept(gate, index);
        break;
    case SOURCE_STREAM:
        streams_hear_peer(gate, index, event->events & ~(uint32_t)(EPOLLIN | EPOLLOUT));
        break;
    }
}

static int wait_ms(const struct gate *gate)
{
    uint64_t until = SMALLER(SMALLER(gate->wake_at, gate->finish_by),
                             SMALLER(gate->resolver.serve_at, guest_next_renewal(gate)));

    if (turns_are_waiting(gate) || guest_has_work(gate) || until <= gate->now)
        return 0;
    return (int)SMALLER((until - gate->now) / 1000 + 1, WAIT_MAX_MS);
}

static bool has_finished(const struct gate *gate)
{
    return gate->finish_by <= gate->now || (gate->finish_by != NEVER && !gate->link.may_read &&
                                            gate->ready.count == 0 && !streams_have_unsent(gate));
}

static bool take_turn(struct gate *gate, struct error *err)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(gate->epoll, events, EVENTS_PER_TURN, wait_ms(gate));
    bool has_instruction = false;

    if (count < 0 && errno != EINTR)
        return error_system(err, "the gate can't wait for events");
    gate->now = clock_microseconds();
    for (int i = 0; i < count; i++)
        dispatch(gate, &events[i], &has_instruction);
    if (gate->resolver.serve_at <= gate->now)
        serve_resolver(gate);
    if (!guest_read(gate, err))
        return false;
    guest_renew_identities(gate);
    turns_take(gate);

    /* Last of all that can call the supervisor, since an instruction may come during such a call.
     */
    return instructions_obey(gate, has_instruction, err) && guest_write(gate, err);
}

bool gate_run(struct gate *gate, struct error *err)
{
    if (!gate_watch(gate, GATE_SUPERVISOR_FD, EPOLLIN, SOURCE_SUPERVISOR, 0) ||
        !gate_watch(gate, gate->resolver.epoll, EPOLLIN, SOURCE_RESOLVER, 0))
        return error_system(err, "the gate can't watch its descriptors");
    supervisor_report(NULL);
    while (!has_finished(gate))
        if (!take_turn(gate, err))
            return false;
    instructions_record_totals(gate);
    return true;
}
