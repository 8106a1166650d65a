/* Makes an archive serve wherever an image folder does. */
#include "builder/ship/operand.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/ship/archive.h"
#include "builder/store/checksum.h"
#include "verify/image_writer.h"
#include "verify/minisig.h"

#define CACHE_OF_ARCHIVES "unpacked"

static bool is_archive(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool cache_path(struct arena *arena, const char *name, const char **path_out,
                       struct error *err)
{
    if (!home_folder(arena, HOME_CACHE, CACHE_OF_ARCHIVES, path_out, err))
        return false;
    *path_out = path_join(arena, *path_out, name);
    return true;
}

/* The user knows the archive, and not the folder that stands in for it. */
static bool blame_archive(const struct image_operand *operand, struct error *err)
{
    AUTO_BUFFER struct buffer message = {0};
    const char *folder = operand->unpacked.folder;
    const char *rest = err->message;

    for (const char *found = NULL; (found = strstr(rest, folder)); rest = found + strlen(folder))
        buffer_printf(&message, "%.*s%s", (int)(found - rest), rest,
                      text_printable(operand->path).s);
    return error_set(err, err->kind, "%s%s", buffer_text(&message), rest);
}

static bool open_folder(struct arena *arena, const char *folder, struct image_operand *operand,
                        struct error *err)
{
    struct image *image = &operand->image;

    return hold_image(arena, folder, &operand->hold, image, err) &&
           minisig_void_false(arena, &image->layout, &image->signatures, err);
}

bool operand_open(struct arena *arena, const char *path, struct image_operand *operand,
                  struct error *err)
{
    const char *name = arena_printf(arena, "%08x%08x", randombytes_random(), randombytes_random());
    const char *place = NULL;
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    operand->path = path;
    if (!is_archive(path))
        return open_folder(arena, path, operand, err);
    if (!file_open(path, &fd, &size, err) || !cache_path(arena, name, &place, err) ||
        !staging_begin(place, &operand->unpacked, err))
        return false;
    if (!archive_unpack(fd, operand->unpacked.folder, err))
        return error_wrap(err, "%s", text_printable(path).s);
    return open_folder(arena, operand->unpacked.folder, operand, err) ||
           blame_archive(operand, err);
}

void operand_close(struct image_operand *operand)
{
    hold_release(&operand->hold);
    staging_end(&operand->unpacked);
}

bool operand_sign(const struct image_operand *operand, const struct secret_key *key,
                  enum claim claim, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_STAGING struct staging turn = {0};
    AUTO_OPERAND struct image_operand current = {0};
    const struct digest *digest = &operand->image.digest;

    if (!operand->unpacked.folder)
        return image_sign(operand->path, digest, key, claim, err);
    /* It is read again under the lock, so that two signers at once lose neither signature. */
    if (!staging_begin(operand->path, &turn, err) ||
        !operand_open(&arena, operand->path, &current, err))
        return false;
    const char *folder = current.image.layout.path;
    if (!image_sign(folder, digest, key, claim, err) || !open_folder(&arena, folder, &current, err))
        return current.unpacked.folder && blame_archive(&current, err);
    return archive_export(&current.image, turn.target, err);
}

bool operand_lasting_folder(struct arena *arena, const char *path, const char **folder_out,
                            struct error *err)
{
    AUTO_STAGING struct staging staging = {0};
    AUTO_CLOSE int fd = -1;
    struct digest digest;
    uint64_t size = 0;

    *folder_out = path;
    if (!is_archive(path))
        return true;
    if (!file_open(path, &fd, &size, err) || !digest_fd(fd, &digest, err) ||
        !cache_path(arena, digest_hex(&digest).s, folder_out, err) ||
        !staging_begin(*folder_out, &staging, err))
        return false;
    return checksum_holds(*folder_out, tree_new(arena)) ||
           (archive_unpack(fd, staging.folder, err) &&
            checksum_record(staging.folder, *folder_out, tree_new(arena), err) &&
            staging_commit(&staging, err)) ||
           error_wrap(err, "%s", text_printable(path).s);
}
