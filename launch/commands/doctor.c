/* hutch doctor: the host's side of the trusted computing base, and what this host lacks. */
#include <stdio.h>

#include "base/command.h"
#include "base/text.h"
#include "base/version.h"
#include "launch/run/host_checks.h"

static void print_json(const struct host *host, const struct strings *versions,
                       const struct host_checks *checks)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 3};

    json_begin_object(&json, NULL);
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

static void print_text(const struct host *host, const struct strings *versions,
                       const struct host_checks *checks)
{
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

static bool run_doctor(struct invocation *call, struct error *err)
{
    AUTO_HOST struct host host = {0};
    struct host_checks checks = host_check(call->arena, &host);
    struct strings versions = host_packages(call->arena, &host);

    (void)err;
    (option_wants_json(call) ? print_json : print_text)(&host, &versions, &checks);
    LIST_EACH (check, &checks)
        if (!check->is_fine)
            call->status = STATUS_NO;
    return true;
}

const struct command launch_command_doctor = {
    .name = "doctor",
    .group = GROUP_HOST,
    .summary = "explain this host: what hutch trusts here, and what is lacking",
    .description =
        "Lists the launcher, QEMU, the firmware and their libraries, with the start of\n"
        "each SHA-256 (all of it in JSON) and its package. Then it builds a jail and\n"
        "cgroups as a run would. Exits with 1 if anything is lacking, and gives the remedy.",
    .examples = "hutch doctor\n"
                "hutch doctor --format json",
    .options = (const struct command_option[]){OPTION_FORMAT_JSON, {0}},
    .run = run_doctor,
};
