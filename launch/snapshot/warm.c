/* The snapshots of freshly booted guests: one for each image and shape of machine. */
#include "launch/snapshot/warm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/setting.h"
#include "launch/snapshot/disk.h"
#include "launch/snapshot/state.h"
#include "verify/sealed.h"

/* A snapshot takes a few MiB. Those that were used longest ago make room for a new one. */
#define KEPT_MAX 64
#define WARM_SIZE_MAX (256 * MIB)

/* Only the programs that wrote a snapshot have its key, so its note needs no version. */
struct warm_note {
    struct digest memory; /* the file that is mapped */
    uint64_t memory_size;
    uint32_t wire_version, wire_features;
};

struct warm {
    struct arena arena;
    const char *folder, *name, *path;
    struct snapshot_key key;
    struct snapshot_file file;
    struct warm_start *start;
};

static void warm_close(struct warm *warm)
{
    snapshot_key_wipe(&warm->key);
    snapshot_close(&warm->file);
    arena_free(&warm->arena);
}

/*
 * The file is named for the machine and its monitor, and its key also depends on the host's
 * programs and on this boot of the host, whose processor may differ from the last. So a stale file
 * fails to open, and the next snapshot replaces it.
 */
static bool locate(struct warm *warm, const struct digest *image, const struct machine *machine,
                   struct error *err)
{
    struct arena *arena = &warm->arena;
    struct digest shape = state_shape(image, machine);
    struct digest name = digest_of(bytes_of_text(arena_printf(
        arena, "%s %s", digest_hex(&shape).s, host_find(machine->host, "monitor")->path)));
    struct digest programs = host_digest_all(machine->host);

    if (!home_folder(arena, HOME_STATE, WARM_FOLDER, &warm->folder, err))
        return false;
    warm->name = arena_text(arena, digest_hex(&name).s);
    warm->path = path_join(arena, warm->folder, warm->name);
    return snapshot_key_for(arena_printf(arena, "warm %s %s %s", warm->name,
                                         digest_hex(&programs).s,
                                         setting_read(arena, HOST_BOOT_ID)),
                            &warm->key, err);
}

/* What is mapped goes to MEMORY, unless that is -1. */
static bool read_pieces(struct snapshot_file *file, int state, int memory, struct error *err)
{
    struct snapshot_piece piece = {0};

    do {
        if (!snapshot_next_packed(file, &piece, err) ||
            (piece.part == PART_MACHINE &&
             !fd_write(state, piece.content.data, piece.content.size, err)) ||
            (piece.part == PART_MAPPED && memory >= 0 &&
             !(snapshot_unpack(file, &piece, err) && disk_restore(memory, &piece, err))))
            return false;
    } while (piece.part != PART_END);
    return true;
}

/* Nobody else has the file before it is sealed, so it needs no hash. */
static bool fill_memory(struct warm *warm, int memory, uint64_t size, struct error *err)
{
    if (ftruncate(memory, (off_t)size) < 0)
        return error_system(err, "can't make the guest's memory");
    return read_pieces(&warm->file, warm->start->state, memory, err) &&
           (fcntl(memory, F_ADD_SEALS, ALL_SEALS) == 0 ||
            error_system(err, "can't seal the guest's memory"));
}

static bool check_memory(struct warm *warm, int memory, const struct warm_note *note,
                         struct error *err)
{
    struct digest found;
    struct stat status;

    if (fstat(memory, &status) < 0 || (uint64_t)status.st_size != note->memory_size ||
        !disk_digest(&(struct disk){memory, .size = note->memory_size}, &found, err) ||
        !digest_equal(&found, &note->memory))
        return error_set(err, ERROR_UNTRUSTED, "another run's memory is not this snapshot's");
    return read_pieces(&warm->file, warm->start->state, -1, err);
}

/* A sealed_judge, which reads the state along the way. */
static bool judge_memory(void *context, int memory, bool is_new, struct error *err)
{
    struct warm *warm = context;
    AUTO_CLOSE int fd = -1;
    struct snapshot_piece piece;
    struct warm_note note = {0};
    uint64_t size = 0;

    snapshot_close(&warm->file);
    fd_close(&warm->start->state);
    warm->start->state = memfd_create("state", MFD_CLOEXEC);
    if (!file_open(warm->path, &fd, &size, err) ||
        !snapshot_open(&warm->file, fd, &warm->key, err) ||
        !snapshot_next(&warm->file, &piece, err))
        return false;
    futimens(fd, NULL);
    memcpy(&note, piece.content.data, SMALLER(piece.content.size, sizeof note));
    warm->start->guest = (struct guest_state){note.wire_version, note.wire_features, 0};
    return is_new ? fill_memory(warm, memory, note.memory_size, err)
                  : check_memory(warm, memory, &note, err);
}

bool warm_load(const struct digest *image, const struct machine *machine, const char *shelf,
               struct warm_start *start_out, struct error *err)
{
    CLEANUP(warm_close) struct warm warm = {.start = start_out};

    *start_out = (struct warm_start){.memory = -1, .state = -1};
    return locate(&warm, image, machine, err) &&
           sealed_obtain(shelf, arena_printf(&warm.arena, "warm-%s", warm.name), MACHINE_LOW_MEMORY,
                         judge_memory, &warm, &start_out->memory, err);
}

struct warm_entry {
    const char *path;
    time_t used;
};

static int newest_first(const void *a, const void *b)
{
    time_t first = ((const struct warm_entry *)a)->used;
    time_t second = ((const struct warm_entry *)b)->used;

    return (first < second) - (first > second);
}

static bool make_room(struct warm *warm, struct error *err)
{
    struct LIST_OF(struct warm_entry) entries = {0};
    struct strings names;

    if (!folder_list(&warm->arena, warm->folder, &names, err))
        return false;
    LIST_EACH (name, &names) {
        const char *path = path_join(&warm->arena, warm->folder, *name);
        struct stat status;

        if (lstat(path, &status) == 0)
            *list_push(&warm->arena, &entries) = (struct warm_entry){path, status.st_mtime};
    }
    list_sort(&entries, newest_first);
    for (size_t i = KEPT_MAX - 1; i < entries.count; i++)
        unlink(entries.items[i].path);
    return true;
}

static bool put_memory(struct warm *warm, const struct disk *memory,
                       const struct guest_state *guest, struct error *err)
{
    struct warm_note note = {
        .memory_size = memory->size, guest->wire_version, guest->wire_features};
    const struct snapshot_piece first = {PART_NOTE, 0, {(char *)&note, sizeof note}};

    return disk_digest(memory, &note.memory, err) && snapshot_put(&warm->file, first, err) &&
           disk_save(memory, PART_MAPPED, &warm->file, WARM_SIZE_MAX, err);
}

static bool put_guest(struct warm *warm, const struct machine *machine, struct monitor *monitor,
                      const struct guest_state *guest, struct error *err)
{
    struct disk memory = {monitor->memory_fd, .size = MACHINE_LOW_MEMORY};
    struct disk_counts counts;

    if (!monitor->kind->pause(&monitor->control, err) ||
        !monitor->kind->count_disks(&monitor->control, MONITOR_PATIENCE_SECONDS, &counts, err))
        return false;
    if (counts.bytes > 0)
        return error_set(err, ERROR_UNTRUSTED, "the guest used a disk while it booted");
    if (!monitor->kind->maps_state)
        return put_memory(warm, &memory, guest, err) &&
               state_save(monitor, machine,
                          &(struct state_saving){STATE_WITHOUT_LOW_MEMORY, NULL, &warm->file,
                                                 WARM_SIZE_MAX},
                          err);

    bool is_put = state_save_plain(monitor, machine, NULL, &memory, err) &&
                  put_memory(warm, &memory, guest, err);
    fd_close(&memory.fd);
    return is_put;
}

bool warm_save(const struct digest *image, const struct machine *machine, struct monitor *monitor,
               const struct guest_state *guest, struct error *err)
{
    CLEANUP(warm_close) struct warm warm = {0};
    AUTO_DRAFT struct draft draft = {0};

    if (!locate(&warm, image, machine, err))
        return false;

    /* Of many first runs at once, one saves and the others go on. */
    AUTO_CLOSE int lock = open(warm.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(lock, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK || error_system(err, "can't lock the folder of snapshots");
    return make_room(&warm, err) && draft_open(&draft, warm.folder, 0600, err) &&
           snapshot_create(&warm.file, draft.fd, &warm.key, err) &&
           put_guest(&warm, machine, monitor, guest, err) &&
           snapshot_put(&warm.file, (struct snapshot_piece){.part = PART_END}, err) &&
           draft_commit(&draft, warm.path, DRAFT_REPLACE, err);
}
