/* The change set that a live run keeps, in case it is killed before its last report. */
#include "base/clock.h"
#include "base/folder.h"
#include "base/message.h"
#include "launch/disks/change_store.h"
#include "launch/run/run.h"

/* The pause after an interim report is at least this long, and so many times as long as it took. */
#define INTERIM_PAUSE_MS 10000
#define INTERIM_PAUSE_FACTOR 20

/* A rollback needs nothing of the guest, and may be the cure for one that hangs. */
static bool is_over_or_undone(const struct run *run)
{
    return change_report_is_over(run) || requests_have_queued(run, "rollback");
}

/* A task. The run's folder was made without a sync. */
static bool keep_interim(struct run *run, void *keeping, struct error *err)
{
    return path_sync_name(run->folder.path, err) && change_report_store(run, keeping, err);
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

    if (!change_report_fetch(run, is_over_or_undone, &keeping, err))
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
void interim_report_refresh(struct run *run)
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

void interim_report_roll_back(struct run *run)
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

void interim_report_remove(struct run *run)
{
    struct error ignored;

    remove_interim(run, &run->workspace.interim.number, &ignored);
}

bool interim_report_adopt(struct run *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct run_workspace *workspace = &run->workspace;
    struct stored_changes files =
        change_store_locate_interim(&arena, run->folder.path, workspace->interim.number);

    if (!change_store_adopt(&files, run->folder.label, err))
        return false;
    workspace->last = workspace->interim.notice;
    workspace->digest = workspace->interim.digest;
    return true;
}
