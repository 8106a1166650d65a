/* Admits and records each call to an executor. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/text.h"
#include "launch/run/run.h"
#include "launch/worker/frames.h"

/* A caller sends its request as soon as it connects. A silent one gives up its place after this. */
#define REQUEST_WAIT_MS 10000

#define PROGRAM_NAME_MAX 64

static bool is_open(const struct run *run)
{
    return run->stage == STAGE_RUNNING && !run->calls.is_held && !run->is_suspended;
}

void calls_watch(const struct run *run, struct pollfd *watches)
{
    const struct call_intake *intake = &run->calls;
    bool has_room = is_open(run) && intake->count < CALLS_WAITING_MAX;

    watches[0] = (struct pollfd){has_room ? intake->listener : -1, POLLIN, 0};
    for (size_t i = 0; i < CALLS_WAITING_MAX; i++) {
        bool is_silent = is_open(run) && i < intake->count && !intake->waiting[i].is_partial;
        watches[1 + i] = (struct pollfd){is_silent ? intake->waiting[i].fd : -1, POLLIN, 0};
    }
}

static void refuse(int fd, uint32_t kind, const char *why)
{
    CLEANUP(wire_free) struct wire wire = {.fd = fd};

    wire_send(&wire, (enum wire_type)CALL_CUT, 0, &kind, sizeof kind, why);
    wire_flush(&wire);
}

static void deny(struct run *run, int fd, uint32_t kind, const char *rule, const char *why)
{
    struct error err;

    json_put_text(audit_begin(&run->audit, "call-denied"), "rule", rule);
    if (!audit_commit_counted(&run->audit, &err))
        run_fail(run, &err);
    refuse(fd, kind, why);
}

/* People put secrets in arguments, even in the first, so only a plain name is kept. */
static struct bytes program_name(struct bytes parts)
{
    for (size_t at = 0; at < parts.size; at += strlen(parts.data + at) + 1) {
        if (parts.data[at] != CALL_ARGUMENT)
            continue;
        const char *word = parts.data + at + 1;
        size_t length = strcspn(word, " \t\n=");
        const char *slash = memrchr(word, '/', length);
        const char *name = slash ? slash + 1 : word;

        return (struct bytes){name, SMALLER((size_t)(word + length - name), PROGRAM_NAME_MAX)};
    }
    return bytes_of_text("");
}

static bool record(struct run *run, unsigned verb, struct bytes parts, struct error *err)
{
    static const char *const verbs[] = {
        [CALL_EXEC] = "exec",   [CALL_EVAL] = "eval",     [CALL_READ] = "read",
        [CALL_WRITE] = "write", [CALL_PACK] = "copy-out", [CALL_UNPACK] = "copy-in",
    };
    struct json_writer *json = audit_begin(&run->audit, "call");

    json_put_text(json, "verb", verbs[verb]);
    if (verb == CALL_EXEC)
        json_put_bytes(json, "program", program_name(parts));
    audit_put_keyed_hash(&run->audit, "hash", parts);
    return audit_commit(&run->audit, err);
}

static void admit(struct run *run, int fd, unsigned verb, struct bytes parts)
{
    const struct worker_cut_reason *cut = &worker_cuts[run->calls.cut];
    struct error err;

    if (!control_is_owner(fd)) {
        deny(run, fd, CALL_CUT_REFUSED, "not-the-owner", "only its owner may drive a run");
    } else if (!run->permit.plan->has_executor) {
        deny(run, fd, CALL_CUT_REFUSED, "no-executor",
             "the run's image has no executor: its spec needs `executor` in place of `command`");
    } else if (run->calls.cut != WORKER_CUT_NONE) {
        refuse(fd, cut->kind, cut->why);
    } else if (!call_frame_is_request(verb) || parts.size == 0 || parts.data[parts.size - 1]) {
        refuse(fd, CALL_CUT_REFUSED, "the request is malformed, or too long");
    } else if (run->calls.made == CALLS_MAX) {
        deny(run, fd, CALL_CUT_LIMIT, "too-many-calls", "the run has had as many calls as it may");
    } else if (!record(run, verb, parts, &err)) {
        refuse(fd, CALL_CUT_REFUSED, "the call can't be recorded");
        run_fail(run, &err);
    } else {
        run->calls.made++;
        worker_give_call(run, fd);
    }
}

/* The request stays in the connection, for the worker to read. Returns whether it was dealt with.
 */
static bool examine(struct run *run, struct waiting_call *call)
{
    static char data[sizeof(struct wire_header) + WIRE_PAYLOAD_MAX];
    ssize_t size = recv(call->fd, data, sizeof data, MSG_PEEK | MSG_DONTWAIT);
    struct cursor cursor = cursor_over((struct bytes){data, (size_t)LARGER(size, 0)});
    unsigned verb = (unsigned)cursor_little_endian(&cursor, 2);
    uint64_t length = cursor_little_endian(&cursor, 6) >> 16;
    struct bytes parts = cursor_take(&cursor, length);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        return true;
    call->is_partial = size > 0;
    if (cursor.overrun && length <= WIRE_PAYLOAD_MAX)
        return run->awake_ms - call->came_at > REQUEST_WAIT_MS;

    /* A worker that lags must keep room for a revocation. */
    if (run->worker.fd >= 0 && poll(&(struct pollfd){run->worker.fd, POLLOUT, 0}, 1, 0) <= 0)
        return false;
    admit(run, call->fd, verb, parts);
    return true;
}

void calls_serve(struct run *run, const struct pollfd *watches)
{
    struct call_intake *intake = &run->calls;
    int fd = watches[0].revents ? accept4(intake->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    size_t kept = 0;

    if (fd >= 0)
        intake->waiting[intake->count++] = (struct waiting_call){fd, run->awake_ms, false};
    for (size_t i = 0; i < intake->count; i++) {
        if (is_open(run) && examine(run, &intake->waiting[i]))
            close(intake->waiting[i].fd);
        else
            intake->waiting[kept++] = intake->waiting[i];
    }
    intake->count = kept;
}

void calls_cut(struct run *run, const struct ending *ending)
{
    if (run->calls.cut != WORKER_CUT_NONE)
        return;
    run->calls.cut = text_equal(ending->limit, "time")     ? WORKER_CUT_TIME
                     : text_equal(ending->limit, "output") ? WORKER_CUT_OUTPUT
                     : ending->kind == ENDING_STOPPED      ? WORKER_CUT_STOPPED
                                                           : WORKER_CUT_ENDED;
    if (run->calls.made > 0)
        worker_instruct(run, (struct worker_instruction){WORKER_CUT, .number = run->calls.cut});
}

void calls_close(struct call_intake *intake)
{
    fd_close(&intake->listener);
    while (intake->count > 0)
        close(intake->waiting[--intake->count].fd);
}
