/* Turning .deb files into packs, on as many threads as there are processors. */
#include <sys/stat.h>

#include "base/folder.h"
#include "base/parallel.h"
#include "base/text.h"
#include "builder/dpkg/packages.h"
#include "builder/store/packs.h"
#include "builder/tree/unpack.h"

/* The largest maintainer scripts in Debian are about 100 KiB. */
#define CONTROL_SIZE_MAX (4 * MIB)

struct packages_job {
    struct package_file *package;
    off_t size;
};

struct packages_queue {
    const char *folder;
    struct LIST_OF(struct packages_job) jobs;
};

struct package_file package_in_store(struct arena *arena, const struct store *store,
                                     const struct lock_package *package)
{
    return (struct package_file){.name = package->name,
                                 .path = store_path(arena, store, &package->digest),
                                 .digest = package->digest,
                                 .store = store};
}

static bool unpack_member(struct tree *tree, const char *path, const struct unpack *archive,
                          struct error *err)
{
    struct tree *member = tree_new(tree->arena);

    return unpack_into(member, archive, err) && tree_graft(tree, path, member->top, NULL, 0, err);
}

static bool fill_pack(void *context, struct tree *tree, struct spool *spool, struct error *err)
{
    const struct package_file *package = context;
    const struct unpack control = {package->path, .format = UNPACK_DEB_CONTROL, .spool = spool};
    const struct unpack files = {package->path, .format = UNPACK_DEB, .spool = spool};

    return ((!package->store || store_check(package->store, &package->digest, err)) &&
            unpack_member(tree, "/control", &control, err) &&
            unpack_member(tree, "/files", &files, err)) ||
           error_wrap(err, "package %s", text_printable(package->name).s);
}

static bool prepare_pack(void *context, size_t index, struct error *err)
{
    const struct packages_queue *queue = context;
    struct package_file *package = queue->jobs.items[index].package;

    return pack_prepare(queue->folder, &package->digest, fill_pack, package, err);
}

/* The largest go first, so that no thread is left alone with one at the end. */
static int compare_jobs(const void *a, const void *b)
{
    const struct packages_job *first = a, *second = b;

    return (first->size < second->size) - (first->size > second->size);
}

bool packages_unpack(struct arena *arena, const char *cache, struct package_files *packages,
                     struct error *err)
{
    struct packages_queue queue = {.folder = path_join(arena, cache, "packs")};

    LIST_EACH (package, packages) {
        struct stat status;
        *list_push(arena, &queue.jobs) =
            (struct packages_job){package, stat(package->path, &status) == 0 ? status.st_size : 0};
    }
    list_sort(&queue.jobs, compare_jobs);
    if (!parallel_each(queue.jobs.count, prepare_pack, &queue, err))
        return false;

    LIST_EACH (package, packages) {
        struct tree *tree = NULL;

        if (!pack_load(arena, path_join(arena, queue.folder, digest_hex(&package->digest).s), &tree,
                       err))
            return false;
        package->origin = origin_new(arena, ORIGIN_PACKAGE, package->name);
        package->files = tree_find(tree, "/files");
        package->control = tree_find(tree, "/control");
    }
    return true;
}

bool package_control_text(struct arena *arena, const struct package_file *package, const char *name,
                          const char **text_out, struct error *err)
{
    struct bytes text = bytes_of_text("");

    for (const struct node *file = node_children(package->control); file; file = file->next)
        if (file->type == NODE_FILE && text_equal(file->name, name) &&
            !content_read(arena, file, CONTROL_SIZE_MAX, &text, err))
            return error_wrap(err, "package %s", text_printable(package->name).s);
    *text_out = text.data;
    return true;
}
