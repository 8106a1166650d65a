/* Starts a launcher, talks to the probe behind it, and reads what the run left on record. */
#include "check/probe.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "check/canary.h"
#include "check/site.h"
#include "check/watch.h"
#include "launch/run/run.h"

/* Far above what a probe prints, and what its run leaves in a result or a log. */
#define TEXT_MAX (4 * MIB)
#define READ_SIZE (64 * KIB)
#define FLOOD_FACTOR 4

static const char *path_of(const struct probe *probe, const char *suffix)
{
    return arena_printf(probe->check->arena, "%s.%s", probe->name, suffix);
}

bool probe_launch_on(struct check *check, struct probe *probe, const char *words, int answers,
                     int output, struct error *err)
{
    AUTO_CLOSE int input = -1;
    struct strings arguments;

    *probe = (struct probe){.check = check,
                            .name = arena_printf(check->arena, "probe-%u", ++check->runs),
                            .orders = -1,
                            .answers = answers};
    AUTO_CLOSE int errors = open(path_of(probe, "stderr"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (errors < 0)
        return error_system(err, "can't write in %s", text_printable(check->folder).s);

    const char *line =
        arena_printf(check->arena, "run --name %s --result %s %s %s", probe->name,
                     path_of(probe, "json"), check->emulate ? "--emulate" : "", words);
    return site_command(check->arena, "hutch-launch", line, &arguments, err) &&
           process_pipe(&input, &probe->orders, err) &&
           process_start(&(struct process_plan){.arguments = arguments.items,
                                                .fds = (int[]){input, output, errors},
                                                .fd_count = 3},
                         &probe->launcher, err);
}

bool probe_launch(struct check *check, struct probe *probe, const char *words, struct error *err)
{
    AUTO_CLOSE int output = -1;
    int answers = -1;

    return process_pipe(&answers, &output, err) &&
           probe_launch_on(check, probe, words, answers, output, err);
}

/* False at the end of its stdout, or if it stays silent. */
static bool listen_to(struct probe *probe)
{
    if (probe->heard.size > TEXT_MAX ||
        poll(&(struct pollfd){probe->answers, POLLIN, 0}, 1, PROBE_PATIENCE_MS) <= 0)
        return false;
    ssize_t count = read(probe->answers, buffer_reserve(&probe->heard, READ_SIZE), READ_SIZE);
    buffer_commit(&probe->heard, (size_t)LARGER(count, 0));
    return count > 0;
}

bool probe_finish(struct probe *probe, struct error *err)
{
    struct arena *arena = probe->check->arena;
    pid_t launcher = probe->launcher;
    struct bytes errors;

    if (!launcher)
        return true;
    probe->launcher = 0;
    fd_close(&probe->orders);
    while (listen_to(probe))
        continue;
    if (!watch_ends(launcher, PROBE_PATIENCE_MS))
        kill(launcher, SIGKILL);
    if (!process_wait(launcher, &probe->status, err) ||
        !file_read(arena, path_of(probe, "stderr"), TEXT_MAX, &errors, err))
        return false;
    probe->stderr_text = errors.data;
    return !file_exists(path_of(probe, "json")) ||
           json_load(arena, path_of(probe, "json"), TEXT_MAX, &probe->result, err);
}

void probe_close(struct probe *probe)
{
    struct error ignored;

    if (!probe->check)
        return;
    if (!probe_finish(probe, &ignored))
        probe->result = NULL;
    fd_close(&probe->orders);
    fd_close(&probe->answers);
    buffer_free(&probe->heard);
}

static const char *complaint(const struct probe *probe)
{
    const char *error = json_text(probe->result, "error");
    const char *said = probe->stderr_text ? probe->stderr_text : "";

    return error ? error : arena_copy(probe->check->arena, said, strcspn(said, "\n"));
}

static bool explain_silence(struct probe *probe, struct error *err)
{
    return probe_finish(probe, err) &&
           error_set(err, ERROR_FAILED, "the probe did not answer, and its run ended with %d: %s",
                     probe->status, complaint(probe));
}

bool probe_tell(struct probe *probe, const char *order, struct error *err)
{
    const char *line = arena_printf(probe->check->arena, "%s\n", order);

    if (strchr(order, '\n'))
        return error_set(err, ERROR_INVALID, "the path of the temporary folder holds a line end");
    return fd_write(probe->orders, line, strlen(line), err) || explain_silence(probe, err);
}

bool probe_hear(struct probe *probe, const char **answer_out, struct error *err)
{
    while (!strchr(buffer_text(&probe->heard), '\n'))
        if (!listen_to(probe))
            return explain_silence(probe, err) && error_failure();

    size_t length = strcspn(probe->heard.data, "\n");
    *answer_out = arena_copy(probe->check->arena, probe->heard.data, length);
    buffer_consume(&probe->heard, length + 1);
    return true;
}

bool probe_ask(struct probe *probe, const char **answer_out, struct error *err, const char *format,
               ...)
{
    AUTO_BUFFER struct buffer order = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&order, format, arguments);
    va_end(arguments);
    return probe_tell(probe, buffer_text(&order), err) && probe_hear(probe, answer_out, err);
}

bool probe_do(struct probe *probe, struct error *err, const char *format, ...)
{
    AUTO_BUFFER struct buffer order = {0};
    const char *answer = NULL;
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&order, format, arguments);
    va_end(arguments);
    return probe_ask(probe, &answer, err, "%s", buffer_text(&order)) &&
           trial_control(text_equal(answer, "done"), err, "to `%s` the probe said \"%s\"",
                         buffer_text(&order), answer);
}

bool probe_boot(struct check *check, struct probe *probe, const char *words, struct error *err)
{
    const char *role = NULL;

    if (!probe_launch(check, probe, words, err) || !probe_ask(probe, &role, err, "hello") ||
        !trial_control(text_equal(role, "init") == text_starts_with(words, ROGUE), err,
                       "the probe runs as \"%s\"", role))
        return false;

    const char *name = check->monitor == &monitor_qemu ? "qemu" : check->monitor->title;
    struct pids children = watch_children(check->arena, probe->launcher);
    LIST_EACH (child, &children)
        if (text_starts_with(watch_text(check->arena, *child, "comm"), name))
            probe->monitor = *child;
    return probe->monitor > 0 ||
           error_set(err, ERROR_FAILED, "the launcher has no %s beneath it", check->monitor->title);
}

bool probe_attempt(struct check *check, const char *words, const char **refusal_out,
                   struct error *err)
{
    AUTO_PROBE struct probe probe = {0};

    if (!probe_launch(check, &probe, words, err) || !probe_finish(&probe, err))
        return false;
    /* Flags that can't be read leave no result. */
    bool is_refused = probe.status == RUN_STATUS_FAILED &&
                      (!probe.result || text_equal(json_text(probe.result, "ending"), "refused"));
    *refusal_out = is_refused ? complaint(&probe) : NULL;
    return true;
}

bool probe_refused_for(const char *refusal, const char *reason, struct error *err)
{
    return trial_control(!refusal || strstr(refusal, reason), err,
                         "the run was refused for another reason: %s", refusal);
}

bool probe_pass(struct check *check, const char *words, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};

    return probe_launch(check, &probe, words, err) && probe_finish(&probe, err) &&
           trial_control(probe.status == 0, err, "`run %s` ended with %d: %s", words, probe.status,
                         complaint(&probe));
}

bool probe_flood(struct check *check, struct probe *probe, const char *words, size_t limit,
                 struct error *err)
{
    return probe_launch(check, probe, words, err) &&
           probe_tell(probe, arena_printf(check->arena, "flood %zu", FLOOD_FACTOR * limit), err) &&
           probe_finish(probe, err) &&
           trial_control(probe->heard.size >= limit, err, "the guest printed only %zu bytes",
                         probe->heard.size);
}

bool probe_find(struct probe *probe, const char *mark, const char **place_out, struct error *err)
{
    if (!probe_ask(probe, place_out, err, "find %s", mark))
        return false;
    if (text_equal(*place_out, "nowhere"))
        *place_out = NULL;
    return true;
}

bool probe_must_find(struct probe *probe, const char *mark, struct error *err)
{
    const char *place = NULL;

    return probe_find(probe, mark, &place, err) &&
           trial_control(place, err, "the probe missed a canary that it had been given");
}

const char *probe_place(struct check *check, const char *place)
{
    return place ? arena_printf(check->arena, "in %s", place) : "nowhere";
}

bool probe_knock(struct probe *probe, const struct server *server, int *connection_out,
                 struct error *err)
{
    struct pollfd watches[] = {{server->fd, POLLIN, 0}, {probe->answers, POLLIN, 0}};
    const char *order = arena_printf(probe->check->arena, "open %s %u", server->host, server->port);

    /* The proxy is no canary, and nor is whatever has the canary's port on its own loopback. */
    if (probe->check->has_proxy)
        return error_set(err, ERROR_FAILED,
                         "the system's policy would send the probe to a proxy, which is no canary");
    if (!probe_tell(probe, order, err))
        return false;
    if (poll(watches, COUNT_OF(watches), PROBE_PATIENCE_MS) <= 0)
        return error_set(err, ERROR_FAILED, "the gate neither connected nor refused");
    *connection_out = canary_accept(server);
    return true;
}

bool probe_reaches(struct probe *probe, const struct server *server, bool *reaches_out,
                   struct error *err)
{
    const char *answer = NULL;
    int connection = -1;

    if (!probe_knock(probe, server, &connection, err))
        return false;
    *reaches_out = connection >= 0;
    fd_close(&connection);
    return probe_hear(probe, &answer, err);
}

bool probe_must_reach(struct probe *probe, struct error *err)
{
    bool is_reached = false;

    return probe_reaches(probe, &probe->check->granted, &is_reached, err) &&
           trial_control(is_reached, err, "the probe did not reach a server that it was granted");
}

bool probe_records(const struct probe *probe, const char *event, struct records *records_out,
                   struct error *err)
{
    struct arena *arena = probe->check->arena;
    const char *path = NULL;
    struct bytes log;

    *records_out = (struct records){0};
    if (!json_need_text(json_get(probe->result, "audit"), "path", &path, err) ||
        !file_read(arena, path, TEXT_MAX, &log, err))
        return error_wrap(err, "reading the audit log");

    struct strings lines = strings_split(arena, log.data, "\n");
    LIST_EACH (line, &lines) {
        const cJSON *record = NULL;
        if (!json_parse(arena, bytes_of_text(*line), &record, err))
            return error_wrap(err, "reading the audit log");
        if (text_equal(json_text(record, "event"), event))
            *list_push(arena, records_out) = json_get(record, "details");
    }
    return true;
}

bool probe_measured(const struct probe *probe, const char *key, uint64_t *figure_out,
                    struct error *err)
{
    return json_need_number(json_get(probe->result, "measured_by_host"), key, figure_out, err);
}
