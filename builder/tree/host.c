/* Trees and the host's folders: writing one out for a hermetic step, and reading one back. */
#include "builder/tree/host.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/parallel.h"
#include "base/text.h"
#include "builder/tree/content.h"

static bool write_children(const struct node *folder, int fd, const struct timespec times[2],
                           struct error *err);

static int create(const struct node *node, int parent)
{
    if (node->type == NODE_FILE)
        return openat(parent, node->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (mkdirat(parent, node->name, 0700) < 0)
        return -1;
    return openat(parent, node->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool write_node(const struct node *node, int parent, const struct timespec times[2],
                       struct error *err)
{
    if (node->type == NODE_LINK)
        return (symlinkat(node->target, parent, node->name) == 0 &&
                utimensat(parent, node->name, times, AT_SYMLINK_NOFOLLOW) == 0) ||
               error_system(err, "can't write %s", text_printable(node->path).s);

    AUTO_CLOSE int fd = create(node, parent);
    if (fd < 0)
        return error_system(err, "can't write %s", text_printable(node->path).s);
    if (node->type == NODE_FOLDER)
        return write_children(node, fd, times, err);
    if (!content_copy(node, fd, err))
        return error_wrap(err, "%s", text_printable(node->path).s);
    return (fchmod(fd, node->mode & 0111 ? 0755 : 0644) == 0 && futimens(fd, times) == 0) ||
           error_system(err, "can't write %s", text_printable(node->path).s);
}

static bool write_children(const struct node *folder, int fd, const struct timespec times[2],
                           struct error *err)
{
    for (const struct node *child = node_children(folder); child; child = child->next)
        if (!write_node(child, fd, times, err))
            return false;
    return (fchmod(fd, 0755) == 0 && futimens(fd, times) == 0) ||
           error_system(err, "can't write %s", text_printable(folder->path).s);
}

bool tree_write_folder(const struct node *folder, const char *path, uint64_t time,
                       struct error *err)
{
    const struct timespec times[2] = {{.tv_sec = (time_t)time}, {.tv_sec = (time_t)time}};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "can't open %s", text_printable(path).s);
    return write_children(folder, fd, times, err) ||
           error_wrap(err, "in %s", text_printable(path).s);
}

struct scanning {
    struct tree *tree;
    const struct tree_scan *how;
    size_t start_length; /* of the host path at which the scan began */
    struct arena *scratch;
    struct LIST_OF(struct node *) unread; /* files that are in the tree, and not yet hashed */
};

static bool scan_link(struct arena *arena, const char *host_path, struct node *node,
                      struct error *err)
{
    char target[TREE_PATH_MAX + 1];
    ssize_t length = readlink(host_path, target, sizeof target - 1);

    if (length <= 0)
        return error_system(err, "can't read the link %s", text_printable(host_path).s);
    *node = node_link(arena_copy(arena, target, (size_t)length), NULL);
    return true;
}

static bool scan_node(struct scanning *scan, const char *path, const char *host_path,
                      const struct stat *status, struct error *err)
{
    const struct node *known = tree_find(scan->tree, path);
    struct node node = node_folder(NULL);

    if (known && known->type == NODE_FILE)
        return true;
    if (S_ISLNK(status->st_mode) && !scan_link(scan->tree->arena, host_path, &node, err))
        return false;
    if (S_ISREG(status->st_mode))
        node = (struct node){.type = NODE_FILE,
                             .content.file = arena_text(scan->tree->arena, host_path)};
    if (node.type == NODE_FOLDER && !S_ISDIR(status->st_mode))
        return error_set(
            err, ERROR_INVALID,
            "%s is a device, pipe or socket, and a root holds only files, folders and links",
            text_printable(host_path).s);
    if (scan->how->keeps_modes)
        node.mode = status->st_mode & 07777;
    node.origin = scan->how->origin;
    if (!tree_add(scan->tree, path, &node, 0, err))
        return false;
    if (node.type == NODE_FILE)
        *list_push(scan->scratch, &scan->unread) = tree_find(scan->tree, path);
    return true;
}

static bool scan_folder(struct scanning *scan, const char *path, const char *host_path,
                        struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};

    if (!folder_list(&arena, host_path, &names, err))
        return false;
    LIST_EACH (name, &names) {
        const char *child = tree_join(&arena, path, *name);
        const char *host_child = arena_printf(&arena, "%s/%s", host_path, *name);
        struct stat status;

        if (scan->how->skips &&
            scan->how->skips(scan->how->context, host_child, host_child + scan->start_length + 1))
            continue;
        if (lstat(host_child, &status) < 0)
            return error_system(err, "can't examine %s", text_printable(host_child).s);
        if (!scan_node(scan, child, host_child, &status, err) ||
            (S_ISDIR(status.st_mode) && !scan_folder(scan, child, host_child, err)))
            return false;
    }
    return true;
}

static bool read_file(void *context, size_t index, struct error *err)
{
    const struct scanning *scan = context;
    struct node *file = scan->unread.items[index];

    if (!content_hash(file, err))
        return false;
    if (!scan->how->keeps_modes)
        file->mode = content_plain_mode(file->mode);
    return true;
}

bool tree_scan(struct tree *tree, const char *path, const char *host_path,
               const struct tree_scan *how, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct scanning scan = {tree, how, strlen(host_path), .scratch = &scratch};
    struct stat status;

    if (stat(host_path, &status) < 0)
        return error_system(err, "can't read %s", text_printable(host_path).s);
    return tree_clean_path(tree->arena, path, &path, err) &&
           scan_node(&scan, path, host_path, &status, err) &&
           (!S_ISDIR(status.st_mode) || scan_folder(&scan, path, host_path, err)) &&
           parallel_each(scan.unread.count, read_file, &scan, err);
}
