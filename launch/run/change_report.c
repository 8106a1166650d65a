/* A workspace on its way out. The supervisor hashes the worker's records, and never reads them. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/message.h"
#include "launch/disks/change_store.h"
#include "launch/run/run.h"

/* For the report of a guest that goes on working. */
#define LIVE_REPORT_MS 300000

bool change_report_take(struct run *run, const struct change_notice *notice)
{
    struct run_workspace *workspace = &run->workspace;

    if (!workspace->binding || (!notice->is_last && !workspace->awaits_live) ||
        notice->size > 3 * workspace->room + CHANGE_PATHS_SIZE_MAX + GIB ||
        (notice->files | notice->lost | notice->ignored) > UINT32_MAX)
        return false;
    *(notice->is_last ? &workspace->last : &workspace->live) = *notice;
    workspace->awaits_live &= notice->is_last != 0;
    return true;
}

static void put_counts(struct json_writer *json, const struct run *run,
                       const struct change_notice *notice, const struct digest *digest)
{
    json_put_text(json, "grant", run->workspace.binding->grant->name);
    json_put_bool(json, "whole", notice->is_whole);
    json_put_number(json, "files", notice->files);
    json_put_number(json, "lost", notice->lost);
    json_put_number(json, "ignored", notice->ignored);
    json_put_number(json, "size", notice->size);
    json_put_digest(json, "digest", digest);
}

static void put_summary(struct json_writer *json, const struct run *run,
                        const struct change_keeping *keeping)
{
    json_begin_object(json, NULL);
    json_put_number(json, "format", CHANGE_SET_FORMAT);
    json_put_text(json, "run", run->folder.id);
    json_put_text(json, "name", run->folder.name);
    json_put_digest(json, "image", &run->verified.image.digest);
    json_put_text(json, "image_name", run->permit.plan->name);
    json_put_number(json, "time", (uint64_t)time(NULL));
    json_put_text(json, "folder", run->workspace.binding->value);
    put_counts(json, run, &keeping->notice, &keeping->digest);
    json_put_raw(json, "survey", run->workspace.survey);
    json_end_object(json);
}

bool change_report_store(struct run *run, void *context, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer summary = {0};
    struct change_keeping *keeping = context;
    struct stored_changes files = change_store_locate(&arena, keeping->folder, keeping->label);

    if (ftruncate(keeping->records->fd, (off_t)keeping->notice.size) < 0)
        return error_system(err, "can't write them");
    if (!digest_fd(keeping->records->fd, &keeping->digest, err) ||
        (keeping->notice.size &&
         !draft_commit(keeping->records, files.records, keeping->rule, err)))
        return false;
    put_summary(&(struct json_writer){.out = &summary, .indent_levels = 1}, run, keeping);
    return file_write(files.summary, buffer_bytes(&summary), 0600, keeping->rule, err);
}

bool change_report_is_over(const struct run *run)
{
    return !run->workspace.awaits_live || run->ending.kind != ENDING_NONE;
}

static bool await_report(struct run *run, bool (*is_over)(const struct run *run), struct error *err)
{
    return (run_wait_for(run, is_over, LIVE_REPORT_MS) && !run->workspace.awaits_live) ||
           error_set(err, ERROR_FAILED, "the guest has ended, or does not answer");
}

/* The guest may have read back something other than what it wrote. */
static void doubt_after_failed_write(const struct run *run, struct change_notice *notice)
{
    notice->is_whole = notice->is_whole && !run->disk_usage.counts.failed_writes;
}

/* An earlier report may have been given up on, and be under way still. */
bool change_report_fetch(struct run *run, bool (*is_over)(const struct run *run),
                         struct change_keeping *keeping, struct error *err)
{
    if (!run->workspace.binding)
        return error_set(err, ERROR_MISSING, "the run %s has no workspace", run->folder.name);
    if (!await_report(run, is_over, err) ||
        !draft_open(keeping->records, keeping->folder, 0600, err))
        return false;
    run->workspace.awaits_live = true;
    worker_ask_for_changes(run, keeping->records->fd);
    if (!await_report(run, is_over, err))
        return false;
    keeping->notice = run->workspace.live;
    errno = (int)keeping->notice.cause;
    if (errno)
        return error_system(err, "can't write the changes");
    if (!keeping->notice.is_whole)
        return error_set(err, ERROR_FAILED, "the run is ending");
    doubt_after_failed_write(run, &keeping->notice);
    return true;
}

void change_report_serve(struct run *run, struct control_call *call)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft records = {0};
    struct change_keeping keeping = {.records = &records,
                                     .folder = run->folder.path,
                                     .label = arena_printf(&arena, "%08x", randombytes_random()),
                                     .rule = DRAFT_PASSING};
    struct error err;

    if (change_report_fetch(run, change_report_is_over, &keeping, &err) &&
        (control_caller_is_gone(call) || run_await(run, change_report_store, &keeping, &err)))
        control_answer(call, keeping.label, NULL);
    else
        control_refuse(call, &err);
}

static bool keep_last(struct run *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct run_workspace *workspace = &run->workspace;
    struct change_keeping keeping = {workspace->last, &workspace->records,
                                     .label = run->folder.label, .rule = DRAFT_KEEP};
    bool is_kept = home_path(&arena, HOME_STATE, CHANGE_FOLDER, &keeping.folder, err) &&
                   change_report_store(run, &keeping, err);

    workspace->digest = keeping.digest;
    return is_kept;
}

static void fail_unless_failed(struct run *run, enum ending_kind kind, const struct error *err)
{
    if (run->ending.kind <= ENDING_SIGNAL)
        run->ending = (struct ending){kind, RUN_STATUS_FAILED, NULL, *err};
    else if (kind == ENDING_HOST_FAILURE)
        message_warning("%s", err->message);
}

void change_report_keep(struct run *run)
{
    struct run_workspace *workspace = &run->workspace;
    struct change_notice *last = &workspace->last;
    uint32_t cause = last->cause;
    struct error err, ignored;

    if (!workspace->binding || run->stage < STAGE_RUNNING)
        return;
    if (run->is_saved) {
        interim_report_remove(run);
        return;
    }

    doubt_after_failed_write(run, last);

    bool is_worse = !last->is_whole && workspace->interim.notice.files > last->files;
    bool has_worked = (is_worse && interim_report_adopt(run, &ignored)) || keep_last(run, &err);
    workspace->is_kept =
        has_worked || (workspace->interim.notice.size && interim_report_adopt(run, &ignored));
    errno = (int)cause;
    if (!has_worked || (errno && !error_system(&err, "can't write all of them"))) {
        error_record_context(&err, "keeping the changes to %s", workspace->binding->grant->name);
        fail_unless_failed(run, ENDING_HOST_FAILURE, &err);
    } else if (!last->is_whole || last->lost) {
        error_record(&err, ERROR_FAILED, "not all of the changes to %s came back",
                     workspace->binding->grant->name);
        fail_unless_failed(run, ENDING_OUTPUT_REFUSED, &err);
    }
}

void change_report_print(const struct run *run)
{
    const struct run_workspace *workspace = &run->workspace;
    const struct change_notice *last = &workspace->last;

    if (workspace->is_kept && last->size)
        message_note("%" PRIu64 " file%s changed in %s%s; see `hutch changes %s`", last->files,
                     last->files == 1 ? "" : "s", workspace->binding->grant->name,
                     last->is_whole ? "" : ", and maybe more", run->folder.id);
    else if (workspace->is_kept && last->is_whole)
        message_note("nothing changed in %s", workspace->binding->grant->name);
    if (workspace->binding && run->family.adopted)
        message_note("the changes of its forks are kept apart, and `hutch changes` lists them");
    if (workspace->is_kept && last->ignored)
        message_detail(CHANGE_IGNORED_NOTE, last->ignored, last->ignored == 1 ? " was" : "s were");
    if (workspace->is_kept && last->stranded)
        message_warning(
            "some of the guest's work did not come back; `hutch changes` says where it was");
}

void change_report_put(struct json_writer *json, const struct run *run)
{
    put_counts(json, run, &run->workspace.last, &run->workspace.digest);
}
