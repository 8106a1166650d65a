/* Where checkpoints lie, and start one. */
#include "launch/snapshot/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/map.h"
#include "base/text.h"
#include "launch/snapshot/keep.h"

static int oldest_first(const void *a, const void *b)
{
    uint64_t first = ((const struct checkpoint_file *)a)->made;
    uint64_t second = ((const struct checkpoint_file *)b)->made;

    return (first > second) - (first < second);
}

void checkpoint_sort(struct checkpoint_files *files)
{
    list_sort(files, oldest_first);
}

static const char *layers_beside(struct arena *arena, const char *path)
{
    return arena_printf(arena, "%.*s" CHECKPOINT_LAYERS_SUFFIX,
                        (int)(strlen(path) - strlen(CHECKPOINT_SUFFIX)), path);
}

static void add_layers(struct arena *arena, struct checkpoint_file *file, struct map *counted)
{
    const char *folder = layers_beside(arena, file->path);
    struct strings names = {0};
    struct stat status;

    folder_list_at(arena, AT_FDCWD, folder, &names);
    LIST_EACH (name, &names)
        if (!map_put(arena, counted, *name, file) &&
            lstat(path_join(arena, folder, *name), &status) == 0)
            file->size += (uint64_t)status.st_size;
}

bool checkpoint_list(struct arena *arena, const char *folder, const char *run,
                     struct checkpoint_files *files, struct error *err)
{
    struct checkpoint_files found = {0};
    struct map counted = {0};
    struct strings names;

    if (!folder_list(arena, folder, &names, err))
        return err->system_errno == ENOENT;
    LIST_EACH (name, &names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;

        if (!text_ends_with(*name, CHECKPOINT_SUFFIX) || lstat(path, &status) < 0)
            continue;
        *list_push(arena, &found) = (struct checkpoint_file){
            .id = arena_copy(arena, *name, strlen(*name) - strlen(CHECKPOINT_SUFFIX)),
            .path = path,
            .run = run,
            .size = (uint64_t)status.st_size,
            .made = (uint64_t)(status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000),
        };
    }
    checkpoint_sort(&found);
    LIST_EACH (file, &found) {
        add_layers(arena, file, &counted);
        *list_push(arena, files) = *file;
    }
    return true;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    snapshot_close(&checkpoint->file);
    fd_close(&checkpoint->fd);
}

bool checkpoint_key(const char *id, const struct checkpoint_owner *owner,
                    struct snapshot_key *key_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return snapshot_key_for(
        owner ? arena_printf(&arena, "checkpoint %s %s", id, digest_hex(&owner->secret).s)
              : arena_printf(&arena, "checkpoint %s", id),
        key_out, err);
}

static bool locate(struct arena *arena, const char *id, const struct checkpoint_owner *owner,
                   const char **path_out, struct snapshot_key *key_out, struct error *err)
{
    const char *name = arena_printf(arena, "%s" CHECKPOINT_SUFFIX, id);

    if (plan_name_is_valid(id) && owner &&
        file_exists(*path_out = path_join(arena, owner->folder, name)))
        return checkpoint_key(id, owner, key_out, err);
    if (!home_path(arena, HOME_STATE, path_join(arena, CHECKPOINT_FOLDER, name), path_out, err))
        return false;
    if (plan_name_is_valid(id) && file_exists(*path_out))
        return checkpoint_key(id, NULL, key_out, err);
    error_set(err, ERROR_MISSING, "%s checkpoint \"%s\"",
              owner ? "this run has no" : "there is no kept", text_printable(id).s);
    return error_help(err, "see `hutch checkpoint --list`");
}

static bool drop_revoked(struct arena *arena, const char *id, struct checkpoint_note *note,
                         struct error *err)
{
    struct strings revoked;

    if (!keep_list_revocations(arena, id, &revoked, err))
        return false;
    LIST_EACH (grant, &note->grants)
        if (strings_contain(&revoked, grant->name))
            grant->state = "dropped";
    return true;
}

bool checkpoint_open(struct arena *arena, const char *id, const struct checkpoint_owner *owner,
                     struct checkpoint *checkpoint, struct error *err)
{
    AUTO_SNAPSHOT_KEY struct snapshot_key key;
    struct snapshot_piece note;
    const char *path = NULL;
    uint64_t size = 0;

    if (!locate(arena, id, owner, &path, &key, err))
        return false;
    return (file_open(path, &checkpoint->fd, &size, err) &&
            snapshot_open(&checkpoint->file, checkpoint->fd, &key, err) &&
            snapshot_next(&checkpoint->file, &note, err) &&
            checkpoint_note_parse(arena, note.content, &checkpoint->note, err) &&
            (owner || drop_revoked(arena, id, &checkpoint->note, err))) ||
           error_wrap(err, "the checkpoint %s", id);
}

bool checkpoint_remove_file(const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return folder_remove_synced(path, err) && folder_remove(layers_beside(&arena, path), err);
}

void checkpoint_remove(const char *id, const struct checkpoint_owner *owner)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SNAPSHOT_KEY struct snapshot_key key;
    const char *path = NULL;
    struct error ignored;

    if (locate(&arena, id, owner, &path, &key, &ignored) && !checkpoint_remove_file(path, &ignored))
        return;
    if (!owner && !keep_remove(id, &ignored))
        return; /* the next one that is kept clears it up */
}
