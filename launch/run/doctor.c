/* hutch doctor: the host's side of the trusted computing base, and what this host lacks. */
#include "launch/run/doctor.h"

#include <stdio.h>

#include "base/text.h"
#include "base/version.h"
#include "verify/monitor_choice.h"

const struct command_option doctor_options[] = {
    {"without", "data|kvm|logout|building|mirror", "leave out that check", 0, true},
    OPTION_MONITOR("examine this monitor, as `run` would choose it"),
    OPTION_FORMAT_JSON,
    {0},
};

static void print_json(const struct host_survey *survey, const struct strings *versions,
                       const struct host_checks *checks)
{
    const struct host *host = &survey->host;
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 3};

    json_begin_object(&json, NULL);
    json_put_text(&json, "monitor", survey->monitor);
    host_put(&json, "host", host);
    json_begin_object(&json, "packages");
    for (size_t i = 0; i < host->files.count; i++)
        if (*versions->items[i])
            json_put_text(&json, host->files.items[i].path, versions->items[i]);
    json_end_object(&json);
    json_begin_array(&json, "checks");
    LIST_EACH (check, checks) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", check->name);
        json_put_bool(&json, "fine", check->is_fine);
        json_put_text(&json, "finding", check->finding);
        json_put_text(&json, "remedy", check->remedy);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    fputs(buffer_text(&out), stdout);
}

static void print_text(const struct host_survey *survey, const struct strings *versions,
                       const struct host_checks *checks)
{
    const struct host *host = &survey->host;

    printf("hutch " HUTCH_VERSION " trusts these files of the host, and its kernel:\n");
    for (size_t i = 0; i < host->files.count; i++) {
        const struct host_file *file = &host->files.items[i];
        printf("  %-8s  %.16s  %-50s  %s\n", file->role, digest_hex(&file->digest).s,
               text_printable(file->path).s, text_printable(versions->items[i]).s);
    }
    putchar('\n');
    LIST_EACH (check, checks) {
        printf("%-7s  %-8s  %s\n", check->is_fine ? "fine" : "LACKING", check->name,
               text_printable(check->finding).s);
        if (check->remedy)
            printf("%-17s  help: %s\n", "", text_printable(check->remedy).s);
    }
}

void doctor_report(struct invocation *call, const struct host_checks *others)
{
    struct host_survey survey = {0};
    struct strings without = option_values(call, "without");
    struct host_checks made = host_check(call->arena, option_value(call, "monitor"), &survey);
    struct host_checks checks = {0};
    struct strings versions = host_packages(call->arena, &survey.host);

    LIST_EACH (check, others)
        *list_push(call->arena, &made) = *check;
    LIST_EACH (check, &made) {
        if (strings_contain(&without, check->name))
            continue;
        *list_push(call->arena, &checks) = *check;
        call->status = check->is_fine ? call->status : STATUS_NO;
    }
    (option_wants_json(call) ? print_json : print_text)(&survey, &versions, &checks);
    host_close(&survey.host);
}
