/* Sealed memory files, which one user's launchers share. */
#include "verify/sealed.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/parallel.h"
#include "verify/hints.h"

/* An empty file with a lock for each name. Not the shelves' own lock, which `stop` waits for. */
#define TURNS "../sharing.lock"

/* The first may have been suspended. After this long, and the time for a slow copy, it is left. */
#define TURN_MS 500
#define SLOWEST_BYTES_PER_MS (64 * KIB)
#define TURN_NAP_US 1000

#define PIECE_SIZE (64 * KIB)

/* The latest offer. A link may outlive its launcher and lead anywhere, so little is opened. */
static int borrow(struct arena *arena, const char *shelves, const char *name)
{
    struct strings folders = {0};
    struct error ignored;
    struct stat status;

    if (!folder_list(arena, shelves, &folders, &ignored))
        return -1;
    while (folders.count > 0) {
        const char *link =
            arena_printf(arena, "%s/%s/%s", shelves, folders.items[--folders.count], name);
        bool is_file = stat(link, &status) == 0 && S_ISREG(status.st_mode);
        AUTO_CLOSE int fd = is_file ? open(link, O_RDONLY | O_CLOEXEC) : -1;
        int seals = fcntl(fd, F_GET_SEALS);

        if (seals >= 0 && (seals & ALL_SEALS) == ALL_SEALS)
            return take_fd(&fd);
    }
    return -1;
}

bool sealed_obtain(const char *shelf, const char *name, uint64_t size, sealed_judge *judge,
                   void *context, int *sealed_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *shelves = shelf ? path_parent(&arena, shelf) : "";
    const char *turns = shelf ? path_join(&arena, shelves, TURNS) : "";
    AUTO_CLOSE int lock = open(turns, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct digest key = digest_of(bytes_of_text(name));
    struct flock turn = {F_WRLCK, .l_start = key.bytes[0] << 8 | key.bytes[1], .l_len = 1};

    /* Those that want one file wait for the first one's copy, but don't take turns to judge it. */
    uint64_t deadline = clock_milliseconds() + TURN_MS + size / SLOWEST_BYTES_PER_MS;
    while (fcntl(lock, F_OFD_SETLK, &turn) < 0 && errno == EAGAIN &&
           clock_milliseconds() < deadline)
        usleep(TURN_NAP_US);
    if ((*sealed_out = borrow(&arena, shelves, name)) >= 0)
        fd_close(&lock);
    if (*sealed_out < 0 || !judge(context, *sealed_out, false, err)) {
        fd_close(sealed_out);
        *sealed_out = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (!judge(context, *sealed_out, true, err))
            return false;
    }
    return !shelf ||
           symlink(arena_printf(&arena, "/proc/%d/fd/%d", getpid(), *sealed_out),
                   path_join(&arena, shelf, name)) == 0 ||
           error_system(err, "can't share a memory file");
}

struct pieces {
    int fd;
    uint64_t size;
    struct digest *digests;
};

/* A parallel_task. A piece of zeros keeps a digest of zeros, whether or not it is a hole. */
static bool digest_piece(void *context, size_t index, struct error *err)
{
    const struct pieces *pieces = context;
    uint64_t offset = index * PIECE_SIZE;
    size_t size = SMALLER(pieces->size - offset, PIECE_SIZE);
    char data[PIECE_SIZE];

    if (lseek(pieces->fd, (off_t)offset, SEEK_DATA) >= (off_t)(offset + size))
        return true;
    if (!fd_read_at(pieces->fd, data, size, offset, err))
        return false;
    if (data[0] != 0 || memcmp(data, data + 1, size - 1) != 0)
        pieces->digests[index] = digest_of((struct bytes){data, size});
    return true;
}

bool sealed_digest(int fd, uint64_t size, struct digest *digest_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    size_t count = (size + PIECE_SIZE - 1) / PIECE_SIZE;
    struct pieces pieces = {fd, size, arena_array(&arena, count, sizeof *pieces.digests)};

    if (!parallel_each(count, digest_piece, &pieces, err))
        return false;
    *digest_out = digest_of((struct bytes){(char *)pieces.digests, count * sizeof *pieces.digests});
    return true;
}

struct blob {
    const struct descriptor *want;
    int source;
};

static bool judge_blob(void *context, int fd, bool is_new, struct error *err)
{
    const struct blob *blob = context;

    if (is_new && !fd_copy(blob->source, 0, blob->want->size, fd, err))
        return error_wrap(err, "copying the %s into memory", blob->want->role);
    if (is_new && fcntl(fd, F_ADD_SEALS, ALL_SEALS) < 0)
        return error_system(err, "can't seal the %s", blob->want->role);
    return hints_check_content(fd, blob->want, err);
}

bool sealed_copy(const struct layout *layout, enum blob_role role, const char *shelf,
                 int *sealed_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct descriptor *want = &layout->blobs[role];
    AUTO_CLOSE int source = -1;
    struct stat file = {0};

    if (!layout_open_blob(layout, want, &source, err))
        return false;

    /* Named for the file as it is now, so that a blob that was changed is copied and found out. */
    fstat(source, &file);
    const char *name = arena_printf(&arena, "%s-%lu-%lu-%ld.%ld", want->role, file.st_dev,
                                    file.st_ino, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    return sealed_obtain(shelf, name, want->size, judge_blob, &(struct blob){want, source},
                         sealed_out, err);
}
