/* Taking what a step left in /out. */
#include "builder/hermetic/result.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/parallel.h"
#include "builder/tree/host.h"
#include "builder/tree/pack.h"

enum { TASK_CHECK, TASK_HASH, TASK_WRITE_BACK, TASK_COUNT };

struct result_examination {
    struct arena *arena; /* for the task that hashes */
    const struct step_file *file;
    struct node *node;
    const char *path;
    int fd;
};

static bool examine(void *context, size_t task, struct error *err)
{
    const struct result_examination *examination = context;
    const struct step_file *file = examination->file;

    if (task == TASK_CHECK)
        return file->check(file->context, examination->path, examination->fd, err);
    if (task == TASK_HASH)
        return content_from_host(examination->arena, examination->path, examination->node, err);

    /* So that the cache's sync finds little to do. It is only for speed, and may fail. */
    sync_file_range(examination->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

bool result_examine(const char *folder, const struct step_file *file, struct tree *hashed,
                    struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    const char *path = path_join(&arena, folder, file->name);
    uint64_t size = 0;
    struct node node;

    return file_open(path, &fd, &size, err) &&
           parallel_each(TASK_COUNT, examine,
                         &(struct result_examination){hashed->arena, file, &node, path, fd}, err) &&
           tree_add(hashed, file->name, &node, 0, err);
}

static bool scan_output(void *folder, struct tree *tree, struct spool *spool, struct error *err)
{
    (void)spool;
    return tree_scan(tree, "/", folder, &(struct tree_scan){.keeps_modes = true}, err);
}

bool result_pack(const char *folder, const char *path, struct error *err)
{
    chmod(folder, 0755); /* the script may have changed the mode */
    return pack_make(path, scan_output, (void *)folder, err);
}
