/* Makes an archive serve wherever an image folder does. */
#include "builder/ship/operand.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "builder/ship/archive.h"
#include "verify/image_writer.h"
#include "verify/minisig.h"
#include "verify/staging.h"

static bool is_archive(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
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
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    operand->path = path;
    if (!is_archive(path))
        return open_folder(arena, path, operand, err);
    if (!file_open(path, &fd, &size, err))
        return false;
    if (!unpacked_open_private(fd, &operand->unpacked, err))
        return error_wrap(err, "%s", text_printable(path).s);
    return open_folder(arena, operand->unpacked.folder, operand, err) ||
           blame_archive(operand, err);
}

void operand_close(struct image_operand *operand)
{
    hold_release(&operand->hold);
    unpacked_close(&operand->unpacked);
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

bool operand_lasting_folder(struct arena *arena, const char *path, struct unpacked *copy,
                            const char **folder_out, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    *folder_out = path;
    if (!is_archive(path))
        return true;
    if (!file_open(path, &fd, &size, err))
        return false;
    if (!unpacked_open_shared(fd, copy, err))
        return error_wrap(err, "%s", text_printable(path).s);
    *folder_out = arena_text(arena, copy->folder);
    return true;
}
