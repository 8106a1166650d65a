/* Unpacks image archives, and tells them from other files. */
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/ship/archive.h"
#include "builder/tree/archive_stream.h"

#define BLOBS_FOLDER "/blobs/sha256"
/* Each signature has three blobs. */
#define ENTRIES_MAX (4 * LAYOUT_MANIFESTS_MAX)

static bool open_stream(struct archive_stream *stream, int fd, struct error *err)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return error_system(err, "can't read");
    return archive_stream_open(stream, &(struct unpack){.format = UNPACK_TAR}, fd,
                               (uint64_t)status.st_size, err);
}

static bool is_compressed(int fd)
{
    char magic[4];

    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, "\x28\xb5\x2f\xfd", sizeof magic) == 0;
}

bool archive_check_replaceable(const char *path, const char *first_name, struct error *err)
{
    AUTO_ARCHIVE_STREAM struct archive_stream stream = {0};
    struct archive_entry *first = NULL;
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, err))
        return err->kind == ERROR_MISSING;
    if (size == 0 || (open_stream(&stream, fd, err) && archive_stream_next(&stream, &first, err) &&
                      first && text_equal(archive_entry_pathname(first), first_name)))
        return true;
    error_set(err, ERROR_INVALID, "%s is not such an archive, so it is not replaced",
              text_printable(path).s);
    return error_help(err, "name another file with -o, or move it away");
}

static bool is_layout_file(const char *name)
{
    struct digest digest;

    return text_equal(name, "/oci-layout") || text_equal(name, "/index.json") ||
           (text_starts_with(name, BLOBS_FOLDER "/") &&
            digest_parse_hex(name + strlen(BLOBS_FOLDER "/"), &digest));
}

static bool unpack_entry(struct archive_stream *stream, struct archive_entry *entry,
                         const char *folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = NULL;

    if (archive_entry_filetype(entry) == AE_IFDIR)
        return true;
    if (!tree_clean_path(&arena, archive_entry_pathname(entry), &name, err))
        return false;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) ||
        !is_layout_file(name))
        return error_set(err, ERROR_INVALID, "it holds %s, which is no file of an image",
                         text_printable(name + 1).s);

    const char *path = path_join(&arena, folder, name + 1);
    if (file_exists(path))
        return error_set(err, ERROR_INVALID, "it holds %s twice", name + 1);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_system(err, "can't write %s", text_printable(path).s);
    struct spool spool = spool_over(&arena, fd);
    return archive_stream_spool(stream, entry, &spool, err) &&
           (fsync(fd) == 0 || error_system(err, "can't write %s", text_printable(path).s));
}

static bool unpack_entries(int fd, const char *folder, struct error *err)
{
    AUTO_ARCHIVE_STREAM struct archive_stream stream = {0};
    struct archive_entry *entry = NULL;

    if (!open_stream(&stream, fd, err))
        return false;
    for (unsigned count = 0; count <= ENTRIES_MAX; count++) {
        if (!archive_stream_next(&stream, &entry, err))
            return false;
        if (!entry)
            return true;
        if (!unpack_entry(&stream, entry, folder, err))
            return false;
    }
    return error_set(err, ERROR_INVALID, "it has more than %d entries", ENTRIES_MAX);
}

bool archive_unpack(int fd, const char *folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *blobs = arena_printf(&arena, "%s" BLOBS_FOLDER, folder);

    if (folder_make(blobs, 0700, err) && unpack_entries(fd, folder, err))
        return folder_sync(blobs, err);
    if (err->kind != ERROR_INVALID)
        return false;
    if (!is_compressed(fd))
        return error_wrap(err, "it is neither an image folder nor an image's archive") ||
               error_help(err, LAYOUT_HELP);
    err->kind = ERROR_UNTRUSTED;
    return false;
}
