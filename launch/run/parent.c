/* A fork's end of its tie: it has no grant that its parent lacks, and does not outlast it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/message.h"
#include "launch/run/client.h"
#include "launch/run/run.h"
#include "launch/snapshot/keep.h"

#define FIRST_ORDER_SECONDS 30
#define SIGN_OF_LIFE_MS 1000

struct parent_joining {
    struct control_client client;
    struct fork_order order;
};

/* So the kernel itself wakes a fork that is suspended, at an order and when its parent has died. */
static bool wake_on(int tie, struct error *err)
{
    return (fcntl(tie, F_SETOWN, getpid()) == 0 && fcntl(tie, F_SETSIG, SIGCONT) == 0 &&
            fcntl(tie, F_SETFL, O_NONBLOCK | O_ASYNC) == 0) ||
           error_system(err, "can't watch the fork's parent");
}

/* A task. */
static bool call_parent(struct run *run, void *context, struct error *err)
{
    struct parent_joining *joining = context;
    const cJSON *answer = NULL;

    if (!client_open_call(run->arena, run->request->fork->parent_folder, "join", run->folder.id,
                          &joining->client, &answer, err))
        return error_wrap(err, "joining the fork's parent");
    if (!wake_on(joining->client.fd, err))
        return false;
    return (fd_await(joining->client.fd, POLLIN, FIRST_ORDER_SECONDS) &&
            recv(joining->client.fd, &joining->order, sizeof joining->order, 0) ==
                sizeof joining->order) ||
           error_set(err, ERROR_FAILED, "the fork's parent has ended");
}

bool parent_join(struct run *run, struct error *err)
{
    struct fork_handover *handover = run->request->fork;
    struct run_family *family = &run->family;
    struct parent_joining joining = {.client.fd = -1};

    for (size_t i = 0; i < FAMILY_FILES; i++)
        family->files[i] = take_fd(&handover->family_files[i]);
    if (!family_take_place(run, handover->forks, err) ||
        !run_await(run, call_parent, &joining, err)) {
        client_close(&joining.client);
        return false;
    }
    family->parent = joining.client.fd;
    family->obeyed = joining.order;
    family->report.number = joining.order.number;
    for (size_t i = 0; i < run->permit.bindings.count; i++)
        run->permit.bindings.items[i].is_gone |= joining.order.gone >> i & 1;
    permit_withhold(&run->permit, ~joining.order.active);
    return true;
}

static void stop(struct run *run, uint64_t milliseconds)
{
    struct error unrecorded;

    if (milliseconds == 0 ||
        (run->ending.kind == ENDING_NONE && run->grace.cause.kind == ENDING_NONE))
        requests_stop(run, milliseconds, &unrecorded);
}

static void obey(struct run *run, const struct fork_order *order)
{
    struct error err;

    LIST_EACH (binding, &run->permit.bindings)
        if (order->gone >> (binding - run->permit.bindings.items) & 1 &&
            !(run->family.obeyed.gone >> (binding - run->permit.bindings.items) & 1) &&
            !requests_revoke(run, binding->grant->name, &err))
            message_warning("%s", err.message);
    if (!requests_withhold(run, ~order->active, &err))
        run_fail(run, &err);
    if (order->stop_ms < run->family.obeyed.stop_ms)
        stop(run, order->stop_ms);
    run->family.obeyed = *order;
}

/* No revocation could reach it any more, so its network closes at once. */
static void lose_parent(struct run *run)
{
    fd_close(&run->family.parent);
    gate_client_shut(&run->gate);
    stop(run, RUN_ORPHAN_MS);
}

static void report(struct run *run)
{
    struct run_family *family = &run->family;

    family->reported_at = run->awake_ms;
    (void)!fd_send(family->parent,
                   (struct bytes){(const char *)&family->report, sizeof family->report}, NULL, 0);
}

bool parent_is_waiting(const struct run_family *family)
{
    return family->parent >= 0 &&
           (family->report.number != family->obeyed.number || family->obeyed.stop_ms != LIMIT_NONE);
}

void parent_serve(struct run *run, bool is_readable)
{
    struct run_family *family = &run->family;
    struct fork_order order;
    ssize_t size = 0;

    while (is_readable &&
           (size = recv(family->parent, &order, sizeof order, MSG_DONTWAIT)) == sizeof order)
        obey(run, &order);
    if (is_readable && (size >= 0 || errno != EAGAIN))
        lose_parent(run);
    if (!parent_is_waiting(family))
        return;
    if (family->report.number != family->obeyed.number && requests_are_in_force(run)) {
        family->report.number = family->obeyed.number;
        report(run);
    } else if (run->awake_ms - family->reported_at >= SIGN_OF_LIFE_MS) {
        report(run);
    }
}

bool parent_add_kept(struct run *run, const char *id, struct error *err)
{
    struct fork_report news = run->family.report;

    *list_push(&run->kept_arena, &run->kept) = arena_text(&run->kept_arena, id);
    snprintf(news.kept, sizeof news.kept, "%s", id);
    return run->family.parent < 0 ||
           fd_send(run->family.parent, (struct bytes){(const char *)&news, sizeof news}, NULL, 0) ||
           error_system(err, "can't tell the run's parent of the checkpoint %s", id);
}

bool parent_pass_on_kept(struct run *run, const char *id, struct error *err)
{
    struct error unmarked;
    bool is_marked = true;

    if (parent_add_kept(run, id, err))
        return true;
    LIST_EACH (grant, &run->permit.plan->grants)
        is_marked &= permit_is_fixed(grant) || keep_revocation(id, grant->name, &unmarked);
    return is_marked ? error_wrap(err, "a checkpoint will resume without its network and outputs")
                     : error_wrap(err, "a revocation may miss a checkpoint (%s)", unmarked.message);
}

void parent_tell_of_end(struct run *run)
{
    run->family.report.is_over = true;
    if (run->family.parent >= 0)
        report(run);
}
