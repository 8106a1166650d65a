/* Writes image archives. */
#include "builder/ship/archive.h"

#include <zstd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/progress.h"
#include "base/text.h"
#include "builder/tree/tar_writer.h"
#include "verify/documents.h"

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
