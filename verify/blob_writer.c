/* Puts one blob into an image folder. */
#include "verify/blob_writer.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/folder.h"

/* Two of these stay in a processor's cache. */
#define COMPARED_AT_ONCE (64 * KIB)

/* The disk takes each such piece while the next is copied, so the sync has little to wait for. */
#define COPIED_AT_ONCE (4 * MIB)

static bool equals_file(int fd, const char *path, uint64_t size)
{
    AUTO_CLOSE int other = -1;
    char ours[COMPARED_AT_ONCE];
    char theirs[COMPARED_AT_ONCE];
    struct error ignored;
    uint64_t other_size = 0;

    if (!file_open(path, &other, &other_size, &ignored) || other_size != size)
        return false;
    for (uint64_t at = 0; at < size; at += sizeof ours) {
        size_t count = SMALLER(size - at, sizeof ours);
        if (!fd_read_at(fd, ours, count, at, &ignored) ||
            !fd_read_at(other, theirs, count, at, &ignored) || memcmp(ours, theirs, count) != 0)
            return false;
    }
    return true;
}

/* Comparing is quicker than hashing, which then only has to tell which of two copies is damaged. */
static bool is_in_place(const char *path, const struct descriptor *blob,
                        const struct blob_input *input)
{
    AUTO_CLOSE int fd = -1;
    struct error ignored;
    uint64_t size = 0;

    return file_open(path, &fd, &size, &ignored) && size == blob->size &&
           ((input->path && equals_file(fd, input->path, size)) ||
            layout_check_content(fd, blob, &ignored));
}

/* Never a hard link: an image that is changed later must not change the cache with it. */
static bool fill(int to, const struct blob_input *input, uint64_t size, struct error *err)
{
    AUTO_CLOSE int from = -1;
    uint64_t found = 0;

    if (!input->path)
        return fd_write(to, input->content.data, input->content.size, err);
    if (!file_open(input->path, &from, &found, err))
        return false;
    if (ioctl(to, FICLONE, from) == 0)
        return true;
    for (uint64_t at = 0; at < size; at += COPIED_AT_ONCE) {
        if (!fd_copy(from, at, SMALLER(size - at, COPIED_AT_ONCE), to, err))
            return false;
        (void)sync_file_range(to, (off_t)at, COPIED_AT_ONCE, SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

bool blob_put(const char *folder, const struct descriptor *blob, const struct blob_input *input,
              struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};
    const char *path = layout_blob_path(&arena, folder, &blob->digest);

    if (is_in_place(path, blob, input))
        return true;
    if (!draft_open(&draft, path_parent(&arena, path), 0666, err) ||
        !fill(draft.fd, input, blob->size, err))
        return error_wrap(err, "the %s", blob->role);
    if (input->is_recalled && !layout_check_content(draft.fd, blob, err)) {
        err->kind = ERROR_FAILED;
        return error_wrap(err, "the cache is damaged") ||
               error_help(err, "`hutch gc --unused 0s` empties it");
    }
    return draft_commit(&draft, path, DRAFT_REPLACE, err);
}
