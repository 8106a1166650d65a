/* What lies beside a kept checkpoint: its image, and the grants that were revoked after it. */
#include "launch/snapshot/keep.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/snapshot/checkpoint.h"
#include "verify/documents.h"

/* A folder that has had no checkpoint for this long was left by a kill. */
#define ABANDONED_SECONDS (24 * 3600)

static bool locate(struct arena *arena, const char *id, const char *part, const char **path_out,
                   struct error *err)
{
    return home_path(arena, HOME_STATE,
                     arena_printf(arena, CHECKPOINT_FOLDER "/%s" KEEP_SUFFIX "/%s", id, part),
                     path_out, err);
}

static bool has_checkpoint(struct arena *arena, const char *folder)
{
    int stem = (int)(strlen(folder) - strlen(KEEP_SUFFIX));

    return file_exists(arena_printf(arena, "%.*s" CHECKPOINT_SUFFIX, stem, folder));
}

/* Gives the images of the other checkpoints, and removes what has no checkpoint. */
static bool survey(struct arena *arena, struct strings *images_out, struct error *err)
{
    const char *all = NULL;
    struct strings names;
    struct stat status;

    if (!home_folder(arena, HOME_STATE, CHECKPOINT_FOLDER, &all, err) ||
        !folder_list(arena, all, &names, err))
        return false;
    LIST_EACH (name, &names) {
        if (!text_ends_with(*name, KEEP_SUFFIX))
            continue;
        const char *folder = path_join(arena, all, *name);

        if (has_checkpoint(arena, folder))
            *list_push(arena, images_out) = path_join(arena, folder, "image");
        else if (stat(folder, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_SECONDS &&
                 !folder_remove(folder, err))
            return false;
    }
    return true;
}

static bool keep_blob(const struct held_blob *blob, const char *folder,
                      const struct strings *others, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};
    const char *held = arena_printf(&arena, "/proc/self/fd/%d", blob->fd);
    const char *path = layout_blob_path(&arena, folder, &blob->digest);
    struct descriptor wanted = {"blob", NULL, blob->digest, 0};
    struct stat status;

    /* A link does not keep a file from being written to, and the file may never have been synced.
     */
    if (!layout_check_content(blob->fd, &wanted, err) || !file_sync(held, err))
        return false;
    if (linkat(AT_FDCWD, held, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || errno == EEXIST)
        return true;
    LIST_EACH (other, others) {
        const char *copy = layout_blob_path(&arena, *other, &blob->digest);
        AUTO_CLOSE int fd = open(copy, O_RDONLY | O_CLOEXEC);

        if (fd >= 0 && layout_check_content(fd, &wanted, err) && link(copy, path) == 0)
            return true;
    }
    return fstat(blob->fd, &status) == 0 &&
           draft_open(&draft, path_parent(&arena, path), 0444, err) &&
           fd_copy(blob->fd, 0, (uint64_t)status.st_size, draft.fd, err) &&
           draft_commit(&draft, path, DRAFT_KEEP, err);
}

static bool is_held(const struct layout *layout, const struct descriptor *blob)
{
    LIST_EACH (held, &layout->held)
        if (digest_equal(&held->digest, &blob->digest))
            return true;
    return false;
}

static bool write_index(struct arena *arena, const struct layout *layout, const char *folder,
                        enum draft_rule rule, struct error *err)
{
    struct manifests manifests = {0};

    for (size_t i = 0; i < BLOB_COUNT; i++)
        if (!is_held(layout, &layout->blobs[i]))
            return error_set(err, ERROR_MISSING, "it was replaced as the run started");
    *list_push(arena, &manifests) = layout->manifest;
    LIST_EACH (signature, &layout->signatures)
        if (is_held(layout, &signature->descriptor))
            *list_push(arena, &manifests) = *signature;
    return file_write(path_join(arena, folder, "oci-layout"), bytes_of_text(OCI_LAYOUT_MARKER),
                      0644, rule, err) &&
           file_write(path_join(arena, folder, "index.json"),
                      document_index(arena, NULL, &manifests), 0644, rule, err);
}

bool keep_image(const char *id, const struct image *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings others = {0};
    const char *folder = NULL;

    if (!survey(&arena, &others, err) || !locate(&arena, id, "image", &folder, err))
        return false;

    const char *blobs = path_join(&arena, folder, "blobs/sha256");
    bool is_kept = folder_make(blobs, 0700, err);
    LIST_EACH (blob, &image->layout.held)
        is_kept = is_kept && keep_blob(blob, folder, &others, err);
    return (is_kept && folder_sync(blobs, err) &&
            write_index(&arena, &image->layout, folder, DRAFT_KEEP, err)) ||
           error_wrap(err, "can't keep the image with the checkpoint");
}

bool keep_image_linked(const char *folder, const struct image *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (file_exists(path_join(&arena, folder, "index.json")))
        return true;
    if (!folder_remove(folder, err) ||
        !folder_make_passing(path_join(&arena, folder, "blobs/sha256"), 0700, err))
        return false;
    LIST_EACH (blob, &image->layout.held)
        if (symlink(arena_printf(&arena, "/proc/%d/fd/%d", getpid(), blob->fd),
                    layout_blob_path(&arena, folder, &blob->digest)) < 0 &&
            errno != EEXIST)
            return error_system(err, "can't link to the run's image");
    return write_index(&arena, &image->layout, folder, DRAFT_PASSING, err);
}

const char *keep_find_image(struct arena *arena, const char *id)
{
    const char *path = NULL;
    struct error ignored;

    return locate(arena, id, "image", &path, &ignored) && folder_exists(path) ? path : NULL;
}

bool keep_revocation(const char *id, const char *grant, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = NULL;

    if (!locate(&arena, id, "revoked", &folder, err))
        return false;
    const char *beside = path_parent(&arena, folder);
    if (!plan_name_is_valid(id) || !(folder_exists(beside) || has_checkpoint(&arena, beside)))
        return true;
    return folder_make(folder, 0700, err) &&
           file_write(path_join(&arena, folder, grant), bytes_of_text(""), 0600, DRAFT_REPLACE,
                      err);
}

bool keep_list_revocations(struct arena *arena, const char *id, struct strings *grants_out,
                           struct error *err)
{
    const char *folder = NULL;

    *grants_out = (struct strings){0};
    return locate(arena, id, "revoked", &folder, err) &&
           (folder_list(arena, folder, grants_out, err) || err->system_errno == ENOENT);
}

bool keep_remove(const char *id, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = NULL;

    return locate(&arena, id, "", &folder, err) && folder_remove_synced(folder, err);
}
