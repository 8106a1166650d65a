/* The change sets in the state folder, for the commands. */
#include "workspace/kept.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/run/folder.h"

void kept_close(struct kept_changes *kept)
{
    fd_close(&kept->summary_fd);
    fd_close(&kept->records_fd);
}

bool kept_open(struct arena *arena, struct stored_changes files, struct kept_changes *kept,
               struct error *err)
{
    struct bytes text;
    uint64_t size = 0;

    kept->files = files;
    return file_open(files.summary, &kept->summary_fd, &size, err) &&
           file_read(arena, files.summary, CHANGE_SUMMARY_SIZE_MAX, &text, err) &&
           (change_summary_parse(arena, text, &kept->summary, err) ||
            error_wrap(err, "%s", text_printable(files.summary).s)) &&
           (file_open(files.records, &kept->records_fd, &size, err) || err->system_errno == ENOENT);
}

/* A run that only made ignored files does not hold on to its name. */
static bool has_changes(struct arena *arena, const struct stored_changes *stored)
{
    AUTO_KEPT_CHANGES struct kept_changes kept = KEPT_CHANGES_INIT;
    struct error unread;

    return stored->size && (!kept_open(arena, *stored, &kept, &unread) || kept.summary.files ||
                            !kept.summary.ignored);
}

/* The label of the last run called RUN, if that came after STORED's and left no summary; or NULL.
 */
static const char *find_later_run(struct arena *arena, const struct stored_changes *stored,
                                  const char *run)
{
    const char *folder = NULL, *later = NULL;
    struct strings labels;
    struct error unreadable;

    if (!audit_list(arena, &folder, &labels, &unreadable))
        return NULL;
    LIST_EACH (label, &labels)
        if (run_label_matches(*label, run) && strcmp(*label, stored->label) > 0)
            later = *label;
    return later;
}

static const char *id_in(struct arena *arena, const char *label)
{
    return arena_copy(arena, label, strcspn(label, "."));
}

/* Were the newest to win, the same command would apply an older run's changes the second time. */
bool kept_find(struct arena *arena, const char *run, struct kept_changes *kept, struct error *err)
{
    const struct stored_changes *newest = NULL;
    struct change_store store;
    struct strings ids = {0};

    if (!change_store_list(arena, &store, err))
        return false;
    LIST_EACH (stored, &store) {
        if (!run_label_matches(stored->label, run))
            continue;
        if (newest && has_changes(arena, newest))
            *list_push(arena, &ids) = id_in(arena, newest->label);
        newest = stored;
    }
    if (!newest)
        return error_set(err, ERROR_MISSING, "no run called \"%s\" has left changes",
                         text_printable(run).s) ||
               error_help(err, "`hutch changes` lists those that have");

    const char *later = has_changes(arena, newest) ? find_later_run(arena, newest, run) : NULL;
    if (later)
        *list_push(arena, &ids) = id_in(arena, newest->label);
    if (ids.count)
        return error_set(err, ERROR_USAGE, "several runs were called \"%s\"", run) ||
               error_help(err,
                          "name one by its id: the last is %s%s, and earlier changes wait as %s",
                          id_in(arena, later ? later : newest->label),
                          later ? ", which left none" : "", strings_join(arena, &ids, ", "));
    return kept_open(arena, *newest, kept, err);
}

bool kept_take(struct arena *arena, const char *run, struct kept_changes *kept, struct error *err)
{
    const char *folder = NULL;

    if (run_folder_find(arena, run, &folder, err))
        return error_set(err, ERROR_USAGE, "the run %s has not ended", run) ||
               error_help(err, "wait for it, or end it with `hutch stop %s`", run);
    return kept_find(arena, run, kept, err) &&
           (kept->records_fd < 0 || flock(kept->records_fd, LOCK_EX | LOCK_NB) == 0 ||
            error_set(err, ERROR_FAILED, "another command is at work on the changes of %s",
                      kept->summary.run));
}

/* The new member goes before the supervisor's, which stay as they are. */
static bool note_branch(const struct kept_changes *kept, const char *branch, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer noted = {0};
    struct json_writer json = {.out = &noted, .indent_levels = 1};
    struct bytes text;

    if (!file_read(&arena, kept->files.summary, CHANGE_SUMMARY_SIZE_MAX, &text, err))
        return false;

    const char *members = text.data + strcspn(text.data, "{");
    json_begin_object(&json, NULL);
    json_put_text(&json, "branch", branch);
    buffer_printf(&noted, ",%s", members + (*members == '{'));
    return file_write(kept->files.summary, buffer_bytes(&noted), 0600, DRAFT_REPLACE, err);
}

bool kept_mark_applied(const struct kept_changes *kept, const char *branch, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (branch)
        return (kept->summary.branch || note_branch(kept, branch, err)) &&
               folder_remove_synced(kept->files.records, err);
    return (rename(kept->files.records, kept->files.applied) == 0 ||
            error_system(err, "can't rename %s", text_printable(kept->files.records).s)) &&
           folder_sync(path_parent(&arena, kept->files.applied), err);
}

bool kept_remove(const struct kept_changes *kept, struct error *err)
{
    return folder_remove_synced(kept->files.records, err) &&
           folder_remove_synced(kept->files.applied, err) &&
           folder_remove_synced(kept->files.summary, err);
}
