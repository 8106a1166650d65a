/* hutch changes: lists the change sets, or shows one, of a run that has ended or still goes on. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/run/client.h"
#include "workspace/kept.h"
#include "workspace/viewer.h"

static void put_summary(struct json_writer *json, const struct change_summary *summary)
{
    json_begin_object(json, NULL);
    json_put_text(json, "run", summary->run);
    json_put_text(json, "name", summary->name);
    json_put_digest(json, "image", &summary->image);
    json_put_text(json, "image_name", summary->image_name);
    json_put_number(json, "files", summary->files);
    json_put_number(json, "size_bytes", summary->size);
    json_put_text(json, "folder", summary->folder);
    json_end_object(json);
}

static bool list(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer document = {0};
    AUTO_BUFFER struct buffer table = {0};
    struct json_writer json = {.out = &document, .indent_levels = 2};
    struct change_store store;
    const char *runs = NULL;
    struct strings live;

    if (!run_folder_sweep(call->arena, &runs, &live, err) ||
        !change_store_list(call->arena, &store, err))
        return false;
    json_begin_object(&json, NULL);
    json_begin_array(&json, "runs");
    buffer_printf(&table, "%-24s  %-16s %-16s %7s %9s  %s\n", "RUN", "NAME", "IMAGE", "FILES",
                  "SIZE", "FOLDER");
    LIST_EACH (stored, &store) {
        AUTO_KEPT_CHANGES struct kept_changes kept = KEPT_CHANGES_INIT;
        const struct change_summary *summary = &kept.summary;

        if (stored->size == 0)
            continue;
        if (!kept_open(call->arena, *stored, &kept, err)) {
            if (err->system_errno != ENOENT)
                message_warning("%s", err->message);
            continue;
        }
        put_summary(&json, summary);
        buffer_printf(&table, "%-24s  %-16s %-16s %7" PRIu64 " %9s  %s\n", summary->run,
                      text_equal(summary->name, summary->run) ? "-" : summary->name,
                      summary->image_name, summary->files, units_size(summary->size).s,
                      text_printable(summary->folder).s);
    }
    json_end_array(&json);
    json_end_object(&json);
    fputs(buffer_text(option_wants_json(call) ? &document : &table), stdout);
    return true;
}

/* The run puts them in its own folder. If it ends meanwhile, its last report stands in. */
static bool open_live(struct arena *arena, const char *folder, struct kept_changes *kept,
                      struct error *err)
{
    const cJSON *answer = NULL;
    struct error ignored;

    if (client_call_folder(arena, folder, "changes", NULL, &answer, err) &&
        kept_open(arena, change_store_locate(arena, folder, json_text(answer, "value")), kept, err))
        return kept_remove(kept, err);
    kept_close(kept);
    return kept_find(arena, strrchr(folder, '/') + 1, kept, &ignored);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_KEPT_CHANGES struct kept_changes kept = KEPT_CHANGES_INIT;
    const char *format = option_given(call, "format") ? option_value(call, "format") : "text";
    const char *name = operand_or(call, 0, NULL);
    const char *live = NULL;

    if (!name && text_equal(format, "patch"))
        return error_set(err, ERROR_USAGE, "--format patch needs a RUN");
    if (!name)
        return list(call, err);
    if (!(run_folder_find(call->arena, name, &live, err)
              ? open_live(call->arena, live, &kept, err)
              : kept_find(call->arena, name, &kept, err)))
        return false;
    if (kept_is_applied(&kept)) {
        if (!file_open(kept.files.applied, &kept.records_fd, &(uint64_t){0}, err))
            return error_set(err, ERROR_MISSING, "the changes of %s have been applied%s%s",
                             kept.summary.run, kept.summary.branch ? " to the branch " : "",
                             text_printable(kept.summary.branch ? kept.summary.branch : "").s);
        message_note("these changes have been applied");
    }
    if (!viewer_show(kept.summary_fd, kept.records_fd, format, STDOUT_FILENO, &call->status, err))
        return false;
    if (call->status == STATUS_NO)
        message_warning("some of the guest's changes did not come back");
    return true;
}

const struct command command_changes = {
    .name = "changes",
    .group = GROUP_RUN,
    .summary = "show what a guest changed in its workspace",
    .operands = "[RUN]",
    .description =
        "RUN is a name or an id, of a run that has ended or still goes on. What could run\n"
        "code on this machine comes first. The patch is one that `git apply` takes. The\n"
        "status is 1 if some of the guest's changes did not come back. Without RUN, it\n"
        "lists the ended runs whose changes wait.",
    .examples = "hutch changes\nhutch changes fix\nhutch changes fix --format patch >fix.patch",
    .options =
        (const struct command_option[]){
            {"format", "text|patch|json", .help = "how to print the changes"}, {0}},
    .max_operands = 1,
    .run = run,
};
