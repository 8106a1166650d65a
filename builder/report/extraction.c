/* Writing what an image holds into a folder. */
#include "builder/report/extraction.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/erofs/erofs.h"
#include "builder/image/source.h"
#include "builder/tree/host.h"
#include "builder/tree/unpack.h"
#include "spec/fields/canonical.h"
#include "verify/staging.h"

/* The names in PATH as they are extracted, with "." and ".." worked out as at a root. */
static struct strings names_of(struct arena *arena, const char *path)
{
    struct strings parts = strings_split(arena, path, "/"), names = {0};

    LIST_EACH (part, &parts) {
        if (text_equal(*part, ".."))
            names.count -= names.count > 0;
        else if (strcasecmp(*part, ".git") == 0)
            *list_push(arena, &names) = arena_printf(arena, "%%2E%s", *part + 1);
        else if (!text_equal(*part, "."))
            *list_push(arena, &names) = *part;
    }
    return names;
}

/* It climbs only through the link's own parents, which are real folders, and then only descends. */
static const char *confined_target(struct arena *arena, const struct tree *from,
                                   const struct node *link)
{
    const struct node *end = tree_resolve(from, link->path);
    struct strings here = names_of(arena, link->parent->path), steps = {0};
    struct strings there =
        names_of(arena, end ? end->path : path_join(arena, link->parent->path, link->target));
    size_t shared = 0;

    while (shared < SMALLER(here.count, there.count) &&
           text_equal(here.items[shared], there.items[shared]))
        shared++;
    for (size_t i = shared; i < here.count; i++)
        *list_push(arena, &steps) = "..";
    for (size_t i = shared; i < there.count; i++)
        *list_push(arena, &steps) = there.items[i];
    return steps.count ? strings_join(arena, &steps, "/") : ".";
}

static bool add_node(struct tree *out, const char *at, const struct tree *from,
                     const struct node *node, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings names = names_of(&scratch, node->path);
    struct node copy = *node;

    if (names.count > EXTRACTION_DEPTH_MAX)
        return error_set(err, ERROR_INVALID, "%s lies more than %d folders deep",
                         text_printable(node->path).s, EXTRACTION_DEPTH_MAX);
    if (node->type == NODE_LINK)
        copy.target = arena_text(out->arena, confined_target(&scratch, from, node));
    return tree_add(out, arena_printf(&scratch, "%s/%s", at, strings_join(&scratch, &names, "/")),
                    &copy, 0, err);
}

static bool add_path(struct tree *out, const char *at, const struct tree *from, const char *path,
                     struct error *err)
{
    struct arena *arena = out->arena;
    struct strings parts = strings_split(arena, path, "/");
    const struct node *node = from->top;

    LIST_EACH (part, &parts) {
        const char *next = arena_printf(arena, "%s/%s", node->path, *part);
        const struct node *entry = tree_resolve_parent(from, next);

        if (entry && !add_node(out, at, from, entry, err))
            return false;
        node = tree_resolve(from, next);
        if (!node)
            return error_set(err, ERROR_MISSING, "the root holds no %s", text_printable(path).s) ||
                   error_help(err, "`hutch inspect --format json` lists its files");
    }
    if (!add_node(out, at, from, node, err))
        return false;
    TREE_EACH (inner, node)
        if (!add_node(out, at, from, inner, err))
            return false;
    return true;
}

bool extraction_add(struct tree *out, const char *at, const struct tree *from,
                    const struct strings *paths, struct error *err)
{
    LIST_EACH (path, paths)
        if (!add_path(out, at, from, *path, err))
            return false;
    return paths->count > 0 || add_path(out, at, from, "/", err);
}

static bool add_text(struct tree *out, const char *path, struct bytes text, struct error *err)
{
    struct node file = node_file(
        (struct bytes){arena_copy(out->arena, text.data, text.size), text.size}, 0644, NULL);
    return tree_add(out, path, &file, 0, err);
}

static bool add_source(struct tree *out, const struct image_source *source, struct error *err)
{
    AUTO_BUFFER struct buffer spec = {0};
    AUTO_BUFFER struct buffer lock = {0};
    struct kit shipped;

    spec_canonical(&source->spec, &spec);
    lock_write(&source->lock, &lock);
    TREE_EACH (node, source->local->top)
        if (node->type == NODE_FILE && !map_get(&source->held_at, node->path) &&
            !add_node(out, "/local", source->local, node, err))
            return false;
    return add_text(out, "/spec.json", buffer_bytes(&spec), err) &&
           add_text(out, "/hutch.lock", buffer_bytes(&lock), err) &&
           (kit_shipped(out->arena, &source->lock.kit, &shipped, err) ||
            add_text(out, "/kit", source->kit.packed, err));
}

/* One file may have any number of names, and each gets a copy. */
static bool measure(const struct tree *out, const struct layout *layout, uint64_t *file_count_out,
                    struct error *err)
{
    uint64_t stored = layout->blobs[BLOB_ROOT].size + layout->blobs[BLOB_SOURCE].size;
    uint64_t limit = LARGER(UNPACK_SIZE_ALWAYS_FINE, UNPACK_RATIO_MAX * stored), size = 0;

    *file_count_out = 0;
    TREE_EACH (node, out->top) {
        *file_count_out += node->type == NODE_FILE;
        size += node->size;
    }
    return size <= limit ||
           error_set(err, ERROR_INVALID, "its files take %s, and the limit for its size is %s",
                     units_size(size).s, units_size(limit).s) ||
           error_help(err, "name the paths that you want");
}

static bool check_vacant(struct arena *arena, const char *folder, struct error *err)
{
    struct strings names;

    if (!folder_list(arena, folder, &names, err))
        return err->system_errno == ENOENT;
    return names.count == 0 ||
           error_set(err, ERROR_FAILED, "%s is not empty", text_printable(folder).s) ||
           error_help(err, "name a new folder");
}

/* The new folder takes an empty one's place, so a shell that is in that one would see nothing. */
static bool check_not_current(const char *folder, struct error *err)
{
    struct stat named, current;

    return stat(folder, &named) < 0 || stat(".", &current) < 0 || named.st_dev != current.st_dev ||
           named.st_ino != current.st_ino ||
           error_set(err, ERROR_FAILED, "%s is the current folder", text_printable(folder).s) ||
           error_help(err, "name a new folder");
}

/* A private folder, as from `mktemp -d`, stays private. */
static bool keep_mode(const struct staging *staging, struct error *err)
{
    struct stat old;

    return stat(staging->target, &old) < 0 || chmod(staging->folder, old.st_mode & ALLPERMS) == 0 ||
           error_system(err, "can't write %s", text_printable(staging->target).s);
}

static bool sync_all(const char *folder, struct error *err)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return (fd >= 0 && syncfs(fd) == 0) ||
           error_system(err, "can't sync %s", text_printable(folder).s);
}

bool extraction_write(struct arena *arena, const struct image *image, const struct strings *paths,
                      const char *folder, uint64_t *file_count_out, struct error *err)
{
    AUTO_SOURCE struct image_source source = SOURCE_INIT;
    AUTO_STAGING struct staging staging = {0};
    const struct layout *layout = &image->layout;
    struct tree *out = tree_new(arena), *root = NULL;

    return check_not_current(folder, err) && staging_begin(folder, &staging, err) &&
           check_vacant(arena, folder, err) && source_read(arena, layout, &source, err) &&
           erofs_read_root(arena, layout, &root, err) && add_source(out, &source, err) &&
           extraction_add(out, "/root", root, paths, err) &&
           measure(out, layout, file_count_out, err) &&
           tree_write_folder(out->top, staging.folder, (uint64_t)time(NULL), err) &&
           image_check_blobs(image, err) && sync_all(staging.folder, err) &&
           check_vacant(arena, folder, err) && keep_mode(&staging, err) &&
           staging_commit(&staging, err);
}
