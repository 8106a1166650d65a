/* Opens an image, and verifies one for booting. */
#include "verify/image.h"

#include "base/file.h"
#include "base/text.h"
#include "verify/hints.h"
#include "verify/sealed.h"
#include <fcntl.h>
#include <sys/stat.h>

#define TRIES_MAX 32 /* each one past the first takes a whole build of the same path */

static bool open_signed_part(struct arena *arena, const char *path, struct image *image,
                             struct error *err)
{
    *image = (struct image){0};
    if (!layout_open(arena, path, &image->layout, err))
        return false;
    image->digest = image->layout.manifest.descriptor.digest;
    return signatures_read(arena, &image->layout, &image->signatures, err) ||
           error_wrap(err, "%s", text_printable(path).s);
}

static bool read_plan(struct arena *arena, struct image *image, struct error *err)
{
    const struct layout *layout = &image->layout;

    return layout_read_blob(arena, layout, &layout->blobs[BLOB_PLAN], &image->plan_text, err) &&
           plan_parse(arena, image->plan_text, &image->plan, err);
}

bool image_open(struct arena *arena, const char *path, struct image *image_out, struct error *err)
{
    return open_signed_part(arena, path, image_out, err) &&
           (read_plan(arena, image_out, err) || error_wrap(err, "%s", text_printable(path).s));
}

static bool check_architecture(const struct plan *plan, struct error *err)
{
    return text_equal(plan->architecture, PLAN_ARCHITECTURE) ||
           error_set(err, ERROR_INVALID, "it is for %s, and this host is " PLAN_ARCHITECTURE,
                     plan->architecture);
}

void verified_image_close(struct verified_image *verified)
{
    fd_close(&verified->kernel_fd);
    fd_close(&verified->root_fd);
}

static bool check_in_place(const struct layout *layout, enum blob_role role, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    return layout_open_blob(layout, &layout->blobs[role], &fd, err) &&
           hints_check_content(fd, &layout->blobs[role], err);
}

static bool verify_once(struct arena *arena, const char *path, const struct policy *policy,
                        const char *shelf, struct verified_image *verified_out, struct error *err)
{
    struct image *image = &verified_out->image;
    const struct layout *layout = &image->layout;

    /* Trust comes first, so that a stranger's image gets neither its plan parsed nor memory. */
    *verified_out = (struct verified_image)VERIFIED_IMAGE_INIT;
    if (!open_signed_part(arena, path, image, err))
        return false;
    if (trust_check(arena, policy, &image->digest, &image->signatures, &verified_out->rule, err) &&
        read_plan(arena, image, err) && check_architecture(&image->plan, err) &&
        check_in_place(layout, BLOB_INVENTORY, err) && check_in_place(layout, BLOB_SOURCE, err) &&
        sealed_copy(layout, BLOB_KERNEL, shelf, &verified_out->kernel_fd, err) &&
        sealed_copy(layout, BLOB_ROOT, shelf, &verified_out->root_fd, err))
        return true;
    verified_image_close(verified_out);
    return error_wrap(err, "%s", text_printable(path).s);
}

bool image_should_reopen(const char *path, int folder, unsigned *tries)
{
    struct stat then, now;

    return ++*tries < TRIES_MAX && fstat(folder, &then) == 0 && stat(path, &now) == 0 &&
           then.st_ino != now.st_ino;
}

bool image_verify(struct arena *arena, const char *path, const struct policy *policy,
                  const char *shelf, struct verified_image *verified_out, struct error *err)
{
    for (unsigned tries = 0;;) {
        AUTO_CLOSE int folder = open(path, O_PATH | O_CLOEXEC);

        if (verify_once(arena, path, policy, shelf, verified_out, err))
            return true;
        if (!image_should_reopen(path, folder, &tries))
            return false;
    }
}

bool image_check_blobs(const struct image *image, struct error *err)
{
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (!layout_check_blob(&image->layout, &image->layout.blobs[role], err))
            return false;
    return true;
}
