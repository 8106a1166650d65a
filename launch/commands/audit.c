/* hutch audit: shows and verifies the records of runs. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/audit/reader.h"
#include "launch/run/folder.h"

static const char *const state_names[] = {
    [AUDIT_ENDED] = "ended",     [AUDIT_RUNNING] = "running", [AUDIT_CRASHED] = "crashed",
    [AUDIT_CUT_OFF] = "cut-off", [AUDIT_ALTERED] = "altered", [AUDIT_UNREADABLE] = "unreadable",
};

struct audit_file {
    const char *path;
    const char *label; /* of the run that it must belong to; NULL if it was named by its path */
};

struct audit_files LIST_OF(struct audit_file);

/* The sweep is what tells a crash from a log that was cut off. A reader can do without it. */
static void note_crashes(struct arena *arena)
{
    const char *runs = NULL;
    struct strings live;
    struct error err;

    if (home_path(arena, HOME_STATE, "runs", &runs, &err) && folder_exists(runs) &&
        !run_folder_sweep(arena, &runs, &live, &err))
        message_warning("the log of a run that crashed may be called cut-off: %s", err.message);
}

static bool find_logs(struct arena *arena, const char *run, struct audit_files *logs,
                      struct error *err)
{
    const char *folder = NULL;
    struct strings labels;
    struct stat status;

    if (run && (strchr(run, '/') || (text_ends_with(run, AUDIT_SUFFIX) && file_exists(run)))) {
        list_push(arena, logs)->path = run;
        return lstat(run, &status) == 0 ||
               error_system(err, "can't open %s", text_printable(run).s);
    }
    if (!audit_list(arena, &folder, &labels, err))
        return false;
    LIST_EACH (label, &labels)
        if (!run || run_label_matches(*label, run))
            *list_push(arena, logs) = (struct audit_file){
                arena_printf(arena, "%s/%s" AUDIT_SUFFIX, folder, *label), *label};
    return !run || logs->count > 0 ||
           error_set(err, ERROR_MISSING, "%s has no log of a run called \"%s\"",
                     text_printable(folder).s, text_printable(run).s);
}

static void show_json(struct bytes line, const cJSON *record)
{
    (void)record;
    fwrite(line.data, 1, line.size, stdout);
}

/* A long value, such as the list of the host's files, is left to --format json. */
static void show_text(struct bytes line, const cJSON *record)
{
    char value[sizeof(struct printable)];

    (void)line;
    printf("%s  %-8s", text_printable(json_text(record, "time")).s,
           text_printable(json_text(record, "event")).s);
    JSON_EACH (field, json_get(record, "details")) {
        bool fits = cJSON_PrintPreallocated((cJSON *)field, value, sizeof value, false);
        printf(" %s=%s", text_printable(field->string ? field->string : "").s,
               fits ? text_printable(value).s : "...");
    }
    putchar('\n');
}

static bool has_head(const struct audit_verdict *verdict, const char *head)
{
    return verdict->count > 0 && text_equal(head, digest_text(&verdict->head).s);
}

/* HEAD is the last record that the log must have, or NULL. */
static struct audit_verdict judge(struct invocation *call, const struct audit_file *log,
                                  const struct public_key *key, const char *head, bool shows)
{
    struct audit_verdict verdict = audit_check_file(call->arena, log->path, key,
                                                    !shows                    ? NULL
                                                    : option_wants_json(call) ? show_json
                                                                              : show_text);
    const char *mismatch = NULL;

    if (log->label && verdict.run && !run_label_matches(log->label, verdict.run))
        mismatch = "it is the log of another run";
    else if (head && verdict.state != AUDIT_ALTERED && verdict.state != AUDIT_UNREADABLE &&
             !has_head(&verdict, head))
        mismatch = "its last record is not the one that --head names";
    if (mismatch) {
        verdict.state = AUDIT_ALTERED;
        verdict.problem = mismatch;
    }
    return verdict;
}

static void put_verdict(struct json_writer *json, const struct audit_file *log,
                        const struct audit_verdict *verdict)
{
    json_begin_object(json, NULL);
    json_put_text(json, "run", verdict->run);
    json_put_text(json, "path", log->path);
    json_put_text(json, "state", state_names[verdict->state]);
    json_put_text(json, "problem", verdict->problem);
    json_put_number(json, "records", verdict->count);
    json_put_text(json, "head", verdict->count ? digest_text(&verdict->head).s : NULL);
    json_end_object(json);
}

static bool run_audit(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 2};
    bool shows = text_equal(call->operands.items[0], "show");
    struct audit_files logs = {0};
    struct public_key key;
    const char *head = option_value(call, "head");
    bool lacks_head = head;

    if (!shows && !text_equal(call->operands.items[0], "verify"))
        return error_set(err, ERROR_USAGE, "\"%s\" is neither show nor verify",
                         text_printable(call->operands.items[0]).s);
    note_crashes(call->arena);
    if (!find_logs(call->arena, operand_or(call, 1, NULL), &logs, err))
        return false;
    if (logs.count == 0)
        message_note("no run has been recorded");
    else if (option_given(call, "key") ? !key_load(option_value(call, "key"), &key, err)
                                       : !key_load_own(KEY_AUDIT, &key, err))
        return error_help(err, "name the audit.pub of the host that wrote the log with --key");

    json_begin_object(&json, NULL);
    json_begin_array(&json, "logs");
    LIST_EACH (log, &logs) {
        struct printable name = text_printable(log->label ? log->label : log->path);

        if (shows && !option_wants_json(call))
            printf("%srun %s\n", log == logs.items ? "" : "\n", name.s);

        /* A head is that of one run, so among several logs it says nothing of any in particular. */
        struct audit_verdict verdict = judge(call, log, &key, logs.count == 1 ? head : NULL, shows);
        lacks_head = lacks_head && !has_head(&verdict, head);
        put_verdict(&json, log, &verdict);
        if (verdict.problem || (verdict.state == AUDIT_CRASHED && !shows))
            call->status = STATUS_NO;
        if (shows && verdict.problem)
            message_warning("%s: %s: %s", name.s, state_names[verdict.state], verdict.problem);
        else if (!shows && !option_wants_json(call))
            printf("%s: %s: %s\n", name.s, state_names[verdict.state],
                   verdict.problem ? text_printable(verdict.problem).s
                                   : arena_printf(call->arena, "%" PRIu64 " sound records, head %s",
                                                  verdict.count, digest_text(&verdict.head).s));
    }
    json_end_array(&json);
    json_end_object(&json);
    if (!shows && option_wants_json(call))
        fputs(buffer_text(&out), stdout);
    if (!lacks_head || logs.count == 1)
        return true;
    fflush(stdout);
    error_set(err, ERROR_UNTRUSTED, "no log ends with the record that --head names");
    return error_help(err, "that run's log was changed or removed; its id is in its --result");
}

const struct command launch_command_audit = {
    .name = "audit",
    .group = GROUP_TRUST,
    .summary = "show or verify the record of one run, or of all",
    .operands = "show|verify [RUN]",
    .description =
        "RUN is a run's id, its name, or the path of a log. `show` prints the records\n"
        "whose signatures hold. `verify` calls each log ended, running, crashed, cut-off,\n"
        "altered or unreadable, and exits with 1 unless all are ended or running.",
    .examples = "hutch audit show web\n"
                "hutch audit verify\n"
                "hutch audit verify ./copy.jsonl --key audit.pub --head sha256:...",
    .options =
        (const struct command_option[]){
            {"key", "PUB", .help = "the audit key of the host that wrote the log"},
            {"head", "DIGEST", .help = "the last record, as the run's --result gave it"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 2,
    .run = run_audit,
};
