/* Reads a checkpoint for a run, if it fits that run. */
#include "launch/snapshot/restore.h"

#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/data/volume.h"
#include "launch/snapshot/checkpoint.h"
#include "launch/snapshot/disk.h"
#include "launch/snapshot/order.h"

#define refuse(...) error_set(err, ERROR_UNTRUSTED, __VA_ARGS__)

struct restoring {
    bool is_rollback;

    struct arena arena;
    struct order order;
    struct checkpoint checkpoint;
    struct restored_volume {
        const char *path;
        struct draft draft;       /* for a rollback */
        struct hasher hasher;     /* otherwise */
    } volumes[MACHINE_DISKS_MAX]; /* by the disk's number */
};

static void restoring_close(struct restoring *restoring)
{
    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        draft_discard(&restoring->volumes[i].draft);
    checkpoint_close(&restoring->checkpoint);
    arena_free(&restoring->arena);
}

static bool is_same(const cJSON *then, const cJSON *now, const char *key)
{
    return cJSON_Compare(json_get(then, key), json_get(now, key), true);
}

/* The guest holds what was fixed at its start, and lacks what had been dropped. */
static bool check_binding(const cJSON *then, const cJSON *now, struct error *err)
{
    const char *name = json_text(then, "grant");
    bool was_active = order_binding_is(then, "active");

    if (order_binding_is(then, "dropped") && !order_binding_is(now, "dropped"))
        return refuse("the grant %s was gone when it was made, and can't come back", name);
    if (order_binding_is_fixed(then) && (was_active != order_binding_is(now, "active") ||
                                         (was_active && !is_same(then, now, "value"))))
        return refuse("the %s %s must be as it was when it was made", json_text(then, "kind"),
                      name);
    return true;
}

static bool check_fit(const struct checkpoint *checkpoint, const struct order *order,
                      struct error *err)
{
    const cJSON *now = json_first(json_get(order->json, "bindings"));
    struct digest monitor = order_hash_host(order, false);

    if (!is_same(checkpoint->order, order->json, "image"))
        return refuse("it is of another image, %s", json_text(checkpoint->order, "image"));
    /* Runs that were resumed from one checkpoint share a lineage, but nothing that came after. */
    if (!is_same(checkpoint->order, order->json, "folder") &&
        !text_equal(json_text(order->json, "checkpoint"), json_text(order->json, "from")))
        return refuse("it is of another run");
    JSON_EACH (then, json_get(checkpoint->order, "bindings")) {
        if (!now || !check_binding(then, now, err))
            return now ? false : refuse("it has other grants");
        now = now->next;
    }
    if (!is_same(checkpoint->order, order->json, "terminal"))
        return refuse("--tty must be as it was when it was made");
    if (!text_equal(json_text(checkpoint->note, "shape"), digest_text(&order->shape).s))
        return refuse("it needs the cpus, memory, scratch, disks and accelerator that it had");
    return text_equal(json_text(checkpoint->note, "monitor"), digest_text(&monitor).s) ||
           refuse("it was made with another version of QEMU");
}

static bool begin_volumes(struct restoring *restoring, struct error *err)
{
    for (size_t i = 0; i < restoring->order.disk_count; i++) {
        const struct order_disk *disk = &restoring->order.disks[i];
        struct restored_volume *volume = &restoring->volumes[i];

        volume->hasher = hasher_start();
        if (disk->volume && !volume_locate(&restoring->arena, disk->volume, &volume->path, err))
            return false;
        if (!disk->volume || !restoring->is_rollback)
            continue;
        if (!draft_open(&volume->draft, path_parent(&restoring->arena, volume->path), 0600, err))
            return false;
        if (ftruncate(volume->draft.fd, (off_t)disk->size) < 0)
            return error_system(err, "can't restore the volume %s", disk->volume);
    }
    return true;
}

static bool take_piece(struct restoring *restoring, struct vault_piece *piece, struct error *err)
{
    uint64_t disk = piece->part - VAULT_DISKS;

    if (piece->part == VAULT_MACHINE)
        return fd_write(STDOUT_FILENO, piece->content.data, piece->content.size, err);
    if (disk >= restoring->order.disk_count || !restoring->volumes[disk].path)
        return true;
    if (!vault_unpack(&restoring->checkpoint.vault, piece, err))
        return false;
    if (restoring->is_rollback)
        return disk_restore(restoring->volumes[disk].draft.fd, piece, err);
    disk_hash_piece(&restoring->volumes[disk].hasher, piece);
    return true;
}

static bool read_pieces(struct restoring *restoring, struct error *err)
{
    struct vault_piece piece = {0};

    do {
        if (!vault_next_packed(&restoring->checkpoint.vault, &piece, err) ||
            !take_piece(restoring, &piece, err))
            return false;
    } while (piece.part != VAULT_END);
    return true;
}

/* All are on the disk before the first takes its place, so a full disk changes none. */
static bool replace_volumes(struct restoring *restoring, struct error *err)
{
    struct restored_volume *volumes = restoring->volumes;

    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        if (volumes[i].path && fsync(volumes[i].draft.fd) < 0)
            return error_system(err, "can't restore a volume");
    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        if (volumes[i].path &&
            !draft_commit(&volumes[i].draft, volumes[i].path, DRAFT_REPLACE, err))
            return false;
    return true;
}

static bool compare_volumes(struct restoring *restoring, struct error *err)
{
    for (size_t i = 0; i < restoring->order.disk_count; i++) {
        const struct order_disk *disk = &restoring->order.disks[i];
        struct digest then = hasher_finish(&restoring->volumes[i].hasher);
        struct digest now = then;

        if (disk->volume && !disk_digest(disk->path, &now, err))
            return false;
        if (!digest_equal(&then, &now))
            return refuse("the volume %s has changed since it was made", disk->volume) ||
                   error_help(err, "a guest that goes on changes its volumes; `hutch checkpoint "
                                   "--stop` ends it in time");
    }
    return true;
}

static bool restore(const char *order_path, bool is_rollback, struct error *err)
{
    CLEANUP(restoring_close)
    struct restoring restoring = {is_rollback, .checkpoint = CHECKPOINT_INIT};
    const struct order *order = &restoring.order;
    const char *id = NULL;

    if (!order_read(&restoring.arena, order_path, &restoring.order, err) ||
        !json_need_text(order->json, "checkpoint", &id, err) ||
        !checkpoint_open(&restoring.arena, id, is_rollback ? order : NULL, &restoring.checkpoint,
                         err))
        return false;
    return (check_fit(&restoring.checkpoint, order, err) && begin_volumes(&restoring, err) &&
            read_pieces(&restoring, err) &&
            (is_rollback ? replace_volumes : compare_volumes)(&restoring, err)) ||
           error_wrap(err, "the checkpoint %s", id);
}

bool restore_for_rollback(char **arguments, struct error *err)
{
    return restore(arguments[0], true, err);
}

bool restore_for_resume(char **arguments, struct error *err)
{
    return restore(arguments[0], false, err);
}

bool restore_inputs(char **arguments, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;
    struct vault_piece piece = {0};
    uint64_t size = 0;

    if (!checkpoint_open(&arena, arguments[0], NULL, &checkpoint, err) ||
        !json_need_number(checkpoint.note, "first_disk_bytes", &size, err))
        return false;
    do {
        if (!vault_next_packed(&checkpoint.vault, &piece, err) ||
            (piece.part == VAULT_DISKS && !(vault_unpack(&checkpoint.vault, &piece, err) &&
                                            disk_restore(STDOUT_FILENO, &piece, err))))
            return error_wrap(err, "the checkpoint %s", arguments[0]);
    } while (piece.part != VAULT_END);
    return ftruncate(STDOUT_FILENO, (off_t)size) == 0 ||
           error_system(err, "can't write the input disk");
}
