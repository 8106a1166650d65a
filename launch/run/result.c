/* The result of a run as JSON, with what the host measured apart from what the guest reported. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/run/run.h"

#define RESULT_FORMAT 1

/* The list of outputs is most of a large one. */
#define RESULT_SIZE_MAX (64 * MIB)

static const char *const ending_names[] = {
    [ENDING_EXIT] = "exit",
    [ENDING_SIGNAL] = "signal",
    [ENDING_NOT_RUN] = "not_run",
    [ENDING_LIMIT] = "limit",
    [ENDING_STOPPED] = "stopped",
    [ENDING_STDOUT_CLOSED] = "stdout_closed",
    [ENDING_REFUSED] = "refused",
    [ENDING_OUTPUT_REFUSED] = "output_refused",
    [ENDING_GUEST_FAILURE] = "guest_failure",
    [ENDING_HOST_FAILURE] = "host_failure",
};

/* Each is named for the span that ends at its mark. */
static const char *const span_names[MARK_COUNT] = {
    [MARK_VERIFIED] = "verify_ms",
    [MARK_LAUNCHED] = "prepare_ms",
    [MARK_READY] = "boot_ms",
    [MARK_ENDED] = "application_ms",
};

/* A pipe, or a link such as /dev/stdout, must be written to: a draft would replace it. */
static bool is_stream(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Behind /dev/stdout may be a file that holds the application's output, so it is added to. */
static bool is_shared(const char *path)
{
    return text_starts_with(path, "/dev/") || text_starts_with(path, "/proc/");
}

static bool would_lose_a_file(const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *earlier = NULL;
    struct error ignored;
    struct stat status;
    struct bytes text;

    if ((is_shared(path) && is_stream(path)) || stat(path, &status) < 0 ||
        !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    return !file_read(&arena, path, RESULT_SIZE_MAX, &text, &ignored) ||
           !json_parse(&arena, text, &earlier, &ignored) || !json_get(earlier, "ending");
}

bool result_open(struct run *run, struct error *err)
{
    const char *path = run->request->result;

    if (path && folder_exists(path))
        return error_set(err, ERROR_USAGE, "--result names a folder, %s", text_printable(path).s);
    if (path && would_lose_a_file(path))
        return error_set(err, ERROR_USAGE, "--result would replace %s, which is no run's result",
                         text_printable(path).s) ||
               error_help(err, "name another file, or remove that one");
    run->has_result = path && (is_stream(path) ||
                               draft_open(&run->result, path_parent(run->arena, path), 0666, err));
    return !path || run->has_result || error_wrap(err, "--result");
}

struct strings result_ceilings_reached(struct arena *arena, const struct run *run)
{
    struct strings names = {0};

    if (run->usage.cpus_reached)
        *list_push(arena, &names) = "cpus";
    if (run->usage.memory_reached)
        *list_push(arena, &names) = "memory";
    if (run->disk_usage.is_limit_reached)
        *list_push(arena, &names) = "io";
    if (run->ending.limit)
        *list_push(arena, &names) = run->ending.limit;
    strings_sort_unique(&names);
    return names;
}

bool result_guest_filled_scratch(const struct run *run)
{
    return run->worker.has_exit && run->worker.exit.scratch_used >= run->permit.limits.scratch;
}

void result_put_limits(struct json_writer *json, const char *key, const struct limits *limits)
{
    json_begin_object(json, key);
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        if (limits->value[i] == LIMIT_NONE)
            json_put_raw(json, limit_fields[i].key, "null");
        else
            json_put_number(json, limit_fields[i].key, limits->value[i]);
    }
    json_end_object(json);
}

void result_put_ending(struct json_writer *json, const struct run *run)
{
    const struct ending *ending = &run->ending;

    json_put_text(json, "image",
                  run->has_digest ? digest_text(&run->verified.image.digest).s : NULL);
    json_put_bool(json, "warm", run->is_warm);
    json_put_text(json, "ending", ending_names[ending->kind]);
    json_put_number(json, "status", (uint64_t)ending->status);
    json_put_text(json, "limit", ending->limit);
    json_put_text(json, "error", ending->error.message[0] ? ending->error.message : NULL);
}

static void put_span(struct json_writer *json, const char *key, uint64_t from, uint64_t to)
{
    json_put_raw(json, key, from && to ? units_fraction(to - from).s : "null");
}

static void put_measured(struct json_writer *json, const struct run *run)
{
    AUTO_ARENA struct arena arena = {0};
    const struct worker_summary *summary = &run->worker.summary;
    struct strings reached = result_ceilings_reached(&arena, run);

    json_begin_object(json, "measured_by_host");
    json_put_strings(json, "ceilings_reached", &reached);
    put_span(json, "total_ms", run->marks[MARK_BEGUN], clock_microseconds());
    for (size_t i = MARK_VERIFIED; i < MARK_COUNT; i++)
        put_span(json, span_names[i], run->marks[i - 1], run->marks[i]);
    json_put_number(json, "cpu_ms", run->usage.cpu_ms);
    json_put_number(json, "throttled_ms", run->usage.throttled_ms);
    json_put_number(json, "memory_peak_bytes", run->usage.memory_peak_bytes);
    json_put_number(json, "stdin_bytes", summary->stream_bytes[WIRE_STDIN]);
    json_put_number(json, "stdout_bytes", summary->stream_bytes[WIRE_STDOUT]);
    json_put_number(json, "stderr_bytes", summary->stream_bytes[WIRE_STDERR]);
    json_put_number(json, "disk_bytes", run->disk_usage.counts.bytes);
    json_put_number(json, "disk_operations", run->disk_usage.counts.operations);
    json_put_number(json, "output_entries", summary->outputs.written_entries);
    json_put_number(json, "output_bytes", summary->outputs.written_bytes);
    json_end_object(json);
}

static void put_reported(struct json_writer *json, const struct run *run)
{
    const struct wire_exit *exit = &run->worker.exit;

    if (!run->worker.has_exit || exit->kind > WIRE_EXIT_SIGNAL) {
        json_put_raw(json, "reported_by_guest", "null");
        return;
    }
    json_begin_object(json, "reported_by_guest");
    json_put_number(json, exit->kind == WIRE_EXIT_SIGNAL ? "signal" : "exit_status", exit->code);
    json_put_number(json, "memory_peak_bytes", exit->memory_peak);
    json_put_bool(json, "out_of_memory", run->worker.summary.lacked_memory);
    json_put_number(json, "scratch_used_bytes", exit->scratch_used);
    json_put_bool(json, "scratch_full", result_guest_filled_scratch(run));
    json_end_object(json);
}

static void put_result(struct json_writer *json, const struct run *run)
{
    json_begin_object(json, NULL);
    json_put_number(json, "format", RESULT_FORMAT);
    json_put_text(json, "run", run->folder.id);
    json_put_text(json, "name", run->folder.name);
    result_put_ending(json, run);
    json_put_text(json, "monitor", run->monitor.kind ? run->monitor.kind->name : NULL);
    json_put_text(json, "accelerator", run->request->flags.emulate ? "emulation" : "kvm");
    if (run->permit.plan)
        result_put_limits(json, "limits", &run->permit.limits);
    else
        json_put_raw(json, "limits", "null");
    put_measured(json, run);
    put_reported(json, run);
    input_report_put(json, run);
    output_report_put(json, run);
    if (run->workspace.is_kept) {
        json_begin_object(json, "changes");
        change_report_put(json, run);
        json_end_object(json);
    }
    json_begin_object(json, "audit");
    json_put_text(json, "path", run->audit.path);
    json_put_text(json, "head", run->audit.count ? digest_text(&run->audit.head).s : NULL);
    json_end_object(json);
    json_end_object(json);
}

static bool write_stream(const char *path, const struct buffer *text, struct error *err)
{
    AUTO_CLOSE int fd =
        open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (is_shared(path) ? O_APPEND : O_TRUNC), 0666);

    return fd >= 0 ? fd_write(fd, text->data, text->size, err) : error_system(err, "can't open");
}

/* Writing to a pipe, a terminal or a socket, and even opening one, can wait for ever. */
static bool may_block(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool result_write(struct run *run, struct buffer *unsent, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *path = run->request->result;
    bool is_written = true;

    if (!run->has_result)
        return true;
    put_result(&(struct json_writer){.out = &text, .indent_levels = 2}, run);
    if (run->result.temporary_path && run->result.fd >= 0)
        is_written = fd_write(run->result.fd, text.data, text.size, err) &&
                     draft_commit(&run->result, path, DRAFT_REPLACE, err);
    else if (may_block(path))
        buffer_append(unsent, text.data, text.size);
    else if (is_stream(path) && !folder_exists(path))
        is_written = write_stream(path, &text, err);
    return is_written || error_wrap(err, "--result %s", text_printable(path).s);
}

bool result_send(const struct run *run, const struct buffer *unsent, struct error *err)
{
    const char *path = run->request->result;

    return unsent->size == 0 || write_stream(path, unsent, err) ||
           error_wrap(err, "--result %s", text_printable(path).s);
}
