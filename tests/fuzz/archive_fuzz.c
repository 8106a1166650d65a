/*
 * An image's archive yields the files of a layout and no others. Sources bundles and the archives
 * of `docker save` survive any bytes. A tar's checksums would stop most changes, so the input is
 * also put into a sound tar: as a member's name, and as each list of contents.
 */
#include <ftw.h>
#include <string.h>

#include "base/text.h"
#include "builder/inputs/saved.h"
#include "builder/ship/archive.h"
#include "builder/ship/sources.h"
#include "tests/support/scratch.h"

static size_t top_length;

static int check_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    const char *name = path + top_length;
    struct digest digest;

    (void)kind;
    if (S_ISDIR(status->st_mode))
        fuzz_require(place->level == 0 || text_starts_with("/image/blobs/sha256", name));
    else if (!text_equal(name, "/image/oci-layout") && !text_equal(name, "/image/index.json"))
        fuzz_require(S_ISREG(status->st_mode) && text_starts_with(name, "/image/blobs/sha256/") &&
                     digest_parse_hex(path + place->base, &digest));
    return 0;
}

static void read_as_image(struct arena *arena, int fd)
{
    AUTO_SCRATCH struct scratch folder = scratch_folder();
    struct error err;

    fuzz_require(archive_unpack(fd, path_join(arena, folder.path, "image"), &err) || *err.message);
    top_length = strlen(folder.path);
    fuzz_require(nftw(folder.path, check_entry, 16, FTW_PHYS) == 0);
}

static void read_as_inputs(struct arena *arena, int fd)
{
    AUTO_SCRATCH struct scratch folder = scratch_folder();
    struct lock_file wanted = {"wanted", digest_of(bytes_of_text("{}")), 2};
    const char *path = scratch_path(arena, fd);
    struct lock_files blobs;
    struct store store;
    struct error err;

    fuzz_require(store_open_at(arena, folder.path, &store, &err));
    if (sources_import(path, &(struct lock_files){&wanted, 1, 1}, &store, &err))
        fuzz_require(store_check(&store, &wanted.digest, &err));
    if (saved_import(&(struct input_job){.arena = arena, .store = &store}, path, NULL, &blobs,
                     &err))
        LIST_EACH (blob, &blobs)
            fuzz_require(store_check(&store, &blob->digest, &err));
}

static int tar_of(struct arena *arena, const char *name, struct bytes content, bool lists)
{
    struct tar_writer tar = {.fd = scratch_file(bytes_of_text(""))};
    struct bytes blob = bytes_of_text("{}");
    struct digest digest = digest_of(blob);
    const char *blob_name = path_join(arena, "sha256", digest_hex(&digest).s);
    struct error err;

    fuzz_require(tar_add_bytes(&tar, name, content, &err) &&
                 (!lists || (tar_add_bytes(&tar, "manifest.json", content, &err) &&
                             tar_add_bytes(&tar, blob_name, blob, &err))) &&
                 tar_finish(&tar, &err));
    return tar.fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes input = {arena_copy(&arena, data, size), size};
    AUTO_CLOSE int whole = scratch_file(input);
    AUTO_CLOSE int named = tar_of(&arena, *input.data ? input.data : "-", input, false);
    AUTO_CLOSE int listed = tar_of(&arena, "sources.json", input, true);

    read_as_image(&arena, whole);
    read_as_image(&arena, named);
    read_as_inputs(&arena, whole);
    read_as_inputs(&arena, listed);
    return 0;
}
