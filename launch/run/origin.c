/*
 * The checkpoint that a run is resumed from. Its guest needs each volume exactly as it was, so in
 * place of one that has changed, is gone or is in use, it gets a new one with that content.
 */
#include "base/message.h"
#include "base/text.h"
#include "launch/disks/volume.h"
#include "launch/run/run.h"
#include "launch/snapshot/disk.h"
#include "launch/snapshot/restore.h"

/* With a dash and eight digits, that makes the longest name. */
#define STEM_MAX 55

/* Version 1 of the note has no sizes, so *SIZE may be learned here. */
static bool take_unchanged(const struct volume_request *request, const struct digest *saved,
                           uint64_t *size, struct disk *disk)
{
    enum volume_change change;
    struct digest found;
    struct error ignored;

    if (!volume_open(request, disk, &change, &ignored))
        return false;
    *size = *size ? *size : disk->size;
    if (disk->size == *size && disk_digest(disk, &found, &ignored) && digest_equal(&found, saved))
        return true;
    fd_close(&disk->fd);
    return false;
}

static void remove_copies(struct run *run, uint64_t copies)
{
    struct disk *disk = run->disks.items + disks_before_volumes(&run->disks);
    struct error err;

    for (size_t i = 0; copies && i < run->permit.bindings.count; i++) {
        const struct binding *binding = &run->permit.bindings.items[i];

        if (binding->grant->kind != GRANT_VOLUME || !binding->is_active)
            continue;
        if (disk == run->disks.items + run->disks.count)
            break;
        fd_close(&disk->fd);
        if (copies >> i & 1 && !volume_remove(disk->volume, &err))
            message_warning("%s", err.message);
        disk++;
    }
}

bool origin_open_volumes(struct run *run, void *copies, struct error *err)
{
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;
    struct digest saved[MACHINE_DISKS_MAX];
    struct volume_user user = volume_user_of(run->arena, &run->verified.image, &run->policy);
    enum volume_change change;
    bool is_read = false;

    for (size_t i = 0; i < run->permit.bindings.count; i++) {
        const struct binding *binding = &run->permit.bindings.items[i];
        struct disk *disk = &run->disks.items[run->disks.count];

        if (binding->grant->kind != GRANT_VOLUME || !binding->is_active)
            continue;
        if (!is_read && !(checkpoint_open(run->arena, run->request->from, NULL, &checkpoint, err) &&
                          (checkpoint_read_digests(&checkpoint, run->disks.count, saved, err) ||
                           error_wrap(err, "the checkpoint %s", run->request->from))))
            return false;
        is_read = true;

        uint64_t size = i < checkpoint.note.grants.count ? checkpoint.note.grants.items[i].size : 0;
        struct volume_request request = {binding->value, binding->grant->size, &user, false};
        if (!take_unchanged(&request, &saved[run->disks.count], &size, disk)) {
            request.name = arena_printf(run->arena, "%.*s-%08x", STEM_MAX, binding->value,
                                        randombytes_random());
            request.size = size ? SMALLER(size, request.size) : request.size;
            request.may_make = true;
            if (!volume_open(&request, disk, &change, err)) {
                remove_copies(run, *(uint64_t *)copies);
                return error_wrap(err, "binding %s", binding->grant->name);
            }
            *(uint64_t *)copies |= (uint64_t)1 << i;
        }
        run->disks.count++;
    }
    return true;
}

/* A task. */
static bool fill_copies(struct run *run, void *swap, struct error *err)
{
    return volume_swap_commit(swap, &run->disks, err);
}

static bool adopt_copies(struct run *run, uint64_t copies, struct error *err)
{
    const struct disk *disk = run->disks.items + disks_before_volumes(&run->disks);

    for (size_t i = 0; copies && i < run->permit.bindings.count; i++) {
        struct binding *binding = &run->permit.bindings.items[i];

        if (binding->grant->kind != GRANT_VOLUME || !binding->is_active)
            continue;
        const char *name = (disk++)->volume;
        if (!(copies >> i & 1))
            continue;
        struct json_writer *json = audit_begin(&run->audit, "volume-copy");
        json_put_text(json, "grant", binding->grant->name);
        json_put_text(json, "value", name);
        if (!audit_commit(&run->audit, err))
            return false;
        message_note("the volume %s is in use, gone or not as it was at the checkpoint, so %s gets "
                     "the new volume %s",
                     text_printable(binding->value).s, binding->grant->name, name);
        binding->value = name;
    }
    return true;
}

bool origin_load(struct run *run, uint64_t copies, struct loaded_guest *loaded, struct error *err)
{
    loaded->fills_copies = copies != 0;
    if (guest_load(run, run->request->from, loaded, err) &&
        (!copies ||
         (run_await(run, fill_copies, &loaded->swap, err) && adopt_copies(run, copies, err))))
        return true;
    volume_swap_discard(&loaded->swap);
    remove_copies(run, copies);
    return false;
}
