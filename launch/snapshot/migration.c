/* A machine's state, to and from QEMU. */
#include "launch/snapshot/migration.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "launch/snapshot/pour.h"

/* For a monitor with a sliver of a CPU. A stream gets this, and more at the rate below. */
#define PATIENCE_MS 30000
#define SLOWEST_BYTES_PER_MS (8 * KIB)

/* A stream holds each page once, with 8 bytes before it, and the firmware and the devices. */
#define STREAM_SIZE_MAX(memory) ((memory) + (memory) / 256 + 16 * MIB)

#define STATUS_NAP_US 500

/* By default QEMU sends 128 MiB a second. */
#define UNTHROTTLED "{\"max-bandwidth\":1099511627776}"

/* The low memory is the one part of RAM that is mapped as shared, in a guest that booted. */
#define IGNORE_SHARED(state) \
    "{\"capabilities\":[{\"capability\":\"x-ignore-shared\",\"state\":" state "}]}"

/* An earlier chore may have died with a question open, so each answer is known by its id. */
static bool send_request(struct arena *arena, const char *command, const char *arguments,
                         const char *id, int fd, struct error *err)
{
    char *text = arena_printf(arena, "{\"execute\":\"%s\",\"arguments\":%s,\"id\":\"%s\"}\n",
                              command, arguments, id);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof fd)];
    } control = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){text, strlen(text)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fd >= 0 ? sizeof control : 0};

    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    return sendmsg(STDOUT_FILENO, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
           error_system(err, "can't reach the monitor");
}

/* ARGUMENTS is a JSON object. FD goes with the request, unless it is -1. */
static bool ask(struct arena *arena, struct qmp *qmp, const char *command, const char *arguments,
                int fd, const cJSON **return_out, struct error *err)
{
    const char *id = arena_printf(arena, "%08x", randombytes_random());
    uint64_t deadline = clock_milliseconds() + PATIENCE_MS;
    const cJSON *answer = NULL;

    qmp->fd = STDOUT_FILENO;
    if (!send_request(arena, command, arguments, id, fd, err) ||
        !qmp_await(arena, qmp, id, deadline, &answer, err))
        return false;

    const char *reason = json_text(json_get(answer, "error"), "desc");
    *return_out = json_get(answer, "return");
    return *return_out || error_set(err, ERROR_INVALID, "the monitor refused to %s: %s", command,
                                    text_printable(reason ? reason : "no reason").s);
}

static bool tell(struct qmp *qmp, const char *command, const char *arguments, int fd,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *ignored = NULL;

    return ask(&arena, qmp, command, arguments, fd, &ignored, err);
}

/* QEMU refuses a second greeting, which does no harm. */
static bool greet(struct qmp *qmp, struct error *err)
{
    return tell(qmp, "qmp_capabilities", "{}", -1, err) || err->kind == ERROR_INVALID;
}

bool migration_pause(struct qmp *qmp, struct error *err)
{
    return greet(qmp, err) && tell(qmp, "stop", "{}", -1, err);
}

bool migration_check_disks_unused(struct qmp *qmp, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *devices = NULL;

    if (!ask(&arena, qmp, "query-blockstats", "{}", -1, &devices, err))
        return false;
    JSON_EACH (device, devices) {
        uint64_t read = 0;
        uint64_t written = 0;

        if (!json_need_number(json_get(device, "stats"), "rd_bytes", &read, err) ||
            !json_need_number(json_get(device, "stats"), "wr_bytes", &written, err))
            return false;
        if (!text_equal(json_text(device, "node-name"), "root") && (read || written))
            return error_set(err, ERROR_UNTRUSTED, "the guest used a disk while it booted");
    }
    return true;
}

/* One end of a pipe whose other end the monitor has. */
struct stream {
    int fd;
    uint64_t offset, size_max, deadline;
};

static void stream_close(struct stream *stream)
{
    fd_close(&stream->fd);
}

/* OURS is the end to keep: 0 to read, or 1 to write. QEMU knows the other as "state". */
static bool stream_open(struct qmp *qmp, const struct order *order, enum migration_extent extent,
                        int ours, struct stream *stream, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(err, "can't make a pipe");

    AUTO_CLOSE int theirs = ends[!ours];
    *stream = (struct stream){ends[ours], 0, STREAM_SIZE_MAX(order->guest_memory),
                              clock_milliseconds() + PATIENCE_MS +
                                  order->guest_memory / SLOWEST_BYTES_PER_MS};
    /* Room for one side to go on while the other works on a piece. */
    fcntl(stream->fd, F_SETPIPE_SZ, 2 * VAULT_PIECE_MAX);
    fcntl(stream->fd, F_SETFL, O_NONBLOCK);
    return tell(qmp, "migrate-set-capabilities",
                extent == MIGRATION_WHOLE ? IGNORE_SHARED("false") : IGNORE_SHARED("true"), -1,
                err) &&
           tell(qmp, "getfd", "{\"fdname\":\"state\"}", theirs, err);
}

static bool stream_await(const struct stream *stream, short event, struct error *err)
{
    uint64_t now = clock_milliseconds();
    struct pollfd watch = {stream->fd, event, 0};

    return (now < stream->deadline &&
            poll(&watch, 1, (int)SMALLER(stream->deadline - now, PATIENCE_MS)) > 0) ||
           error_set(err, ERROR_FAILED, "the monitor is too slow with the guest's state");
}

/* A pour_source. */
static bool stream_receive(void *context, char *room, struct vault_piece *piece_out,
                           struct error *err)
{
    struct stream *stream = context;
    size_t size = 0;

    for (ssize_t count = 1; count > 0 && size < VAULT_PIECE_MAX; size += (size_t)count) {
        if (!stream_await(stream, POLLIN, err))
            return false;
        if ((count = read(stream->fd, room + size, VAULT_PIECE_MAX - size)) < 0)
            return error_system(err, "can't read from the monitor");
    }
    *piece_out = (struct vault_piece){VAULT_MACHINE, stream->offset, {room, size}};
    stream->offset += size;
    return stream->offset <= stream->size_max ||
           error_set(err, ERROR_FAILED, "the monitor sent more than the guest can hold");
}

static bool stream_send(const struct stream *stream, const char *data, size_t size,
                        struct error *err)
{
    for (size_t done = 0; done < size;) {
        if (!stream_await(stream, POLLOUT, err))
            return false;

        ssize_t count = write(stream->fd, data + done, size - done);
        if (count < 0)
            return error_system(err, "the monitor won't take the guest's state");
        done += (size_t)count;
    }
    return true;
}

/* Until its migration has wound down, QEMU may refuse to go on, or stop the guest once more. */
static bool await_migration(struct qmp *qmp, bool *is_complete_out, struct error *err)
{
    for (uint64_t deadline = clock_milliseconds() + PATIENCE_MS; clock_milliseconds() < deadline;) {
        AUTO_ARENA struct arena arena = {0};
        const cJSON *migration = NULL;

        if (!ask(&arena, qmp, "query-migrate", "{}", -1, &migration, err))
            return false;

        const char *status = json_text(migration, "status");
        *is_complete_out = text_equal(status, "completed");
        if (!status || *is_complete_out || text_equal(status, "failed"))
            return true;
        usleep(STATUS_NAP_US);
    }
    return error_set(err, ERROR_FAILED, "the monitor does not finish saving the guest");
}

bool migration_save(struct qmp *qmp, const struct order *order, enum migration_extent extent,
                    struct vault *vault, uint64_t size_max, struct error *err)
{
    CLEANUP(stream_close) struct stream stream = {.fd = -1};
    bool is_complete = false;

    return stream_open(qmp, order, extent, 0, &stream, err) &&
           tell(qmp, "migrate-set-parameters", UNTHROTTLED, -1, err) &&
           tell(qmp, "migrate", "{\"uri\":\"fd:state\"}", -1, err) &&
           pour(stream_receive, &stream, vault, size_max, err) &&
           await_migration(qmp, &is_complete, err) &&
           (is_complete || error_set(err, ERROR_FAILED, "the monitor failed to save the guest"));
}

bool migration_continue(struct qmp *qmp, struct error *err)
{
    return tell(qmp, "cont", "{}", -1, err);
}

bool migration_recover(char **arguments, struct error *err)
{
    struct qmp qmp = {0};
    bool is_complete = false;
    bool is_running = greet(&qmp, err) && await_migration(&qmp, &is_complete, err) &&
                      migration_continue(&qmp, err);

    (void)arguments;
    buffer_free(&qmp.received);
    return is_running;
}

static bool send_state(const struct stream *stream, const char *path, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    AUTO_BUFFER struct buffer room = {0};
    char *plain = buffer_reserve(&room, VAULT_PIECE_MAX);
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, err))
        return false;

    char *frames = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    bool is_sent = frames != MAP_FAILED || error_system(err, "can't read the guest's state");
    for (size_t at = 0, length = 0; is_sent && at < size; at += length) {
        length = ZSTD_findFrameCompressedSize(frames + at, size - at);
        size_t count = ZSTD_isError(length)
                           ? length
                           : ZSTD_decompress(plain, VAULT_PIECE_MAX, frames + at, length);
        is_sent = ZSTD_isError(count) ? error_set(err, ERROR_FAILED, "the guest's state is damaged")
                                      : stream_send(stream, plain, count, err);
    }
    munmap(frames, size);
    return is_sent;
}

static bool await_guest(struct qmp *qmp, struct error *err)
{
    for (uint64_t deadline = clock_milliseconds() + PATIENCE_MS; clock_milliseconds() < deadline;) {
        AUTO_ARENA struct arena arena = {0};
        const cJSON *status = NULL;

        if (!ask(&arena, qmp, "query-status", "{}", -1, &status, err))
            return false;
        if (text_equal(json_text(status, "status"), "running"))
            return true;
        usleep(STATUS_NAP_US);
    }
    return error_set(err, ERROR_FAILED, "the monitor does not start the guest");
}

bool migration_restore(char **arguments, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    CLEANUP(stream_close) struct stream stream = {.fd = -1};
    struct qmp qmp = {0};
    struct order order;

    if (!order_read(&arena, arguments[0], &order, err))
        return false;

    bool is_warm = cJSON_IsTrue(json_get(order.json, "warm"));
    bool is_running =
        greet(&qmp, err) &&
        stream_open(&qmp, &order, is_warm ? MIGRATION_WITHOUT_LOW_MEMORY : MIGRATION_WHOLE, 1,
                    &stream, err) &&
        tell(&qmp, "migrate-incoming", "{\"uri\":\"fd:state\"}", -1, err) &&
        send_state(&stream, order.state, err) && await_guest(&qmp, err);
    buffer_free(&qmp.received);
    return is_running || error_wrap(err, "restoring the guest");
}
