/* The checksum of a result in the cache: one line, "hutch-checksum FORMAT DIGEST NAME". */
#include "builder/store/checksum.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/tree/host.h"

struct checksum {
    const char *path, *line;
};

static bool is_checksum(void *context, const char *host_path, const char *relative)
{
    (void)context, (void)host_path;
    return text_equal(relative, CHECKSUM_ENDING);
}

/* Of a mode only the executable bit counts, so that a copy stays valid. */
static bool compute(struct arena *arena, const char *path, const char *name, struct tree *files,
                    struct checksum *out, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    struct digest digest;
    uint64_t size = 0;

    if (files ? !tree_scan(files, "/", path, &(struct tree_scan){.skips = is_checksum}, err)
              : !file_open(path, &fd, &size, err) || !digest_fd(fd, &digest, err))
        return false;
    if (files)
        digest = tree_digest(files->top);
    out->path = arena_printf(arena, "%s%s" CHECKSUM_ENDING, path, files ? "/" : "");
    out->line = arena_printf(arena, "hutch-checksum " CHECKSUM_FORMAT " %s %s\n",
                             digest_text(&digest).s, name);
    return true;
}

bool checksum_holds(const char *path, struct tree *files)
{
    AUTO_ARENA struct arena arena = {0};
    struct checksum checksum;
    struct error ignored;
    struct bytes recorded;

    return compute(&arena, path, tree_last_name(path), files, &checksum, &ignored) &&
           file_read(&arena, checksum.path, KIB, &recorded, &ignored) &&
           text_equal(recorded.data, checksum.line);
}

bool checksum_record(const char *draft, const char *path, struct tree *files, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct checksum checksum;

    if (!compute(&arena, draft, tree_last_name(path), files, &checksum, err))
        return false;
    unlink(checksum.path);
    /* Another build may have made the same result just now. */
    return file_write(checksum.path, bytes_of_text(checksum.line), 0644, DRAFT_PASSING, err) ||
           err->system_errno == EEXIST;
}
