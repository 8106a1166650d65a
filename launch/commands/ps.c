/* hutch ps: lists this user's live runs. */
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/command.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/confine/privilege.h"
#include "launch/run/client.h"

/* For all runs together. One that does not answer must not hold up the list for long. */
#define ANSWER_WAIT_MS 2000

#define ROW "%-24s  %-16s  %-12s  %-9s  %-8s  %-8s  %-8s  %s\n"

static struct printable text_in(const cJSON *status, const char *key)
{
    const char *text = json_text(status, key);
    return text_printable(text ? text : "-");
}

static void print_row(struct arena *arena, const cJSON *status)
{
    uint64_t cpu_ms = json_number_or(status, "cpu_ms", 0);
    uint64_t memory = json_number_or(status, "memory_peak_bytes", 0);
    struct printable digest = text_in(status, "digest");

    printf(ROW, text_in(status, "name").s, text_in(status, "image").s,
           arena_printf(arena, "%.12s", digest.s + strlen("sha256:")),
           text_in(status, "accelerator").s, units_duration(json_number_or(status, "age_ms", 0)).s,
           cpu_ms ? units_duration(cpu_ms).s : "-", memory ? units_size(memory).s : "-",
           text_in(status, "band").s);
}

static void put_run(struct json_writer *json, const char *label, const cJSON *status,
                    bool is_suspended)
{
    char text[CONTROL_MESSAGE_MAX];

    if (status && cJSON_PrintPreallocated((cJSON *)status, text, sizeof text, false)) {
        json_put_raw(json, NULL, text);
    } else {
        json_begin_object(json, NULL);
        json_put_bytes(json, "id", (struct bytes){label, strcspn(label, ".")});
        json_put_text(json, "name", run_label_name(label));
        json_put_bool(json, "suspended", is_suspended);
        json_end_object(json);
    }
}

static bool run_ps(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 2};
    const char *runs = NULL;
    struct strings live;

    if (!run_folder_sweep(call->arena, &runs, &live, err))
        return false;

    /* All are asked before any is waited for. */
    struct control_client *clients = arena_array(call->arena, live.count + 1, sizeof *clients);
    uint64_t deadline = clock_milliseconds() + ANSWER_WAIT_MS;
    privilege_raise_descriptors();
    for (size_t i = 0; i < live.count; i++)
        if (!client_send(path_join(call->arena, runs, live.items[i]), "status", "", &clients[i],
                         err))
            client_close(&clients[i]);

    if (!option_wants_json(call))
        printf(ROW, "RUN", "IMAGE", "DIGEST", "UNDER", "AGE", "CPU", "MEMORY", "BAND");
    json_begin_object(&json, NULL);
    json_begin_array(&json, "runs");
    LIST_EACH (label, &live) {
        struct control_client *client = &clients[label - live.items];
        bool is_suspended = client->fd >= 0 && client_run_is_suspended(client);
        uint64_t left = deadline - SMALLER(deadline, clock_milliseconds());
        const cJSON *status = NULL;
        bool answered = client->fd >= 0 && !is_suspended &&
                        poll(&(struct pollfd){client->fd, POLLIN, 0}, 1, (int)left) > 0 &&
                        client_receive(call->arena, client, &status, err);

        client_close(client);
        if (option_wants_json(call))
            put_run(&json, *label, answered ? status : NULL, is_suspended);
        else if (answered)
            print_row(call->arena, status);
        else
            printf("%-24s  (%s)\n", text_printable(run_label_name(*label)).s,
                   is_suspended ? "suspended" : "starting or ending");
    }
    json_end_array(&json);
    json_end_object(&json);
    if (option_wants_json(call))
        fputs(buffer_text(&out), stdout);
    return true;
}

const struct command launch_command_ps = {
    .name = "ps",
    .group = GROUP_RUN,
    .summary = "list your live runs",
    .description =
        "Lists the runs that you have started and that have not ended, oldest first. CPU\n"
        "time and peak memory are what the host's kernel has counted so far.",
    .examples = "hutch ps\n"
                "hutch ps --format json",
    .options = (const struct command_option[]){OPTION_FORMAT_JSON, {0}},
    .run = run_ps,
};
