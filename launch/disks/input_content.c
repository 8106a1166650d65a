/* Reads a host's file whole, whatever size it reports, and copies it without filling its holes. */
#include "launch/disks/input_content.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/disks/input.h"

#define HOLE_SIZE (4 * KIB)

bool input_content_read(int fd, struct buffer *head, uint64_t *size, struct error *err)
{
    bool is_large = *size >= CREDENTIAL_HEAD_SIZE;

    buffer_clear(head);
    while (is_large ? head->size < CREDENTIAL_HEAD_SIZE : head->size <= INPUT_UNSIZED_MAX) {
        size_t room = CREDENTIAL_HEAD_SIZE - (is_large ? head->size : 0);
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(head, room), room));

        if (count < 0)
            return error_system(err, "can't read");
        buffer_commit(head, (size_t)count);
        if (count == 0) {
            *size = head->size;
            return true;
        }
    }
    return is_large ||
           error_set(err, ERROR_INVALID, "it does not tell its size, and has more than %s",
                     units_size(INPUT_UNSIZED_MAX).s) ||
           error_help(err, "bind a copy of it");
}

static bool is_zero(struct bytes data, size_t at)
{
    size_t size = SMALLER(data.size - at, HOLE_SIZE);

    return data.data[at] == 0 && memcmp(data.data + at, data.data + at + 1, size - 1) == 0;
}

static bool skip(int disk, uint64_t size, struct error *err)
{
    return size == 0 || lseek(disk, (off_t)size, SEEK_CUR) >= 0 || error_system(err, "can't write");
}

static bool write_head(struct bytes head, int disk, struct error *err)
{
    for (size_t start = 0, end = 0; start < head.size; start = end) {
        bool is_hole = is_zero(head, start);

        while (end < head.size && is_zero(head, end) == is_hole)
            end = SMALLER(end + HOLE_SIZE, head.size);
        if (!(is_hole ? skip(disk, end - start, err)
                      : fd_write(disk, head.data + start, end - start, err)))
            return false;
    }
    return true;
}

/* Where the next data or the next hole begins. A file system that can't say has no holes. */
static uint64_t find(int fd, uint64_t from, int whence, uint64_t size)
{
    off_t found = lseek(fd, (off_t)from, whence);

    if (found >= 0)
        return SMALLER((uint64_t)found, size);
    return whence == SEEK_DATA && errno != ENXIO ? from : size;
}

bool input_content_copy(int fd, struct bytes head, uint64_t size, int disk, struct error *err)
{
    if (!write_head(head, disk, err))
        return false;
    for (uint64_t done = head.size; done < size;) {
        uint64_t data = LARGER(find(fd, done, SEEK_DATA, size), done);
        uint64_t hole = find(fd, data, SEEK_HOLE, size);

        hole = hole > data ? hole : size;
        if (!skip(disk, data - done, err) || !fd_copy(fd, data, hole - data, disk, err))
            return false;
        done = hole;
    }
    /* The end of a file that has shrunk meanwhile would pass for a hole. */
    return head.size == size || fd_read_at(fd, &(char){0}, 1, size - 1, err);
}
