/* A parent's end of the ties: tells its forks what they may still do, and sees that they do it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/message.h"
#include "launch/run/run.h"

/* A fork that is waited for, and says nothing for this long, is killed. */
#define SILENCE_MS 30000

/* One whose guest has ended is only waited for, while it writes its results. */
#define RESULTS_MS 60000

static bool is_stopping(const struct run_family *family)
{
    return family->order.stop_ms != LIMIT_NONE;
}

static bool owes_confirmation(const struct run_family *family, const struct fork_tie *tie)
{
    return tie->report.number != family->order.number && !tie->report.is_over;
}

static bool is_awaited(const struct run_family *family, const struct fork_tie *tie)
{
    return is_stopping(family) || owes_confirmation(family, tie);
}

static void tell(const struct run_family *family, struct fork_tie *tie)
{
    if (tie->told != family->order.number &&
        fd_send(tie->fd, (struct bytes){(const char *)&family->order, sizeof family->order}, NULL,
                0))
        tie->told = family->order.number;
}

void ties_order(struct run *run, uint64_t stop_ms)
{
    struct run_family *family = &run->family;
    const struct fork_order order = {family->order.number + 1, permit_active(&run->permit),
                                     permit_gone(&run->permit),
                                     SMALLER(stop_ms, family->order.stop_ms)};

    LIST_EACH (tie, &family->ties)
        tie->heard_at = is_awaited(family, tie) ? tie->heard_at : run->awake_ms;
    family->order = order;
    LIST_EACH (tie, &family->ties)
        tell(family, tie);
}

void ties_end_forks(struct run *run)
{
    if (!is_stopping(&run->family))
        ties_order(run, RUN_ORPHAN_MS);
}

static bool open_tie(struct run_family *family, int connection, struct fork_tie *tie,
                     struct error *err)
{
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;

    if (family->events < 0)
        family->events = epoll_create1(EPOLL_CLOEXEC);
    return (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
            (tie->pidfd = pidfd_open(peer.pid, 0)) >= 0 &&
            (tie->fd = fcntl(connection, F_DUPFD_CLOEXEC, 0)) >= 0 &&
            epoll_ctl(family->events, EPOLL_CTL_ADD, tie->fd,
                      &(struct epoll_event){.events = EPOLLIN}) == 0) ||
           error_system(err, "the run can't watch over another fork");
}

/* A jail that is being built may hold a copy of it, which would keep it in the set. */
static void close_tie(struct run_family *family, struct fork_tie *tie)
{
    epoll_ctl(family->events, EPOLL_CTL_DEL, tie->fd, NULL);
    fd_close(&tie->fd);
    fd_close(&tie->pidfd);
}

/* The fork gets its first order before it has any grant, and so need not confirm that. */
bool ties_adopt(struct run *run, struct control_call *call, struct error *err)
{
    struct run_family *family = &run->family;
    struct fork_tie tie = {-1, -1, .told = LIMIT_NONE, .report.number = family->order.number};

    if (is_stopping(family) || run->permit.forks == 0)
        return error_set(err, ERROR_FAILED, "the run is ending, or may have no forks");
    family->order.active = permit_active(&run->permit);
    family->order.gone = permit_gone(&run->permit);
    json_put_text(audit_begin(&run->audit, "forked"), "fork", call->argument);
    if (!audit_commit(&run->audit, err) || !open_tie(family, call->fd, &tie, err)) {
        close_tie(family, &tie);
        return false;
    }
    control_answer(call, NULL, NULL);
    tell(family, &tie);
    family->adopted++;
    *list_push(&family->arena, &family->ties) = tie;
    return true;
}

static void hear(struct run *run, struct fork_tie *tie)
{
    struct fork_report report;
    struct error err;
    ssize_t size = 0;

    while ((size = recv(tie->fd, &report, sizeof report, MSG_DONTWAIT)) == sizeof report) {
        tie->report = report;
        tie->heard_at = run->awake_ms;
        report.kept[sizeof report.kept - 1] = '\0';
        if (*report.kept && !parent_pass_on_kept(run, report.kept, &err))
            message_warning("%s", err.message);
    }
    if (size >= 0 || errno != EAGAIN)
        close_tie(&run->family, tie);
}

static void press(struct run *run, struct fork_tie *tie)
{
    uint64_t silence = run->awake_ms - tie->heard_at;

    tell(&run->family, tie);
    if (tie->report.is_over) {
        if (silence >= RESULTS_MS)
            close_tie(&run->family, tie);
    } else if (silence >= SILENCE_MS) {
        message_warning("a fork does not answer, and is killed");
        pidfd_send_signal(tie->pidfd, SIGKILL, NULL, 0);
        close_tie(&run->family, tie);
    }
}

void ties_serve(struct run *run, bool is_readable)
{
    struct run_family *family = &run->family;
    size_t kept = 0;

    LIST_EACH (tie, &family->ties) {
        if (is_readable)
            hear(run, tie);
        if (tie->fd >= 0 && is_awaited(family, tie))
            press(run, tie);
        if (tie->fd >= 0)
            family->ties.items[kept++] = *tie;
    }
    family->ties.count = kept;
}

bool ties_have_order(const struct run_family *family)
{
    LIST_EACH (tie, &family->ties)
        if (owes_confirmation(family, tie))
            return false;
    return true;
}

bool ties_are_settled(const struct run_family *family)
{
    return is_stopping(family) ? family->ties.count == 0 : ties_have_order(family);
}
