/* Where change sets lie. */
#include "launch/disks/change_store.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/text.h"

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

bool change_store_list(struct arena *arena, struct change_store *store_out, struct error *err)
{
    const char *folder = NULL;
    struct strings names;

    *store_out = (struct change_store){0};
    if (!home_path(arena, HOME_STATE, CHANGE_FOLDER, &folder, err))
        return false;
    if (!folder_list(arena, folder, &names, err))
        return err->system_errno == ENOENT;
    LIST_EACH (name, &names)
        if (text_ends_with(*name, CHANGE_SUMMARY_SUFFIX))
            *list_push(arena, store_out) = change_store_locate(
                arena, folder,
                arena_copy(arena, *name, strlen(*name) - strlen(CHANGE_SUMMARY_SUFFIX)));
    return true;
}
