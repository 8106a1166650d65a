/* The bytes of a tree's files: reading them back, and a place on disk to keep them meanwhile. */
#include "builder/tree/content.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#define CHUNK_SIZE (128 * KIB)

/* File times come from a clock that ticks at least this often, in nanoseconds. */
#define CLOCK_TICK 10000000L

uint64_t content_stamp(const struct stat *status)
{
    const uint64_t facts[] = {status->st_dev,
                              status->st_ino,
                              (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec,
                              (uint64_t)status->st_mtim.tv_nsec,
                              (uint64_t)status->st_ctim.tv_sec,
                              (uint64_t)status->st_ctim.tv_nsec};
    struct digest digest = digest_of((struct bytes){(const char *)facts, sizeof facts});
    uint64_t stamp = 0;

    memcpy(&stamp, digest.bytes, sizeof stamp);
    return stamp | 1;
}

static bool open_content(const struct content *content, int *fd_out, struct error *err)
{
    uint64_t size = 0;

    return file_open(content->file, fd_out, &size, err);
}

/* Ends a read. A change explains a failed read better than the read's own error does. */
static bool finish_reading(const struct content *content, int fd, bool was_read, struct error *err)
{
    struct stat status;

    if (!content->stamp || (fstat(fd, &status) == 0 && content_stamp(&status) == content->stamp))
        return was_read;
    error_set(err, ERROR_FAILED, "%s changed during the build", text_printable(content->file).s);
    return error_help(err, "build again when nothing writes to it, or add it to `exclude`");
}

static bool read_part(const struct node *file, int fd, void *data, size_t size, uint64_t offset,
                      struct error *err)
{
    const struct content *content = &file->content;
    uint64_t head_size = file->size - content->tail_size;
    size_t in_head = offset < head_size ? SMALLER(size, head_size - offset) : 0;

    return (fd_read_at(fd, data, in_head, content->offset + offset, err) &&
            fd_read_at(fd, (char *)data + in_head, size - in_head,
                       content->tail_offset + (offset + in_head - head_size), err)) ||
           error_wrap(err, "%s", text_printable(content->file).s);
}

bool content_stream(const struct node *file, content_sink *sink, void *context, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    char chunk[CHUNK_SIZE];
    bool is_fine = true;

    if (file->content.memory)
        return sink(context, file->content.memory, file->size, err);
    if (!open_content(&file->content, &fd, err))
        return false;
    for (uint64_t done = 0; is_fine && done < file->size; done += sizeof chunk) {
        size_t size = SMALLER(file->size - done, sizeof chunk);
        is_fine = read_part(file, fd, chunk, size, done, err) && sink(context, chunk, size, err);
    }
    return finish_reading(&file->content, fd, is_fine, err);
}

static bool write_to_fd(void *fd, const void *data, size_t size, struct error *err)
{
    return fd_write(*(int *)fd, data, size, err);
}

bool content_copy(const struct node *file, int to, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    /* The kernel's copy may lend pages to a pipe, where they could change after the check. */
    if (file->content.memory || file->content.stamp || file->content.tail_size)
        return content_stream(file, write_to_fd, &to, err);
    return open_content(&file->content, &fd, err) &&
           fd_copy(fd, file->content.offset, file->size, to, err);
}

bool content_read_at(const struct node *file, void *data, size_t size, uint64_t offset,
                     struct error *err)
{
    AUTO_CLOSE int fd = -1;

    if (offset > file->size || size > file->size - offset)
        return error_set(err, ERROR_INVALID, "%s ends early", text_printable(file->path).s);
    if (file->content.memory) {
        memcpy(data, file->content.memory + offset, size);
        return true;
    }
    return open_content(&file->content, &fd, err) &&
           finish_reading(&file->content, fd, read_part(file, fd, data, size, offset, err), err);
}

bool content_read(struct arena *arena, const struct node *file, uint64_t limit, struct bytes *out,
                  struct error *err)
{
    if (file->size > limit)
        return error_set(err, ERROR_INVALID, "%s is %s, and the limit is %s",
                         text_printable(file->path).s, units_size(file->size).s,
                         units_size(limit).s);

    char *data = arena_array(arena, file->size + 1, 1);
    *out = (struct bytes){data, file->size};
    return content_read_at(file, data, file->size, 0, err);
}

bool content_first_difference(const struct node *a, const struct node *b, uint64_t *offset_out,
                              struct error *err)
{
    uint64_t common = SMALLER(a->size, b->size);
    char left[64 * KIB];
    char right[64 * KIB];

    for (*offset_out = 0; *offset_out < common;) {
        size_t size = SMALLER(common - *offset_out, sizeof left);

        if (!content_read_at(a, left, size, *offset_out, err) ||
            !content_read_at(b, right, size, *offset_out, err))
            return false;
        for (size_t i = 0; i < size; i++, ++*offset_out)
            if (left[i] != right[i])
                return true;
    }
    return true;
}

/* A write within the same tick as the last would leave the stamp as it is, so let that pass. */
static void let_tick_pass(const struct stat *status)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (now.tv_sec == status->st_ctim.tv_sec && now.tv_nsec <= status->st_ctim.tv_nsec)
        nanosleep(&(struct timespec){.tv_nsec = CLOCK_TICK}, NULL);
}

bool content_hash(struct node *file, struct error *err)
{
    const char *path = file->content.file;
    AUTO_CLOSE int fd = -1;
    struct stat status;

    if (!open_content(&file->content, &fd, err))
        return false;
    if (fstat(fd, &status) < 0)
        return error_system(err, "can't examine %s", text_printable(path).s);
    let_tick_pass(&status);
    file->mode = status.st_mode & 07777;
    file->size = (uint64_t)status.st_size;
    file->content.stamp = content_stamp(&status);

    bool was_read = digest_range(fd, 0, file->size, &file->digest, err) ||
                    error_wrap(err, "%s", text_printable(path).s);
    return finish_reading(&file->content, fd, was_read, err);
}

uint32_t content_plain_mode(uint32_t mode)
{
    return mode & S_IXUSR ? 0755 : 0644;
}

bool content_from_host(struct arena *arena, const char *path, struct node *file_out,
                       struct error *err)
{
    *file_out = (struct node){.type = NODE_FILE, .content.file = arena_text(arena, path)};
    if (!content_hash(file_out, err))
        return false;
    file_out->mode = content_plain_mode(file_out->mode);
    return true;
}

struct spool spool_over(struct arena *arena, int fd)
{
    return (struct spool){
        .fd = fd, .path = arena_printf(arena, "/proc/self/fd/%d", fd), .hasher = hasher_start()};
}

bool spool_open(struct arena *arena, const char *folder, struct spool *spool, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};

    if (!draft_open(&draft, folder, 0600, err))
        return false;
    *spool = spool_over(arena, take_fd(&draft.fd));
    return true;
}

bool spool_write(struct spool *spool, const void *data, size_t size, struct error *err)
{
    hasher_add(&spool->hasher, data, size);
    spool->size += size;
    return fd_write(spool->fd, data, size, err) || error_wrap(err, "in the cache");
}

struct node spool_finish(struct spool *spool, uint32_t mode, const struct origin *origin)
{
    struct node file = {.type = NODE_FILE,
                        .mode = mode,
                        .size = spool->size - spool->file_start,
                        .digest = hasher_finish(&spool->hasher),
                        .content = {.file = spool->path, .offset = spool->file_start},
                        .origin = origin};

    spool->file_start = spool->size;
    spool->hasher = hasher_start();
    return file;
}
