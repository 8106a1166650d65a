/* The descriptors that the gate waits for. */
#include "launch/gate/gate.h"

#include <errno.h>
#include <sys/epoll.h>

bool gate_watch(struct gate *gate, int fd, uint32_t events, enum gate_source source, size_t index)
{
    struct epoll_event event = {.events = events, .data.u64 = (uint64_t)source << 32 | index};

    return epoll_ctl(gate->epoll, EPOLL_CTL_ADD, fd, &event) == 0 ||
           (errno == EEXIST && epoll_ctl(gate->epoll, EPOLL_CTL_MOD, fd, &event) == 0);
}

void gate_unwatch(struct gate *gate, int fd)
{
    if (fd >= 0)
        epoll_ctl(gate->epoll, EPOLL_CTL_DEL, fd, NULL);
}
