/* Makes a checkpoint: whole or not at all, and within its quota. */
#include "launch/snapshot/save.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "launch/snapshot/checkpoint.h"
#include "launch/snapshot/disk.h"
#include "launch/snapshot/migration.h"
#include "launch/snapshot/order.h"
#include "verify/policy.h"

/* Where the policy sets none. The first holds some 200 checkpoints of a small Python program. */
#define RUN_QUOTA (4 * GIB)
#define KEPT_QUOTA (16 * GIB)

struct saving {
    bool is_kept, stays_paused;

    struct arena arena;
    struct order order;
    const char *id, *folder;
    uint64_t quota, room;
    int lock;
    struct draft draft;
    struct vault vault;
    struct qmp qmp;
};

static void saving_close(struct saving *saving)
{
    buffer_free(&saving->qmp.received);
    vault_close(&saving->vault);
    draft_discard(&saving->draft);
    fd_close(&saving->lock);
    arena_free(&saving->arena);
}

/* Runs take turns among the kept checkpoints, so that no two count on the same room. */
static bool enter_kept_folder(struct saving *saving, struct error *err)
{
    if (!home_folder(&saving->arena, HOME_STATE, CHECKPOINT_FOLDER, &saving->folder, err))
        return false;
    saving->lock = open(saving->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return flock(saving->lock, LOCK_EX) == 0 || error_system(err, "can't lock the checkpoints");
}

static bool find_room(struct saving *saving, struct error *err)
{
    struct checkpoint_files files = {0};
    struct policy policy;

    if (!(saving->is_kept ? enter_kept_folder(saving, err)
                          : json_need_text(saving->order.json, "folder", &saving->folder, err)) ||
        !policy_load(&saving->arena, &policy, err) ||
        !checkpoint_list(&saving->arena, saving->folder, NULL, &files, err))
        return false;
    saving->quota = saving->is_kept ? policy.kept_checkpoints : policy.run_checkpoints;
    if (saving->quota == LIMIT_NONE)
        saving->quota = saving->is_kept ? KEPT_QUOTA : RUN_QUOTA;
    saving->room = saving->quota;
    LIST_EACH (file, &files)
        saving->room -= SMALLER(saving->room, file->size);
    return true;
}

static bool put_note(struct saving *saving, struct error *err)
{
    const struct order *order = &saving->order;
    struct digest monitor = order_hash_host(order, false);
    char absolute[PATH_MAX];
    AUTO_BUFFER struct buffer note = {0};
    struct json_writer json = {.out = &note};

    json_begin_object(&json, NULL);
    json_put_digest(&json, "shape", &order->shape);
    json_put_digest(&json, "monitor", &monitor);
    json_put_number(&json, "first_disk_bytes", order->disks[0].size);
    json_put_text(&json, "image_path", realpath(json_text(order->json, "path"), absolute));
    json_put_raw(&json, "order", order->text.data);
    json_end_object(&json);
    return vault_put(&saving->vault, (struct vault_piece){VAULT_NOTE, 0, buffer_bytes(&note)}, err);
}

/* Inputs never change, so only a checkpoint that outlives its run needs them. */
static bool put_guest(struct saving *saving, struct error *err)
{
    const struct order *order = &saving->order;

    if (!migration_save(&saving->qmp, order, MIGRATION_WHOLE, &saving->vault, saving->room, err))
        return false;
    for (size_t i = 0; i < order->disk_count; i++)
        if ((order->disks[i].volume || saving->is_kept) &&
            !disk_save(order->disks[i].path, VAULT_DISKS + i, &saving->vault, saving->room, err))
            return false;
    return saving->stays_paused || migration_continue(&saving->qmp, err);
}

static bool write_checkpoint(struct saving *saving, struct error *err)
{
    const char *path =
        arena_printf(&saving->arena, "%s/%s" CHECKPOINT_SUFFIX, saving->folder, saving->id);
    AUTO_VAULT_KEY struct vault_key key;

    /* One that ends with the run is of no use after a crash of the host, so it is not synced. */
    return (saving->is_kept ? checkpoint_key(saving->id, &key, err)
                            : checkpoint_key_in_run(&saving->order, saving->id, &key, err)) &&
           draft_open(&saving->draft, saving->folder, 0600, err) &&
           vault_create(&saving->vault, saving->draft.fd, &key, err) && put_note(saving, err) &&
           put_guest(saving, err) &&
           vault_put(&saving->vault, (struct vault_piece){.part = VAULT_END}, err) &&
           vault_check_size(&saving->vault, saving->room, err) &&
           draft_commit(&saving->draft, path, saving->is_kept ? DRAFT_KEEP : DRAFT_PASSING, err);
}

static bool save(const char *order_path, bool is_kept, bool stays_paused, struct error *err)
{
    CLEANUP(saving_close) struct saving saving = {is_kept, stays_paused, .lock = -1};

    /* The guest stops before any wait, since nobody keeps its limits meanwhile. */
    if (!order_read(&saving.arena, order_path, &saving.order, err) ||
        !json_need_text(saving.order.json, "checkpoint", &saving.id, err) ||
        !migration_pause(&saving.qmp, err) || !find_room(&saving, err))
        return false;
    if (write_checkpoint(&saving, err))
        return true;
    if (saving.vault.size <= saving.room)
        return error_wrap(err, "can't make a checkpoint");
    error_set(err, ERROR_UNTRUSTED, "%s checkpoints would pass their quota of %s",
              is_kept ? "the kept" : "this run's", units_size(saving.quota).s);
    return error_help(err, "make room with `hutch checkpoint --remove ID`");
}

bool save_for_run(char **arguments, struct error *err)
{
    return save(arguments[0], false, false, err);
}

bool save_to_keep(char **arguments, struct error *err)
{
    return save(arguments[0], true, false, err);
}

bool save_to_stop(char **arguments, struct error *err)
{
    return save(arguments[0], true, true, err);
}
