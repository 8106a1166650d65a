/* Writes a record for each of a guest's entries that is a change, and is not ignored. */
#include "launch/worker/changes.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "guest/ignore.h"
#include "launch/disks/input_lookup.h"

#define broken(...) error_set(err, ERROR_INVALID, __VA_ARGS__)

static const struct {
    bool is_known, has_content;
    enum path_kind kind;
} entry_kinds[] = {
    [WIRE_ENTRY_FOLDER] = {true, false, PATH_FOLDER},
    [WIRE_ENTRY_FILE] = {true, true, PATH_FILE},
    [WIRE_ENTRY_EXECUTABLE] = {true, true, PATH_EXECUTABLE},
    [WIRE_ENTRY_LINK] = {true, true, PATH_LINK},
    [WIRE_ENTRY_TOO_LARGE] = {true, false, PATH_LOST},
    [WIRE_ENTRY_DELETED] = {true, false, PATH_ABSENT},
    [WIRE_ENTRY_MESSAGE] = {true, true, PATH_MESSAGE},
    [WIRE_ENTRY_IGNORED] = {true, false, PATH_IGNORED},
    [WIRE_ENTRY_INDEX] = {true, true, PATH_INDEX},
    [WIRE_ENTRY_MOVED] = {true, false, PATH_MOVED},
    [WIRE_ENTRY_UNMERGED] = {true, false, PATH_UNMERGED},
};

void changes_open(struct change_writer *writer, int fd)
{
    char on_disk[64];

    changes_close(writer, false);
    writer->report =
        (struct change_report){fd, .notice = {WORKER_REPORTED, .is_last = fd == writer->last_fd}};
    snprintf(on_disk, sizeof on_disk, "%zu" WIRE_ASIDE "/" WIRE_ASIDE_RULES, writer->grant);
    writer->report.rules = input_disk_find(writer->disk, on_disk).content.data;
    writer->is_open = true;
}

void changes_close(struct change_writer *writer, bool is_finished)
{
    struct change_report *report = &writer->report;

    if (!writer->is_open)
        return;
    writer->is_open = false;
    if (report->is_overfull && !report->notice.is_last)
        report->notice.cause = EFBIG;
    report->notice.is_whole = is_finished && !report->remaining && !report->notice.cause;
    report->notice.size = report->has_changes ? report->notice.size : 0;
    report->remaining = 0;
    if (!report->notice.is_last)
        fd_close(&report->fd);
    writer->tell(&report->notice);
}

/* AT counts from the start of the record in hand. A failure costs only that record. */
static void put(struct change_report *report, uint64_t at, const void *data, size_t size)
{
    for (size_t done = 0; done < size && !report->is_dropped;) {
        ssize_t count = pwrite(report->fd, (const char *)data + done, size - done,
                               (off_t)(report->notice.size + at + done));

        report->is_dropped = count < 0;
        report->notice.cause = count < 0 ? (uint32_t)errno : report->notice.cause;
        done += (size_t)count;
    }
}

static uint64_t content_offset(const struct change_record *record)
{
    return sizeof *record + record->path_size + 1;
}

/* A file that the guest could not read to its end is named again, as lost. */
static void count_file(struct change_report *report)
{
    const struct change_record *record = &report->record;

    if (record->after < PATH_LOST) {
        report->counts_last_path = LARGER(record->before, record->after) > PATH_FOLDER;
        report->notice.files += report->counts_last_path;
    } else if (record->after == PATH_LOST && strcmp(report->path, report->last_path) == 0) {
        report->notice.files -= report->counts_last_path;
        report->counts_last_path = false;
    }
}

/* A folder that stays is recorded for the sake of what is in it. */
static void finish_record(struct change_report *report)
{
    const struct change_record *record = &report->record;
    uint64_t end = content_offset(record) + record->after_size;

    report->is_dropped |= !report->differs && record->after != PATH_FOLDER;
    put(report, 0, record, sizeof *record);
    put(report, sizeof *record, report->path, record->path_size + 1);
    put(report, end, report->before.data, report->before.size);
    if (report->is_dropped)
        return;
    report->notice.size += end + report->before.size;
    report->notice.lost += record->after == PATH_LOST;
    report->notice.ignored += record->after == PATH_IGNORED;
    report->notice.stranded += record->after == PATH_MOVED || record->after == PATH_UNMERGED;
    count_file(report);
    report->has_changes |= report->differs && record->after != PATH_MESSAGE;
}

static enum path_kind kind_of(mode_t mode)
{
    if (!S_ISREG(mode))
        return S_ISDIR(mode) ? PATH_FOLDER : (mode ? PATH_LINK : PATH_ABSENT);
    return mode & S_IXUSR ? PATH_EXECUTABLE : PATH_FILE;
}

/* What went in always comes back. What is new does unless the rules at the start ignore it. */
static void look_back(struct change_writer *writer)
{
    struct change_report *report = &writer->report;
    struct change_record *record = &report->record;
    char on_disk[WIRE_PATH_MAX + 32];
    size_t depth = 1;

    snprintf(on_disk, sizeof on_disk, "%zu/%s", writer->grant, report->path);
    struct input_found found = input_disk_find(writer->disk, on_disk);
    record->before = (uint16_t)kind_of(found.mode);
    record->before_size = found.content.size;
    report->before = found.content;

    for (const char *slash = report->path; (slash = strchr(slash, '/')); slash++)
        depth++;
    report->is_ignored[depth] =
        (!found.mode || record->after == PATH_FOLDER) &&
        ignore_covers(report->rules, report->path, record->after == PATH_FOLDER,
                      report->is_ignored[depth - 1]);
    report->is_dropped = !found.mode && report->is_ignored[depth];
}

static bool charge(struct change_writer *writer, struct error *err)
{
    struct change_report *report = &writer->report;
    bool is_message = report->record.after == PATH_MESSAGE;
    uint64_t *used = is_message ? &report->messages_size : &report->content_size;

    /* Until the last report, the guest may yet remove what is too much. */
    report->is_overfull |= ++report->entries > CHANGE_RECORDS_MAX ||
                           (report->paths_size += report->record.path_size) > CHANGE_PATHS_SIZE_MAX;
    if (report->is_overfull && report->notice.is_last)
        return broken("more than %d changes to its workspace, or more than %s of their paths",
                      CHANGE_RECORDS_MAX, units_size(CHANGE_PATHS_SIZE_MAX).s);
    if (report->record.after_size > (is_message ? WIRE_MESSAGES_MAX : writer->room) - *used)
        return broken("more changes than its workspace can hold");
    *used += report->record.after_size;
    return true;
}

bool changes_begin(struct change_writer *writer, const struct wire_entry *entry, struct bytes path,
                   struct error *err)
{
    struct change_report *report = &writer->report;

    if (!writer->is_open || report->remaining > 0 || entry->kind >= COUNT_OF(entry_kinds) ||
        !entry_kinds[entry->kind].is_known ||
        (entry->size && !entry_kinds[entry->kind].has_content) || memchr(path.data, 0, path.size))
        return broken("a change that is malformed, or that was not asked for");

    enum path_kind after = entry_kinds[entry->kind].kind;
    size_t size = SMALLER(path.size, WIRE_PATH_MAX);
    *(char *)mempcpy(report->path, path.data, size) = '\0';
    report->record =
        (struct change_record){PATH_ABSENT, (uint16_t)after, (uint32_t)size, entry->size, 0};
    report->before = (struct bytes){0};
    report->is_dropped = false;
    if (!charge(writer, err))
        return false;

    /* So no path comes twice, and what they held before is no more than what went in. */
    if (after < PATH_LOST) {
        if (size < path.size || !change_path_follows(report->path, report->last_path) ||
            !change_path_is_plain(report->path))
            return broken("a change that is out of order, or not plainly within its workspace");
        memcpy(report->last_path, report->path, size + 1);
        report->counts_last_path = false;
        look_back(writer);
    }
    report->is_dropped |= report->is_overfull;
    report->differs = report->record.before != after || report->before.size != entry->size;
    report->remaining = entry->size;
    if (entry->size == 0)
        finish_record(report);
    return true;
}

bool changes_continue(struct change_writer *writer, struct bytes content, struct error *err)
{
    struct change_report *report = &writer->report;
    uint64_t at = report->record.after_size - report->remaining;

    if (content.size > report->remaining)
        return broken("more of a file than it had announced");
    report->differs =
        report->differs || memcmp(report->before.data + at, content.data, content.size) != 0;
    put(report, content_offset(&report->record) + at, content.data, content.size);
    report->remaining -= content.size;
    if (report->remaining == 0)
        finish_record(report);
    return true;
}
