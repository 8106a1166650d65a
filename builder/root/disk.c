/* From the finished tree to the EROFS disk. */
#include <inttypes.h>

#include "base/cursor.h"
#include "builder/erofs/erofs.h"
#include "builder/hermetic/sandbox.h"
#include "builder/root/assembly.h"
#include "builder/tree/batch.h"
#include "builder/tree/tar_writer.h"
#include "verify/image_writer.h"

/*
 * When it reads a tar, mkfs.erofs takes time that grows with the square of a folder's entries: 2 s
 * for 20,000. Past this width the step unpacks the tar first, which is slower but linear.
 */
#define FOLDER_WIDTH_MAX 5000

/* In seconds: 34 years. */
#define DATE_SPAN (1U << 30)

/* Zip files hold local times from 1980 on, so a date must be in that year in every zone. */
#define DATE_EARLIEST (SANDBOX_TIME + 24 * 3600)

static bool has_wide_folder(const struct node *folder)
{
    size_t width = 0;

    for (const struct node *child = node_children(folder); child; child = child->next)
        if (++width > FOLDER_WIDTH_MAX || has_wide_folder(child))
            return true;
    return false;
}

static bool write_tar(void *context, int fd, struct error *err)
{
    const struct tree *tree = context;
    const struct node top = node_folder(NULL);
    AUTO_BATCH struct batch batch = {.fd = fd};
    struct tar_writer tar = {.sink = batch_add, .context = &batch, .time = SANDBOX_TIME};

    return tar_add(&tar, ".", &top, err) && tar_add_tree(&tar, tree->top, err) &&
           tar_finish(&tar, err) && batch_flush(&batch, err);
}

struct step_feed disk_feed(const struct tree *tree)
{
    return (struct step_feed){write_tar, (void *)tree, tree_digest(tree->top)};
}

/* mkfs.erofs carries on, and succeeds, when it fails to write a file's data. */
static bool read_back(const void *expected, const char *path, int fd, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct erofs_disk disk;

    if (erofs_read(&arena, path, fd, &disk, err)) {
        struct digest found = tree_digest(disk.tree->top);
        if (digest_equal(&found, expected))
            return true;
        error_record(err, ERROR_FAILED, "it does not hold the root's files");
    }
    error_record_context(err, "reading it back");
    return error_help(err,
                      "mkfs.erofs hides errors such as \"No space left on device\"; if the disk "
                      "has room, the cache is damaged, and `hutch gc --unused 0s` empties it");
}

/*
 * Servers make an ETag of a file's size and date, so other content needs another date. All files
 * share it, so that no compiled file seems older than its source. It is always in the past.
 */
static uint64_t date_of(const struct digest *content)
{
    struct cursor bytes = cursor_over((struct bytes){(const char *)content, sizeof *content});

    return DATE_EARLIEST + cursor_little_endian(&bytes, 4) % DATE_SPAN;
}

bool root_write_disk(struct build *build, const struct root *root, struct blob_input *disk_out,
                     struct error *err)
{
    struct step step = {.name = "root",
                        .title = "writing the root disk",
                        .toolchain = TOOLS_SET,
                        .script = "steps/root.sh",
                        .feed = disk_feed(root->tree)};
    struct step_file disk = {"root.erofs", .check = read_back, .context = &step.feed.digest};

    if (has_wide_folder(root->tree->top))
        *list_push(build->arena, &step.environment) = "HAS_WIDE_FOLDER=yes";
    if (lock_rules(build->lock)->dates_by_content)
        *list_push(build->arena, &step.environment) =
            arena_printf(build->arena, "ROOT_DATE=%" PRIu64, date_of(&step.feed.digest));
    if (!step_run_for_file(build, &step, &disk, err))
        return false;
    *disk_out = (struct blob_input){.path = disk.path, .has_digest = true, .digest = disk.digest};
    return true;
}
