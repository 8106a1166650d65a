/* Starts the worker, instructs it, and hears it. It may have been taken over, like a guest. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/run/run.h"

/* How long an application may outlive its stdout, to notice that and tidy up. */
#define CLOSED_GRACE_MS 2000

static bool write_setup(const struct run *run, struct bytes frames,
                        const struct output_folders *folders, int out, struct error *err)
{
    AUTO_BUFFER struct buffer places = {0};
    const char *workdir = run->permit.plan->workdir;
    struct worker_setup setup;

    /* Its padding too, which would hold whatever was on the stack. */
    memset(&setup, 0, sizeof setup);
    setup.protocol = WORKER_PROTOCOL;
    setup.wants_terminal = run->request->wants_terminal;
    setup.has_executor = run->permit.plan->has_executor;
    setup.overwrite = run->request->overwrite;
    setup.is_roots = run->facts.uid == 0;
    setup.output_limit = run->permit.limits.output;
    setup.scratch = run->permit.limits.scratch;
    setup.frames_size = frames.size;
    setup.workspace = (uint32_t)run->workspace.grant;
    setup.workspace_room = run->workspace.room;
    if (run->workspace.binding || run->permit.plan->writable.count)
        setup.wire_features = WIRE_FEATURE_WORKSPACES;
    output_folders_describe(folders, &places);
    setup.places_size = places.size;
    snprintf(setup.run_id, sizeof setup.run_id, "%s", run->folder.id);
    for (size_t i = 0; i < run->permit.bindings.count; i++) {
        const struct grant *grant = run->permit.bindings.items[i].grant;

        /* A resumed guest may have the folder of an output that is dropped now. */
        setup.outputs[i].is_bound = folders->items[i].fd >= 0;
        setup.outputs[i].is_in_guest =
            folders->items[i].fd >= 0 || (grant->kind == GRANT_OUTPUT && run_is_restored(run));
        setup.outputs[i].size = grant->size;
        setup.outputs[i].files = plan_files(grant);
    }
    return fd_write(out, &setup, sizeof setup, err) &&
           fd_write(out, frames.data, frames.size, err) &&
           fd_write(out, places.data, places.size, err) &&
           fd_write(out, workdir, strlen(workdir), err) && lseek(out, 0, SEEK_SET) == 0;
}

bool worker_start(struct run *run, struct bytes frames, const struct output_folders *folders,
                  struct error *err)
{
    const struct host_file *program = host_find(&run->host, "worker");
    const struct cgroup_owner owner = {run->folder.path, run->folder.id};
    AUTO_CLOSE int setup = memfd_create("worker-setup", MFD_CLOEXEC);
    struct jail_plan plan = jail_plan_own("worker", &run->facts);
    bool has_workspace = run->workspace.binding;
    int ends[2];

    if (!program)
        return error_set(err, ERROR_MISSING, "hutch-worker is not installed beside hutch-launch");
    if (!write_setup(run, frames, folders, setup, err))
        return false;
    plan.has_proc = plan.shares_session = true;
    output_folders_mount(run->arena, folders, &plan);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't make a socket for the worker");

    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct cgroup cgroup = ceilings_make_beside(run->arena, &run->own_cgroup, &owner, "worker");
    const struct jail_command command = {
        .arguments = (const char *[]){program->path, NULL},
        .program = program->fd,
        .fds =
            (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, theirs, setup,
                    run->family.files[FAMILY_OUTPUT], has_workspace ? run->disks.items[0].fd : -1,
                    has_workspace ? run->workspace.records.fd : -1},
        .fd_count = WORKER_FD_COUNT,
        .cgroup = &cgroup,
    };
    if (!jail_start(&plan, &command, &run->worker.jailed, err))
        return false;
    run->worker.fd = take_fd(&ours);
    worker_instruct(
        run, (struct worker_instruction){WORKER_PERMIT, .number = permit_active(&run->permit)});
    return true;
}

static void lose_worker(struct run *run, const char *cause)
{
    struct error err;

    fd_close(&run->worker.fd);
    jail_signal(&run->worker.jailed, SIGKILL);
    error_set(&err, ERROR_FAILED, "the worker %s", cause);
    run_fail(run, &err);
}

/* Member by member, so that the padding is zero. A worker that has gone shows when it is read. */
static void send_instruction(struct run *run, const struct worker_instruction *given,
                             const int *fds, size_t count)
{
    struct worker_instruction sent;

    memset(&sent, 0, sizeof sent);
    sent.verb = given->verb;
    sent.is_for_group = given->is_for_group;
    sent.number = given->number;
    sent.guest = given->guest;
    sent.terminal = given->terminal;
    run->worker.has_signalled |= sent.verb == WORKER_SIGNAL || sent.verb == WORKER_KILL;
    if (run->worker.fd < 0 ||
        fd_send(run->worker.fd, (struct bytes){(const char *)&sent, sizeof sent}, fds, count))
        return;
    /* Of a flood of signals a few may be lost, as in any process. */
    if (errno == EAGAIN && sent.verb != WORKER_SIGNAL && sent.verb != WORKER_RESIZE)
        lose_worker(run, "does not read its instructions");
}

void worker_instruct(struct run *run, struct worker_instruction instruction)
{
    send_instruction(run, &instruction, NULL, 0);
}

void worker_ask_for_changes(struct run *run, int fd)
{
    send_instruction(run, &(struct worker_instruction){.verb = WORKER_REPORT}, &fd, 1);
}

void worker_give_call(struct run *run, int fd)
{
    send_instruction(run, &(struct worker_instruction){.verb = WORKER_CALL}, &fd, 1);
}

void worker_attach(struct run *run, enum worker_verb verb, const struct guest_state *guest)
{
    AUTO_CLOSE int wire = take_fd(&run->monitor.wire_fd);
    AUTO_CLOSE int console = take_fd(&run->monitor.console_fd);

    run->worker.guest = *guest;
    send_instruction(run, &(struct worker_instruction){verb, .guest = *guest},
                     (int[]){wire, console}, 2);
}

static bool take_exit(struct run *run, const struct worker_notice *notice)
{
    static const struct {
        enum ending_kind kind;
        int status;
        bool adds_code;
    } endings[WIRE_EXIT_KINDS] = {
        [WIRE_EXIT_STATUS] = {ENDING_EXIT, 0, true},
        [WIRE_EXIT_SIGNAL] = {ENDING_SIGNAL, RUN_STATUS_SIGNAL, true},
        [WIRE_EXIT_NOT_FOUND] = {ENDING_NOT_RUN, RUN_STATUS_NOT_FOUND, false},
        [WIRE_EXIT_NOT_RUNNING] = {ENDING_NOT_RUN, RUN_STATUS_NOT_RUNNING, false},
        [WIRE_EXIT_FAILED] = {ENDING_GUEST_FAILURE, RUN_STATUS_FAILED, false},
    };
    const struct wire_exit *exit = &notice->exit;

    if (!wire_exit_is_possible(exit))
        return false;
    if (run->ending.kind != ENDING_NONE)
        return true;

    struct ending ending = {endings[exit->kind].kind, .status = endings[exit->kind].status};
    if (endings[exit->kind].adds_code)
        ending.status += (int)exit->code;
    else
        error_set(&ending.error, ERROR_FAILED, "the guest says: %s",
                  text_printable(notice->text).s);
    if (run->grace.has_interrupted && exit->kind <= WIRE_EXIT_SIGNAL)
        ending = run->grace.cause;
    run->worker.has_exit = true;
    run->worker.exit = *exit;
    run_end(run, ending);
    return true;
}

static bool take_excess(struct run *run, const struct worker_notice *notice)
{
    struct ending ending = {ENDING_LIMIT, RUN_STATUS_FAILED, .limit = "output"};
    const struct plan *plan = run->permit.plan;

    if (notice->grant >= plan->grants.count)
        return false;
    if (notice->limit == WORKER_LIMIT_OUTPUT_SIZE) {
        ending.limit = "output_size";
        error_set(&ending.error, ERROR_INVALID, "the output %s is larger than its size of %s",
                  plan->grants.items[notice->grant].name,
                  units_size(plan->grants.items[notice->grant].size).s);
    } else {
        ending.limit = "output_count";
        error_set(&ending.error, ERROR_INVALID, "the output %s has more than %" PRIu64 " files",
                  plan->grants.items[notice->grant].name,
                  plan_files(&plan->grants.items[notice->grant]));
    }
    run_end(run, ending);
    return true;
}

/* Even if the application has ended, its status can't stand for a stream that was cut. */
static void interrupt(struct run *run, struct ending cause)
{
    grace_begin(run, cause);
    run->grace.has_interrupted = run->grace.cause.kind != ENDING_NONE;
}

static void take_flood(struct run *run)
{
    struct ending ending = {ENDING_LIMIT, RUN_STATUS_FAILED, .limit = "output"};

    error_set(&ending.error, ERROR_INVALID, "stdout and stderr passed the output limit of %s",
              units_size(run->permit.limits.output).s);
    interrupt(run, ending);
}

static bool take_guest_state(struct run *run, const struct guest_state *guest)
{
    run->worker.guest = *guest;
    return guest->wire_version >= 1 && guest->wire_version <= WIRE_VERSION;
}

/* False if no honest worker says that. */
static bool take_notice(struct run *run, struct worker_notice *notice)
{
    struct ending ending = {ENDING_GUEST_FAILURE, .status = RUN_STATUS_FAILED};

    notice->text[sizeof notice->text - 1] = '\0';
    switch (notice->event) {
    case WORKER_CONFINED:
        run->worker.is_confined = true;
        return true;
    case WORKER_READY:
        if (run->stage != STAGE_BOOTING)
            return false;
        run->stage = STAGE_READY;
        run->deadlines.boot = LIMIT_NONE;
        return take_guest_state(run, &notice->guest);
    case WORKER_HELD:
        run->worker.is_held = true;
        run->worker.losses = notice->losses;
        return take_guest_state(run, &notice->guest);
    case WORKER_STDOUT_CLOSED:
        run->deadlines.closed = SMALLER(run->deadlines.closed, run->awake_ms + CLOSED_GRACE_MS);
        return true;
    case WORKER_PASSED_OUTPUT_LIMIT:
        take_flood(run);
        return true;
    case WORKER_APPLICATION_IS_OVER:
        run->worker.is_over = true;
        return true;
    case WORKER_EXITED:
        return take_exit(run, notice);
    case WORKER_EXCEEDED:
        return take_excess(run, notice);
    case WORKER_BROKEN:
        error_set(&ending.error, ERROR_FAILED, "%s", text_printable(notice->text).s);
        run_end(run, run->grace.has_interrupted ? run->grace.cause : ending);
        return true;
    case WORKER_FAILED:
        ending.kind = run->worker.is_confined ? ENDING_HOST_FAILURE : ENDING_REFUSED;
        error_set(&ending.error, ERROR_FAILED, "%s", text_printable(notice->text).s);
        interrupt(run, ending);
        return true;
    default:
        return false;
    }
}

static bool take_summary(struct run *run, struct worker_summary *summary)
{
    const uint64_t *streams = summary->stream_bytes;

    summary->console[sizeof summary->console - 1] = '\0';
    summary->hints[sizeof summary->hints - 1] = '\0';
    if (run->ending.kind == ENDING_NONE || !output_report_is_possible(&summary->outputs) ||
        (streams[0] | streams[1] | streams[2]) > UNITS_MAX)
        return false;
    run->worker.summary = *summary;
    run->worker.has_summary = true;
    fd_close(&run->worker.fd);
    return true;
}

union worker_message {
    struct worker_notice notice;
    struct output_notice output;
    struct change_notice changes;
    struct worker_summary summary;
};

static bool take_message(struct run *run, union worker_message *message, size_t size)
{
    if (size == sizeof message->summary && message->summary.event == WORKER_SUMMARY)
        return take_summary(run, &message->summary);
    if (size == sizeof message->output && message->output.event == WORKER_OUTPUT)
        return output_report_take(run, &message->output);
    if (size == sizeof message->changes && message->changes.event == WORKER_REPORTED)
        return change_report_take(run, &message->changes);
    return size == sizeof message->notice && take_notice(run, &message->notice);
}

void worker_hear(struct run *run)
{
    union worker_message message;
    ssize_t size = recv(run->worker.fd, &message, sizeof message, MSG_DONTWAIT | MSG_TRUNC);

    /* One that left instructions unread causes this once, before its last words. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return;
    if (size <= 0)
        lose_worker(run, "has died");
    else if (!take_message(run, &message, (size_t)size))
        lose_worker(run, "broke the rules of its talk with the launcher");
}
