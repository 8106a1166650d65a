/* A machine's state between its monitor and a snapshot. */
#include "launch/snapshot/state.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/snapshot/compress.h"

/* A stream holds each page once, with 8 bytes before it, and the firmware and the devices. */
#define STREAM_SIZE_MAX(memory) ((memory) + (memory) / 256 + 16 * MIB)

struct digest state_shape(const struct digest *image, const struct machine *machine)
{
    const struct limits *limits = machine->limits;
    struct hasher hasher = hasher_start();

    /* A part of a CPU is a whole one to the guest. The image says whether it has a network. */
    const uint64_t numbers[] = {(limits->millicpus + 999) / 1000, limits->memory, limits->scratch,
                                MACHINE_LOW_MEMORY, machine->emulate};
    hasher_add(&hasher, image, sizeof *image);
    hasher_add(&hasher, numbers, sizeof numbers);
    for (size_t i = 0; i < machine->disks->count; i++) {
        const struct disk *disk = &machine->disks->items[i];

        hasher_add_text(&hasher, disk_is_writable(disk) ? "volume" : "inputs");
        hasher_add(&hasher, &disk->size, sizeof disk->size);
    }
    return hasher_finish(&hasher);
}

static bool await_monitor(int pipe, short event, struct error *err)
{
    return fd_await(pipe, event, MONITOR_PATIENCE_SECONDS) ||
           error_set(err, ERROR_FAILED, "the monitor is too slow with the guest's state");
}

struct state_intake {
    struct snapshot_file *file;
    int plain; /* where it goes without a file */
    uint64_t file_size_max, stream_size_max;
    int pipe;
    uint64_t offset;
};

/* A piece_source. */
static bool receive_piece(void *context, char *room, struct snapshot_piece *piece_out,
                          struct error *err)
{
    struct state_intake *intake = context;
    size_t size = 0;

    for (ssize_t count = 1; count > 0 && size < SNAPSHOT_PIECE_MAX; size += (size_t)count) {
        if (!await_monitor(intake->pipe, POLLIN, err))
            return false;
        if ((count = read(intake->pipe, room + size, SNAPSHOT_PIECE_MAX - size)) < 0)
            return error_system(err, "can't read from the monitor");
    }
    *piece_out = (struct snapshot_piece){PART_MACHINE, intake->offset, {room, size}};
    intake->offset += size;
    return intake->offset <= intake->stream_size_max ||
           error_set(err, ERROR_FAILED, "the monitor sent more than the guest can hold");
}

static bool receive_state(void *context, int pipe, struct error *err)
{
    struct state_intake *intake = context;

    intake->pipe = pipe;
    return snapshot_fill(receive_piece, intake, intake->file, intake->file_size_max, err);
}

static bool copy_state(void *context, int pipe, struct error *err)
{
    struct state_intake *intake = context;
    AUTO_BUFFER struct buffer room = {0};
    struct snapshot_piece piece;

    intake->pipe = pipe;
    do {
        if (!receive_piece(intake, buffer_reserve(&room, SNAPSHOT_PIECE_MAX), &piece, err) ||
            !fd_write(intake->plain, piece.content.data, piece.content.size, err))
            return false;
    } while (piece.content.size > 0);
    return true;
}

static bool ask_monitor(struct monitor *monitor, const struct state_saving *saving,
                        state_mover *read, struct state_intake *intake, struct error *err)
{
    return saving->depth
               ? monitor->kind->save_layer(&monitor->control, saving->depth, read, intake, err)
               : monitor->kind->save(&monitor->control, saving->extent, read, intake, err);
}

bool state_save_plain(struct monitor *monitor, const struct machine *machine, size_t *depth,
                      struct disk *state_out, struct error *err)
{
    struct state_intake intake = {.plain = memfd_create("state", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                                  .stream_size_max = STREAM_SIZE_MAX(machine_ram(machine->limits))};
    bool is_saved = ask_monitor(monitor, &(struct state_saving){STATE_WHOLE, .depth = depth},
                                copy_state, &intake, err);

    *state_out = (struct disk){intake.plain, .size = intake.offset};
    return is_saved;
}

bool state_save(struct monitor *monitor, const struct machine *machine,
                const struct state_saving *saving, struct error *err)
{
    struct state_intake intake = {saving->file, .file_size_max = saving->size_max,
                                  .stream_size_max = STREAM_SIZE_MAX(machine_ram(machine->limits))};

    return ask_monitor(monitor, saving, receive_state, &intake, err);
}

/* A piece_source. */
static bool read_piece(void *context, char *room, struct snapshot_piece *piece_out,
                       struct error *err)
{
    struct state_intake *intake = context;
    ssize_t count = pread(intake->plain, room, SNAPSHOT_PIECE_MAX, (off_t)intake->offset);

    if (count < 0)
        return error_system(err, "can't read the guest's state");
    *piece_out = (struct snapshot_piece){PART_MACHINE, intake->offset, {room, (size_t)count}};
    intake->offset += (uint64_t)count;
    return true;
}

bool state_pack(int plain, struct snapshot_file *file, uint64_t size_max, struct error *err)
{
    return snapshot_fill(read_piece, &(struct state_intake){.plain = plain}, file, size_max, err);
}

static bool send_piece(int pipe, const char *data, size_t size, struct error *err)
{
    for (size_t done = 0; done < size;) {
        if (!await_monitor(pipe, POLLOUT, err))
            return false;

        ssize_t count = write(pipe, data + done, size - done);
        if (count < 0)
            return error_system(err, "the monitor won't take the guest's state");
        done += (size_t)count;
    }
    return true;
}

static bool send_frames(int pipe, struct bytes frames, struct error *err)
{
    AUTO_BUFFER struct buffer room = {0};
    char *plain = buffer_reserve(&room, SNAPSHOT_PIECE_MAX);

    for (size_t at = 0, length = 0; at < frames.size; at += length) {
        length = ZSTD_findFrameCompressedSize(frames.data + at, frames.size - at);
        size_t count = ZSTD_isError(length)
                           ? length
                           : ZSTD_decompress(plain, SNAPSHOT_PIECE_MAX, frames.data + at, length);
        if (ZSTD_isError(count))
            return error_set(err, ERROR_FAILED, "the guest's state is damaged");
        if (!send_piece(pipe, plain, count, err))
            return false;
    }
    return true;
}

static bool send_state(void *context, int pipe, struct error *err)
{
    const struct state_files *files = context;
    struct stat status = {0};

    fstat(files->fds[0], &status);
    size_t size = (size_t)status.st_size;
    char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, files->fds[0], 0);
    if (data == MAP_FAILED)
        return error_system(err, "can't read the guest's state");

    bool is_sent = files->is_packed ? send_frames(pipe, (struct bytes){data, size}, err)
                                    : send_piece(pipe, data, size, err);
    munmap(data, size);
    return is_sent;
}

bool state_restore(struct monitor *monitor, enum state_extent extent,
                   const struct state_files *files, struct error *err)
{
    const struct monitor_kind *kind = monitor->kind;

    return (kind->maps_state
                ? kind->map_layers(&monitor->control, files->fds, files->count, err)
                : kind->restore(&monitor->control, extent, send_state, (void *)files, err)) ||
           error_wrap(err, "restoring the guest");
}
