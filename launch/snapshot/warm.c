/* The snapshots of freshly booted guests: one for each image and shape of machine. */
#include "launch/snapshot/warm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "launch/snapshot/disk.h"
#include "launch/snapshot/migration.h"
#include "verify/sealed.h"

/* A snapshot takes a few MiB. Those that were used longest ago make room for a new one. */
#define KEPT_MAX 64
#define SNAPSHOT_SIZE_MAX (256 * MIB)

struct warm {
    struct arena arena;
    struct order order;
    const char *folder, *path;
    struct vault_key key;
    struct vault vault;
    struct qmp qmp;
};

static void warm_close(struct warm *warm)
{
    vault_key_wipe(&warm->key);
    vault_close(&warm->vault);
    buffer_free(&warm->qmp.received);
    arena_free(&warm->arena);
}

/*
 * The file is named for the machine, and its key also depends on the host's programs and on this
 * boot of the host, whose processor may differ from the last. So a stale file fails to open, and
 * the next snapshot replaces it.
 */
static bool locate(struct warm *warm, const char *order_path, struct error *err)
{
    struct arena *arena = &warm->arena;
    struct hasher hasher = hasher_start();
    struct bytes boot;

    if (!order_read(arena, order_path, &warm->order, err) ||
        !home_folder(arena, HOME_STATE, WARM_FOLDER, &warm->folder, err) ||
        !file_read(arena, HOST_BOOT_ID, KIB, &boot, err))
        return false;
    hasher_add(&hasher, &warm->order.shape, sizeof warm->order.shape);
    hasher_add(&hasher, boot.data, boot.size);

    struct digest programs = order_hash_host(&warm->order, true);
    hasher_add(&hasher, &programs, sizeof programs);

    struct digest binding = hasher_finish(&hasher);
    warm->path = path_join(arena, warm->folder, digest_hex(&warm->order.shape).s);
    return vault_key_for(arena_printf(arena, "warm %s", digest_hex(&binding).s), &warm->key, err);
}

/* The machine's state goes to stdout, still packed. The low memory goes to MEMORY, unless it is -1.
 */
static bool read_pieces(struct vault *vault, int memory, struct error *err)
{
    struct vault_piece piece = {0};

    do {
        if (!vault_next_packed(vault, &piece, err) ||
            (piece.part == VAULT_MACHINE &&
             !fd_write(STDOUT_FILENO, piece.content.data, piece.content.size, err)) ||
            (piece.part == VAULT_LOW_MEMORY && memory >= 0 &&
             !(vault_unpack(vault, &piece, err) && disk_restore(memory, &piece, err))))
            return false;
    } while (piece.part != VAULT_END);
    return true;
}

/* Nobody else has the file before it is sealed, so it needs no hash. */
static bool fill_memory(struct warm *warm, struct error *err)
{
    AUTO_CLOSE int memory = open(warm->order.memory, O_RDWR | O_CLOEXEC);

    if (ftruncate(memory, MACHINE_LOW_MEMORY) < 0)
        return error_system(err, "can't make the guest's memory");
    return read_pieces(&warm->vault, memory, err) &&
           (fcntl(memory, F_ADD_SEALS, ALL_SEALS) == 0 ||
            error_system(err, "can't seal the guest's memory"));
}

static bool check_memory(struct warm *warm, struct bytes wanted, struct error *err)
{
    struct digest found;
    struct stat status;

    if (stat(warm->order.memory, &status) < 0 || status.st_size != MACHINE_LOW_MEMORY ||
        !disk_digest(warm->order.memory, &found, err) || wanted.size != sizeof found ||
        memcmp(wanted.data, &found, sizeof found) != 0)
        return error_set(err, ERROR_UNTRUSTED, "another run's memory is not this snapshot's");
    return read_pieces(&warm->vault, -1, err);
}

static bool load(const char *order_path, bool is_shared, struct error *err)
{
    CLEANUP(warm_close) struct warm warm = {0};
    AUTO_CLOSE int fd = -1;
    struct vault_piece note;
    uint64_t size = 0;

    if (!locate(&warm, order_path, err) || !file_open(warm.path, &fd, &size, err) ||
        !vault_open(&warm.vault, fd, &warm.key, err) || !vault_next(&warm.vault, &note, err))
        return false;
    futimens(fd, NULL);
    return is_shared ? check_memory(&warm, note.content, err) : fill_memory(&warm, err);
}

bool warm_load(char **arguments, struct error *err)
{
    return load(arguments[0], false, err);
}

bool warm_share(char **arguments, struct error *err)
{
    return load(arguments[0], true, err);
}

struct entry {
    const char *path;
    time_t used;
};

static int newest_first(const void *a, const void *b)
{
    time_t first = ((const struct entry *)a)->used;
    time_t second = ((const struct entry *)b)->used;

    return (first < second) - (first > second);
}

static bool make_room(struct warm *warm, struct error *err)
{
    struct LIST_OF(struct entry) entries = {0};
    struct strings names;

    if (!folder_list(&warm->arena, warm->folder, &names, err))
        return false;
    LIST_EACH (name, &names) {
        const char *path = path_join(&warm->arena, warm->folder, *name);
        struct stat status;

        if (lstat(path, &status) == 0)
            *list_push(&warm->arena, &entries) = (struct entry){path, status.st_mtime};
    }
    list_sort(&entries, newest_first);
    for (size_t i = KEPT_MAX - 1; i < entries.count; i++)
        unlink(entries.items[i].path);
    return true;
}

static bool put_guest(struct warm *warm, struct error *err)
{
    const struct order *order = &warm->order;
    struct digest digest;
    const struct vault_piece note = {VAULT_NOTE, 0, {(char *)&digest, sizeof digest}};

    return migration_pause(&warm->qmp, err) && migration_check_disks_unused(&warm->qmp, err) &&
           disk_digest(order->memory, &digest, err) && vault_put(&warm->vault, note, err) &&
           disk_save(order->memory, VAULT_LOW_MEMORY, &warm->vault, SNAPSHOT_SIZE_MAX, err) &&
           migration_save(&warm->qmp, order, MIGRATION_WITHOUT_LOW_MEMORY, &warm->vault,
                          SNAPSHOT_SIZE_MAX, err) &&
           migration_continue(&warm->qmp, err);
}

bool warm_save(char **arguments, struct error *err)
{
    CLEANUP(warm_close) struct warm warm = {0};
    AUTO_DRAFT struct draft draft = {0};

    if (!locate(&warm, arguments[0], err))
        return false;

    /* Of many first runs at once, one saves and the others go on. */
    AUTO_CLOSE int lock = open(warm.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(lock, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK || error_system(err, "can't lock the folder of snapshots");
    return make_room(&warm, err) && draft_open(&draft, warm.folder, 0600, err) &&
           vault_create(&warm.vault, draft.fd, &warm.key, err) && put_guest(&warm, err) &&
           vault_put(&warm.vault, (struct vault_piece){.part = VAULT_END}, err) &&
           draft_commit(&draft, warm.path, DRAFT_REPLACE, err);
}
