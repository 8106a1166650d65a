/* hutch fork: starts detached copies of a live run, all of them or none. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/parallel.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/run/client.h"
#include "launch/run/inherit.h"
#include "launch/run/usage.h"

/* Forks that start at the same time, if the host has as many processors. */
#define STARTING_MAX 16

/* A secret stays the parent's. An output or a listener is bound anew, or else dropped. */
static bool settle_grant(struct arena *arena, const struct noted_grant *grant, uint64_t count,
                         struct launch_flags *flags, struct error *err)
{
    bool is_secret = text_equal(grant->kind, "secret"),
         is_output = text_equal(grant->kind, "output");
    bool is_bound = inherit_is_named(&flags->binds, grant->name);

    if (is_bound && is_secret)
        return error_set(err, ERROR_USAGE, "the secret %s stays the parent's", grant->name);
    if (is_bound && is_output && count > 1)
        return error_set(err, ERROR_USAGE,
                         "all of the forks would write the output %s to one folder", grant->name) ||
               error_help(err, "start them one at a time, each with a folder of its own");
    if (is_bound || inherit_is_named(&flags->without, grant->name))
        return true;
    if (is_secret) {
        *list_push(arena, &flags->binds) = arena_printf(arena, "%s=parent", grant->name);
    } else if (is_output || text_equal(grant->kind, "listen")) {
        *list_push(arena, &flags->without) = grant->name;
        message_note("a fork lacks the %s %s, unless --bind gives it one of its own",
                     is_output ? "output" : "listener", grant->name);
    }
    return true;
}

static bool complete(struct arena *arena, uint64_t count, struct run_request *request,
                     struct error *err)
{
    const struct fork_handover *handover = request->fork;
    struct inherited_limits *most = arena_new(arena, struct inherited_limits);

    *most = (struct inherited_limits){handover->note.limits, handover->grace_ms, handover->forks};
    request->image = path_join(arena, handover->parent_folder, HANDOVER_IMAGE);
    request->detaches = true;
    request->flags.emulate = handover->emulate;
    request->flags.inherited = most;
    if (!inherit_note(arena, &handover->note, "parent", request, err))
        return false;
    LIST_EACH (grant, &handover->note.grants)
        if (!settle_grant(arena, grant, count, &request->flags, err))
            return false;
    return true;
}

struct fork_batch {
    struct detaching *forks;
    uint64_t begun, heard;
    struct strings ids; /* of those that run */
    const char *said;   /* by the last one, which the next need not repeat */
    bool has_failed;
    int interruptions; /* signals that end the command once it has taken back what it started */
};

static void hear_next(struct arena *arena, struct fork_batch *batch)
{
    struct detach_outcome outcome = {0};
    struct error err;

    if (!detach_await(arena, &batch->forks[batch->heard++], &outcome, &err))
        error_print(&err);
    else if (!batch->has_failed && !text_equal(outcome.said, batch->said))
        fputs(outcome.said, stderr);
    if (!outcome.id && outcome.status > RUN_STATUS_SIGNAL && !batch->has_failed &&
        !error_set(&err, ERROR_FAILED, "a fork was stopped or killed as it started"))
        error_print(&err);
    batch->said = outcome.said;
    batch->has_failed |= !outcome.id;
    if (outcome.id)
        *list_push(arena, &batch->ids) = outcome.id;
}

static void take_back(struct arena *arena, const struct strings *ids)
{
    const char *folder = NULL;
    struct error ignored;

    LIST_EACH (id, ids) {
        if (!run_folder_find(arena, *id, &folder, &ignored))
            continue;

        AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (client_call_folder(arena, folder, "stop", "1000", NULL, &ignored))
            flock(fd, LOCK_SH);
    }
}

static bool is_interrupted(const struct fork_batch *batch)
{
    return poll(&(struct pollfd){batch->interruptions, POLLIN, 0}, 1, 0) > 0;
}

static int become_fork(struct arena *arena, const struct run_request *request,
                       const struct fork_batch *batch, const struct detached *detached)
{
    signals_release();
    close(batch->interruptions);
    for (uint64_t i = batch->heard; i < batch->begun; i++)
        close(batch->forks[i].pipe);
    return batch->has_failed ? RUN_STATUS_FAILED : run_supervise(arena, request, detached);
}

/* Returns the status to exit with: here, and in each supervisor that it starts. */
static int start_all(struct invocation *call, struct run_request request, uint64_t count)
{
    struct arena *arena = call->arena;
    struct fork_batch batch = {.forks = arena_array(arena, count, sizeof *batch.forks)};
    uint64_t at_once = SMALLER(parallel_processors(), STARTING_MAX);
    const char *name = request.name;
    struct detached detached = {0};
    struct error err;

    batch.interruptions = signals_catch((const int[]){SIGHUP, SIGINT, SIGTERM}, 3);
    batch.has_failed = batch.interruptions < 0 && !error_system(&err, "can't catch signals");
    if (batch.has_failed)
        error_print(&err);
    while (batch.begun < count && !batch.has_failed && !is_interrupted(&batch)) {
        if (name && count > 1)
            request.name = arena_printf(arena, "%s-%" PRIu64, name, batch.begun + 1);
        batch.has_failed = !detach_begin(arena, &detached, &batch.forks[batch.begun], &err);
        if (batch.has_failed)
            error_print(&err);
        if (detached.path)
            return become_fork(arena, &request, &batch, &detached);
        batch.begun += !batch.has_failed;
        if (batch.begun - batch.heard == at_once)
            hear_next(arena, &batch);
    }
    while (batch.heard < batch.begun)
        hear_next(arena, &batch);
    if (batch.has_failed || is_interrupted(&batch)) {
        take_back(arena, &batch.ids);
        signals_release();
        return RUN_STATUS_FAILED;
    }
    LIST_EACH (id, &batch.ids)
        puts(*id);
    return 0;
}

static bool run(struct invocation *call, struct error *err)
{
    CLEANUP(handover_close) struct fork_handover handover = HANDOVER_INIT;
    struct run_request request = run_request_of(call);
    const char *typed = option_value(call, "count");
    const char *folder = NULL;
    uint64_t count = 1;

    if (typed && (!text_to_number(typed, &count) || count < 1 || count > PLAN_FORKS_MAX))
        return error_set(err, ERROR_USAGE, "-n is \"%s\", and must be from 1 to %d",
                         text_printable(typed).s, PLAN_FORKS_MAX);
    if (request.result && count > 1)
        return error_set(err, ERROR_USAGE, "all of the forks would write one --result") ||
               error_help(err, "start them one at a time, each with a file of its own");
    request.fork = &handover;
    if (!run_folder_find(call->arena, call->operands.items[0], &folder, err) ||
        !handover_fetch(call->arena, folder, count, &handover, err) ||
        !complete(call->arena, count, &request, err))
        return false;
    call->status = start_all(call, request, count);
    return true;
}

const struct command launch_command_fork = {
    .name = "fork",
    .group = GROUP_RUN,
    .summary = "start detached copies of a live run",
    .operands = "RUN",
    .description =
        "Copies the guest as it is now, and prints the id of each copy. The spec must allow\n"
        "that with `limits.forks`. A fork has the grants that its parent has in force, and\n"
        "its own copy of the workspace and the volumes. Outputs and listeners are bound\n"
        "anew, or dropped. A run and its forks have one deadline and one budget, `revoke`\n"
        "and `stop` reach all forks of a run, and they end when it does.",
    .examples = "id=$(hutch fork agent)\n"
                "hutch fork agent -n 8 --name try\n"
                "hutch fork agent --bind report=./second --without api",
    .options =
        (const struct command_option[]){
            {"count", "N", "start this many, or none if one can't start", 'n', false},
            {"bind", "GRANT=VALUE", "give an output or a listener its value", 0, true},
            {"without", "GRANT", "go on without this grant", 0, true},
            {"limit", "KEY=VALUE", "lower time, grace, output, io or forks", 0, true},
            {"name", "RUN", "the name for ps, stop, revoke and audit; several get -1, -2 and so on",
             0, false},
            {"note", "TEXT", "add a remark to the audit log", 0, true},
            {"overwrite", NULL, "let outputs replace existing files", 0, false},
            {"result", "FILE", "write how the fork ended, and what it used, as JSON", 0, false},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .failure_status = RUN_STATUS_FAILED,
    .run = run,
};
