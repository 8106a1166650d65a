/* Makes a checkpoint: whole or not at all, and within its quota. */
#include "launch/snapshot/save.h"

#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "launch/snapshot/disk.h"
#include "verify/policy.h"

/* Where the policy sets none. The first holds some 200 checkpoints of a small Python program. */
#define RUN_QUOTA (4 * GIB)
#define KEPT_QUOTA (16 * GIB)

static bool find_quota(struct arena *arena, bool is_kept, uint64_t *quota_out, struct error *err)
{
    struct policy policy;

    if (!policy_load(arena, &policy, err))
        return false;
    *quota_out = is_kept ? policy.kept_checkpoints : policy.run_checkpoints;
    if (*quota_out == LIMIT_NONE)
        *quota_out = is_kept ? KEPT_QUOTA : RUN_QUOTA;
    return true;
}

static bool measure(struct arena *arena, const char *folder, uint64_t *used_out, struct error *err)
{
    struct checkpoint_files files = {0};

    *used_out = 0;
    if (!checkpoint_list(arena, folder, NULL, &files, err))
        return false;
    LIST_EACH (file, &files)
        *used_out += file->size;
    return true;
}

/* Inputs never change, so only a checkpoint that outlives its run needs them. */
static bool put_guest(const struct checkpoint_note *note, struct monitor *monitor,
                      const struct machine *machine, bool has_inputs, struct snapshot_file *file,
                      uint64_t room, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    checkpoint_note_write(note, &text);
    if (!snapshot_put(file, (struct snapshot_piece){PART_NOTE, 0, buffer_bytes(&text)}, err) ||
        (note->layers.count == 0 &&
         !state_save(monitor, machine, &(struct state_saving){STATE_WHOLE, NULL, file, room}, err)))
        return false;
    for (size_t i = 0; i < machine->disks->count; i++) {
        const struct disk *disk = &machine->disks->items[i];
        if ((disk_is_writable(disk) || has_inputs) &&
            !disk_save(disk, PART_DISKS + i, file, room, err))
            return false;
    }
    return snapshot_put(file, (struct snapshot_piece){.part = PART_END}, err) &&
           snapshot_check_size(file, room, err);
}

static bool refuse_for_quota(bool is_kept, uint64_t quota, struct error *err)
{
    error_set(err, ERROR_UNTRUSTED, "%s checkpoints would pass their quota of %s",
              is_kept ? "the kept" : "this run's", units_size(quota).s);
    return error_help(err, "make room with `hutch checkpoint --remove ID`");
}

bool checkpoint_save(const char *id, struct layer_store *store, struct checkpoint_note *note,
                     struct monitor *monitor, const struct machine *machine, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SNAPSHOT_KEY struct snapshot_key key;
    AUTO_DRAFT struct draft draft = {0};
    AUTO_SNAPSHOT_FILE struct snapshot_file file = {0};
    const struct checkpoint_owner *owner = store ? store->owner : NULL;
    const char *folder = owner ? owner->folder : NULL;
    uint64_t quota = 0;
    uint64_t used = 0;

    if ((!owner && !home_folder(&arena, HOME_STATE, CHECKPOINT_FOLDER, &folder, err)) ||
        !find_quota(&arena, !owner, &quota, err) || !measure(&arena, folder, &used, err))
        return false;

    /* One that ends with the run is of no use after a crash of the host, so it is not synced. */
    const char *path = arena_printf(&arena, "%s/%s" CHECKPOINT_SUFFIX, folder, id);
    const char *layers = arena_printf(&arena, "%s/%s" CHECKPOINT_LAYERS_SUFFIX, folder, id);
    bool has_layers = store && monitor->kind->maps_state;
    uint64_t room = quota - SMALLER(quota, used);
    uint64_t layers_size = 0;
    bool is_begun = !has_layers ||
                    layers_save_in_folder(store, monitor, machine, layers, room, &layers_size, err);

    if (has_layers)
        note->layers = store->saved;
    if (!is_begun || !checkpoint_key(id, owner, &key, err) ||
        !draft_open(&draft, folder, 0600, err) || !snapshot_create(&file, draft.fd, &key, err) ||
        !put_guest(note, monitor, machine, !owner, &file, room - layers_size, err) ||
        !draft_commit(&draft, path, owner ? DRAFT_PASSING : DRAFT_KEEP, err)) {
        (void)!folder_remove(layers, &(struct error){0});
        return layers_size + file.size > room ? refuse_for_quota(!owner, quota, err)
                                              : error_wrap(err, "can't make a checkpoint");
    }

    /* Runs don't wait for each other, so another may have counted on the same room. */
    if (owner || !measure(&arena, folder, &used, err) || used <= quota)
        return true;
    unlink(path);
    return refuse_for_quota(true, quota, err);
}
