/* Where change sets lie. */
#include "launch/disks/change_store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"

#define INTERIM_PREFIX "interim-"

struct stored_changes change_store_locate(struct arena *arena, const char *folder,
                                          const char *label)
{
    const char *records = arena_printf(arena, "%s/%s" CHANGE_RECORDS_SUFFIX, folder, label);
    struct stat status = {0};

    stat(records, &status);
    return (struct stored_changes){
        label, arena_printf(arena, "%s/%s" CHANGE_SUMMARY_SUFFIX, folder, label), records,
        arena_printf(arena, "%s/%s" CHANGE_APPLIED_SUFFIX, folder, label),
        (uint64_t)status.st_size};
}

static bool list_in(struct arena *arena, const char *folder, struct change_store *store_out,
                    struct error *err)
{
    struct strings names;

    *store_out = (struct change_store){0};
    if (!folder_list(arena, folder, &names, err))
        return err->system_errno == ENOENT;
    LIST_EACH (name, &names)
        if (text_ends_with(*name, CHANGE_SUMMARY_SUFFIX))
            *list_push(arena, store_out) = change_store_locate(
                arena, folder,
                arena_copy(arena, *name, strlen(*name) - strlen(CHANGE_SUMMARY_SUFFIX)));
    return true;
}

bool change_store_list(struct arena *arena, struct change_store *store_out, struct error *err)
{
    const char *folder = NULL;

    return home_path(arena, HOME_STATE, CHANGE_FOLDER, &folder, err) &&
           list_in(arena, folder, store_out, err);
}

struct stored_changes change_store_locate_interim(struct arena *arena, const char *run_folder,
                                                  unsigned number)
{
    return change_store_locate(arena, run_folder,
                               arena_printf(arena, INTERIM_PREFIX "%010u", number));
}

/* Another sweep may have moved it, or one that was killed. */
static bool move(const char *from, const char *to, struct error *err)
{
    return (rename(from, to) == 0 || errno == ENOENT ||
            error_system(err, "can't move %s", text_printable(from).s)) &&
           path_sync_name(to, err);
}

bool change_store_adopt(const struct stored_changes *interim, const char *label, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = NULL;

    if (!home_folder(&arena, HOME_STATE, CHANGE_FOLDER, &folder, err))
        return false;

    struct stored_changes files = change_store_locate(&arena, folder, label);
    return access(files.summary, F_OK) == 0 || (move(interim->records, files.records, err) &&
                                                move(interim->summary, files.summary, err));
}

bool change_store_rescue(const char *run_folder, const char *label, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct stored_changes *newest = NULL;
    struct change_store found;

    if (!list_in(&arena, run_folder, &found, err))
        return false;
    LIST_EACH (stored, &found)
        if (text_starts_with(stored->label, INTERIM_PREFIX))
            newest = stored;
    return !newest || change_store_adopt(newest, label, err);
}
