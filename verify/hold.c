/* Keeping an image's blobs open. */
#include "verify/hold.h"

#include <fcntl.h>

#include "base/file.h"
#include "verify/documents.h"

void hold_release(struct hold *hold)
{
    while (hold->count > 0)
        fd_close(&hold->fds[--hold->count]);
}

/* A blob that can't be opened is left for its reader to report. */
static void hold_blobs(struct arena *arena, struct hold *hold, struct layout *layout,
                       const struct descriptor *blobs, size_t count)
{
    for (size_t i = 0; i < count && hold->count < HOLD_BLOBS_MAX; i++) {
        struct error ignored;
        int fd = -1;

        if (!layout_open_blob(layout, &blobs[i], &fd, &ignored))
            continue;
        hold->fds[hold->count++] = fd;
        *list_push(arena, &layout->held) = (struct held_blob){blobs[i].digest, fd};
    }
}

void hold_opened_image(struct arena *arena, struct hold *hold, struct image *image)
{
    struct descriptor config = descriptor_of(&config_kind, bytes_of_text(EMPTY_CONFIG));
    struct layout *layout = &image->layout;

    hold_blobs(arena, hold, layout, layout->blobs, BLOB_COUNT);
    hold_blobs(arena, hold, layout, &layout->manifest.descriptor, 1);
    hold_blobs(arena, hold, layout, &config, 1);
    for (size_t i = 0; i < image->signatures.count; i++) {
        if (image->signatures.items[i].fault)
            continue;
        hold_blobs(arena, hold, layout, &layout->signatures.items[i].descriptor, 1);
        hold_blobs(arena, hold, layout, image->signatures.items[i].layers, LAYER_COUNT);
    }
}

bool hold_image(struct arena *arena, const char *path, struct hold *hold, struct image *image_out,
                struct error *err)
{
    for (unsigned tries = 0;;) {
        AUTO_CLOSE int folder = open(path, O_PATH | O_CLOEXEC);

        hold_release(hold);
        bool is_open = image_open(arena, path, image_out, err);
        if (is_open)
            hold_opened_image(arena, hold, image_out);
        if (!image_should_reopen(path, folder, &tries))
            return is_open;
    }
}
