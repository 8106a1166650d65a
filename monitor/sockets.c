/* The host's ends of the ports, and the main thread's wait for them and for the supervisor. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "monitor/vm.h"

/* An event's number is that of its port, or this. */
#define CONTROL PORTS_MAX

static const int sockets[] = {MACHINE_FD_WIRE, MACHINE_FD_NETWORK, [CONTROL] = MACHINE_FD_CONTROL};

static bool watch(const struct vm *vm, int verb, unsigned number, uint32_t events,
                  struct error *err)
{
    struct epoll_event event = {events, .data.u32 = number};

    return epoll_ctl(vm->events_fd, verb, sockets[number], &event) == 0 ||
           error_system(err, "can't watch a socket");
}

/* Only changes are told, so a port that the guest leaves unread wakes nobody. Nor does unused room.
 */
static void await_room(struct vm *vm, unsigned port, bool awaits)
{
    struct error err;

    if (vm->awaits_room[port] != awaits &&
        !watch(vm, EPOLL_CTL_MOD, port, EPOLLET | EPOLLIN | (awaits ? EPOLLOUT : 0), &err))
        threads_fail(&err);
    vm->awaits_room[port] = awaits;
}

/* A port_mover. */
static int64_t move(void *vm, unsigned port, enum port_way way, struct span bytes)
{
    struct msghdr message = {.msg_iov = bytes.parts, .msg_iovlen = bytes.count};
    ssize_t count = way == PORT_TO_HOST
                        ? sendmsg(sockets[port], &message, MSG_DONTWAIT | MSG_NOSIGNAL)
                        : recvmsg(sockets[port], &message, MSG_DONTWAIT);
    bool must_wait = count < 0 && errno == EAGAIN;
    struct error err;

    if (count < 0 && !must_wait && errno != EPIPE && errno != ECONNRESET) {
        error_system(&err, "can't use a port's socket");
        threads_fail(&err);
    }
    if (way == PORT_TO_HOST)
        await_room(vm, port, must_wait);
    return must_wait ? PORT_MUST_WAIT : LARGER(count, PORT_CLOSED);
}

bool sockets_open(struct vm *vm, unsigned port_count, struct error *err)
{
    vm->bus.ports = ports_make(port_count, move, vm);
    vm->events_fd = epoll_create1(0);
    for (unsigned i = 0; i < port_count && i < PORTS_MAX; i++)
        if (!watch(vm, EPOLL_CTL_ADD, i, EPOLLET | EPOLLIN, err))
            return false;
    return watch(vm, EPOLL_CTL_ADD, CONTROL, EPOLLIN, err);
}

void sockets_serve(struct vm *vm)
{
    struct epoll_event events[COUNT_OF(sockets)];
    struct error err;

    for (bool is_called = false; !is_called;) {
        int count = epoll_wait(vm->events_fd, events, COUNT_OF(events), -1);
        struct virtio_event event = {0};

        for (int i = 0; i < count; i++) {
            unsigned number = events[i].data.u32;

            is_called |= number == CONTROL;
            if (number != CONTROL)
                event.queues |= ports_event(number, PORT_TO_GUEST).queues |
                                ports_event(number, PORT_TO_HOST).queues;
        }
        pthread_mutex_lock(&vm->lock);
        if (!vm->is_paused && !ports_serve(&vm->bus.ports, &vm->bus.memory, event, &err))
            threads_blame_guest(&err);
        threads_unlock(vm);
    }
}
