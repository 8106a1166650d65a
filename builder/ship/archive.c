/* Writes and unpacks image archives. */
#include "builder/ship/archive.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/progress.h"
#include "base/text.h"
#include "builder/tree/archive_stream.h"
#include "builder/tree/tar_writer.h"
#include "verify/documents.h"

#define BLOBS_FOLDER "/blobs/sha256"
/* Each signature has three blobs. */
#define ENTRIES_MAX (4 * LAYOUT_MANIFESTS_MAX)

static const struct {
    ZSTD_cParameter name;
    int value;
} compression[] = {
    {ZSTD_c_compressionLevel, 12},          /* the highest levels take many times as long */
    {ZSTD_c_enableLongDistanceMatching, 1}, /* sources and their bytecode lie far apart */
    {ZSTD_c_windowLog, 25},                 /* 32 MiB, which any zstd reads without a flag */
    {ZSTD_c_minMatch, 4},                   /* machine code repeats in short runs */
    {ZSTD_c_nbWorkers, 2},                  /* each holds several windows in memory */
    {ZSTD_c_checksumFlag, 1},
};

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

struct packer {
    ZSTD_CCtx *zstd;
    int fd;
    struct tar_writer tar;
    struct progress progress;
    uint64_t done, total;
};

static bool pump(struct packer *packer, struct bytes data, ZSTD_EndDirective directive,
                 struct error *err)
{
    ZSTD_inBuffer in = {data.data, data.size, 0};
    char chunk[64 * KIB];
    size_t pending = 0;

    do {
        ZSTD_outBuffer out = {chunk, sizeof chunk, 0};
        pending = ZSTD_compressStream2(packer->zstd, &out, &in, directive);
        if (ZSTD_isError(pending))
            return error_set(err, ERROR_FAILED, "can't compress: %s", ZSTD_getErrorName(pending));
        if (!fd_write(packer->fd, chunk, out.pos, err))
            return false;
    } while (directive == ZSTD_e_end ? pending > 0 : in.pos < in.size);
    return true;
}

static bool compress(void *context, const void *data, size_t size, struct error *err)
{
    struct packer *packer = context;

    packer->done += size;
    progress_update(&packer->progress, SMALLER(packer->done, packer->total), packer->total);
    return pump(packer, (struct bytes){data, size}, ZSTD_e_continue, err);
}

/* An image on its way into a tar. */
struct entries {
    struct arena *arena;
    const struct layout *layout;
    const char *folder;
    struct tar_writer *tar;
    struct map written; /* the names of blobs */
};

static bool add_blobs(struct entries *entries, const struct descriptor *blobs, size_t count,
                      struct error *err)
{
    for (const struct descriptor *blob = blobs; blob < blobs + count; blob++) {
        const char *name = layout_blob_path(entries->arena, entries->folder, &blob->digest);
        AUTO_CLOSE int fd = -1;

        if (map_put(entries->arena, &entries->written, name, blob))
            continue;
        if (!layout_open_blob(entries->layout, blob, &fd, err) ||
            !layout_check_content(fd, blob, err) ||
            !tar_add_fd(entries->tar, name, fd, blob->size, err))
            return false;
    }
    return true;
}

/* Signatures that are void are left out, since their layers may not be what they seem. */
bool archive_add_image(const struct image *image, const char *folder, struct tar_writer *tar,
                       struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct layout *layout = &image->layout;
    struct entries entries = {.arena = &arena, .layout = layout, .folder = folder, .tar = tar};
    struct descriptor config = descriptor_of(&config_kind, bytes_of_text(EMPTY_CONFIG));
    struct manifests kept = {0};

    *list_push(&arena, &kept) = layout->manifest;
    for (size_t i = 0; i < image->signatures.count; i++)
        if (!image->signatures.items[i].fault)
            *list_push(&arena, &kept) = layout->signatures.items[i];
    if (!tar_add_bytes(tar, path_join(&arena, folder, "oci-layout"),
                       bytes_of_text(OCI_LAYOUT_MARKER), err) ||
        !tar_add_bytes(tar, path_join(&arena, folder, "index.json"),
                       document_index(&arena, NULL, &kept), err))
        return false;
    LIST_EACH (manifest, &kept)
        if (!add_blobs(&entries, &manifest->descriptor, 1, err))
            return false;
    LIST_EACH (signature, &image->signatures)
        if (!signature->fault && !add_blobs(&entries, signature->layers, LAYER_COUNT, err))
            return false;
    return add_blobs(&entries, &config, 1, err) &&
           add_blobs(&entries, layout->blobs, BLOB_COUNT, err);
}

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

bool archive_export(const struct image *image, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};
    CLEANUP(auto_ZSTD_freeCCtx) ZSTD_CCtx *zstd = ZSTD_createCCtx();
    struct packer packer = {.zstd = zstd, .tar = {.sink = compress}};

    if (!zstd)
        return error_set(err, ERROR_FAILED, "there is no memory for the compressor");
    if (!archive_check_replaceable(path, "oci-layout", err) ||
        !draft_open(&draft, path_parent(&arena, path), 0666, err))
        return false;
    /* A libzstd that lacks one of these writes a valid archive without it. */
    for (size_t i = 0; i < COUNT_OF(compression); i++)
        ZSTD_CCtx_setParameter(zstd, compression[i].name, compression[i].value);

    packer.fd = draft.fd;
    packer.tar.context = &packer;
    packer.progress = progress_start("writing the archive");
    for (size_t role = 0; role < BLOB_COUNT; role++)
        packer.total += image->layout.blobs[role].size;
    bool is_packed = archive_add_image(image, ".", &packer.tar, err) &&
                     tar_finish(&packer.tar, err) &&
                     pump(&packer, bytes_of_text(""), ZSTD_e_end, err);
    progress_finish(&packer.progress, is_packed);
    return (is_packed || error_wrap(err, "writing %s", text_printable(path).s)) &&
           draft_commit(&draft, path, DRAFT_REPLACE, err);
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
