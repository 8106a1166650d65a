/* A workspace on its way out. The supervisor hashes the worker's records, and never reads them. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/message.h"
#include "launch/disks/change_store.h"
#include "launch/run/run.h"

/* For the report of a guest that goes on working. */
#define LIVE_REPORT_MS 300000

/* The pause after an interim report is at least this long, and so many times as long as it took. */
#define INTERIM_PAUSE_MS 10000
#define INTERIM_PAUSE_FACTOR 20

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

struct change_keeping {
    struct change_notice notice;
    struct draft *records;
    const char *folder, *label;
    enum draft_rule rule;
    struct digest digest;
};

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

/* It may be a task. */
static bool keep(struct run *run, void *context, struct error *err)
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

static bool has_answer_or_end(const struct run *run)
{
    return !run->workspace.awaits_live || run->ending.kind != ENDING_NONE;
}

/* A rollback needs nothing of the guest, and may be the cure for one that hangs. */
static bool has_answer_or_end_or_rollback(const struct run *run)
{
    return has_answer_or_end(run) || requests_have_queued(run, "rollback");
}

static bool await_report(struct run *run, bool (*is_over)(const struct run *run), struct error *err)
{
    return (run_wait_for(run, is_over, LIVE_REPORT_MS) && !run->workspace.awaits_live) ||
           error_set(err, ERROR_FAILED, "the guest has ended, or does not answer");
}

/* An earlier report may have been given up on, and be under way still. */
static bool fetch_report(struct run *run, bool (*is_over)(const struct run *run),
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
    return keeping->notice.is_whole || error_set(err, ERROR_FAILED, "the run is ending");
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

    if (fetch_report(run, has_answer_or_end, &keeping, &err) &&
        (control_caller_is_gone(call) || run_await(run, keep, &keeping, &err)))
        control_answer(call, keeping.label, NULL);
    else
        control_refuse(call, &err);
}

/* A task. The run's folder was made without a sync. */
static bool keep_interim(struct run *run, void *keeping, struct error *err)
{
    return path_sync_name(run->folder.path, err) && keep(run, keeping, err);
}

/* A task. The summary goes first, since a sweep takes it to have its records. */
static bool remove_interim(struct run *run, void *number, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct stored_changes files =
        change_store_locate_interim(&arena, run->folder.path, *(const unsigned *)number);

    return folder_remove_synced(files.summary, err) && folder_remove(files.records, err);
}

static bool replace_interim(struct run *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft records = {0};
    struct interim_report *interim = &run->workspace.interim;
    unsigned earlier = interim->number;
    struct change_keeping keeping = {
        .records = &records,
        .folder = run->folder.path,
        .label = change_store_locate_interim(&arena, run->folder.path, earlier + 1).label,
        .rule = DRAFT_REPLACE};

    if (!fetch_report(run, has_answer_or_end_or_rollback, &keeping, err))
        return false;
    keeping.notice.is_whole = false;
    if (keeping.notice.size && !run_await(run, keep_interim, &keeping, err))
        return false;
    interim->number++;
    interim->notice = keeping.notice;
    interim->digest = keeping.digest;
    return run_await(run, remove_interim, &earlier, err);
}

/* Init does nothing else while it reports, so a report must not reach into the grace. */
static bool nears_its_end(const struct run *run, uint64_t now)
{
    return run->ending.kind != ENDING_NONE || run->grace.cause.kind != ENDING_NONE ||
           run->deadlines.stop != LIMIT_NONE ||
           run->deadlines.time < now + 2 * run->workspace.interim.took_ms;
}

/* A guest that has not used its disks has changed nothing, or will use them in a few seconds. */
void change_report_refresh(struct run *run)
{
    const struct disk_counts counts = run->disk_usage.counts;
    struct interim_report *interim = &run->workspace.interim;
    uint64_t now = clock_milliseconds(), began = run->awake_ms;
    struct error ignored;

    if (!interim->due)
        *interim = (struct interim_report){.due = now + INTERIM_PAUSE_MS, .operations = LIMIT_NONE};
    if (!run->workspace.binding || now < interim->due || counts.operations == interim->operations ||
        counts.failed_writes || run->workspace.awaits_live || nears_its_end(run, now))
        return;
    if (replace_interim(run, &ignored))
        interim->operations = counts.operations;
    interim->took_ms = run->awake_ms - began;
    interim->due =
        clock_milliseconds() + LARGER(INTERIM_PAUSE_MS, INTERIM_PAUSE_FACTOR * interim->took_ms);
}

void change_report_roll_back(struct run *run)
{
    struct interim_report *interim = &run->workspace.interim;
    bool has_files = interim->notice.size > 0;
    struct error err;

    *interim = (struct interim_report){
        interim->number, .due = SMALLER(interim->due, clock_milliseconds() + INTERIM_PAUSE_MS),
        .operations = LIMIT_NONE};
    if (has_files && !run_await(run, remove_interim, &interim->number, &err))
        message_warning("%s", err.message);
}

static bool keep_last(struct run *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct run_workspace *workspace = &run->workspace;
    struct change_keeping keeping = {workspace->last, &workspace->records,
                                     .label = run->folder.label, .rule = DRAFT_KEEP};
    bool is_kept = home_path(&arena, HOME_STATE, CHANGE_FOLDER, &keeping.folder, err) &&
                   keep(run, &keeping, err);

    workspace->digest = keeping.digest;
    return is_kept;
}

static bool fall_back_on_interim(struct run *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct run_workspace *workspace = &run->workspace;
    struct stored_changes files =
        change_store_locate_interim(&arena, run->folder.path, workspace->interim.number);

    workspace->last = workspace->interim.notice;
    workspace->digest = workspace->interim.digest;
    return change_store_adopt(&files, run->folder.label, err);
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
        remove_interim(run, &workspace->interim.number, &ignored);
        return;
    }

    /* The guest may have read back something other than what it wrote. */
    last->is_whole = last->is_whole && !run->disk_usage.counts.failed_writes;

    bool has_worked = !last->is_whole && workspace->interim.notice.files > last->files
                          ? fall_back_on_interim(run, &err)
                          : keep_last(run, &err);
    workspace->is_kept =
        has_worked || (workspace->interim.notice.size && fall_back_on_interim(run, &ignored));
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
