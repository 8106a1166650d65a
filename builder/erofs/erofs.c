/* Walks an EROFS disk's folders into a tree. */
#include "builder/erofs/erofs.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "builder/erofs/inode.h"
#include "builder/tree/unpack.h"

#define ENTRY_SIZE 12

/* An inode, read once however many names it has. */
struct erofs_object {
    struct erofs_inode inode;
    struct erofs_extras extras;
    struct node node;
};

struct waiting_folder {
    const char *path;
    const struct erofs_object *object;
};

struct erofs_reader {
    struct arena *arena;
    struct erofs_volume volume;
    struct content content; /* the disk's file */
    struct erofs_disk disk;
    struct map objects; /* by inode number */
    struct LIST_OF(struct waiting_folder) folders;
    uint64_t unclaimed; /* bytes of the disk that no inode has claimed yet */
    char previous_name[TREE_NAME_MAX + 1];
};

static bool read_file(const struct erofs_reader *reader, struct erofs_object *object,
                      struct error *err)
{
    const struct erofs_inode *inode = &object->inode;
    struct hasher hasher = hasher_start();
    char chunk[16 * EROFS_BLOCK];
    size_t size = 0;

    for (uint64_t at = 0; at < inode->size; at += size) {
        if (!erofs_read_data(&reader->volume, inode, at, chunk, sizeof chunk, &size, err))
            return false;
        hasher_add(&hasher, chunk, size);
    }
    object->node.size = inode->size;
    object->node.digest = hasher_finish(&hasher);
    object->node.content = reader->content;
    object->node.content.offset = inode->offset;
    object->node.content.tail_offset = inode->tail_offset;
    object->node.content.tail_size = inode->tail_size;
    return true;
}

static bool read_link(const struct erofs_reader *reader, struct erofs_object *object,
                      struct error *err)
{
    char target[EROFS_BLOCK];
    size_t size = 0;

    if (!erofs_read_data(&reader->volume, &object->inode, 0, target, sizeof target, &size, err))
        return false;
    if (size == 0 || object->inode.size > TREE_PATH_MAX || memchr(target, 0, size))
        return error_set(err, ERROR_INVALID, "it is a link with no valid target");
    object->node.target = arena_copy(reader->arena, target, size);
    return true;
}

static bool read_object(struct erofs_reader *reader, uint64_t number, struct erofs_object *object,
                        struct error *err)
{
    const struct erofs_inode *inode = &object->inode;

    if (!erofs_read_inode(&reader->volume, number, &object->inode, err))
        return false;
    /* Inodes that shared their data could make a small disk take any time to read. */
    if (inode->size > reader->unclaimed)
        return error_set(err, ERROR_INVALID, "the files together are larger than the disk");
    reader->unclaimed -= inode->size;

    object->extras =
        (struct erofs_extras){inode->user, inode->group, inode->time, NULL, inode->has_attributes};
    object->node.mode = inode->mode & ALLPERMS;
    object->node.type = S_ISDIR(inode->mode)   ? NODE_FOLDER
                        : S_ISLNK(inode->mode) ? NODE_LINK
                                               : NODE_FILE;
    if (object->node.type == NODE_FILE && !S_ISREG(inode->mode))
        object->extras.special = S_ISFIFO(inode->mode)   ? "named pipe"
                                 : S_ISSOCK(inode->mode) ? "socket"
                                                         : "device";
    return object->node.type == NODE_FOLDER ||
           (object->node.type == NODE_LINK ? read_link : read_file)(reader, object, err);
}

static bool add_node(struct erofs_reader *reader, const char *path, uint64_t number,
                     struct error *err)
{
    const char *key = arena_printf(reader->arena, "%" PRIu64, number);
    struct erofs_object *object = map_get(&reader->objects, key);
    struct tree *tree = reader->disk.tree;
    bool is_top = text_equal(path, "/");

    if (object && object->node.type == NODE_FOLDER)
        return error_set(err, ERROR_INVALID, "it is a second name for a folder");
    if (tree->count >= UNPACK_ENTRIES_MAX)
        return error_set(err, ERROR_INVALID, "there are over %d files", UNPACK_ENTRIES_MAX);
    if (!object) {
        object = arena_new(reader->arena, struct erofs_object);
        map_put(reader->arena, &reader->objects, key, object);
        if (!read_object(reader, number, object, err))
            return false;
    }
    if (is_top && object->node.type != NODE_FOLDER)
        return error_set(err, ERROR_INVALID, "it is not a folder");
    if (is_top)
        tree->top->mode = object->node.mode;
    else if (!tree_add(tree, path, &object->node, 0, err))
        return false;

    map_put(reader->arena, &reader->disk.extras, path, &object->extras);
    if (object->node.type == NODE_FOLDER)
        *list_push(reader->arena, &reader->folders) = (struct waiting_folder){path, object};
    return true;
}

static bool add_entry(struct erofs_reader *reader, const char *folder, struct bytes name,
                      uint64_t number, struct error *err)
{
    char text[TREE_NAME_MAX + 1] = {0};

    if (name.size == 0 || name.size > TREE_NAME_MAX || memchr(name.data, '/', name.size) ||
        memchr(name.data, 0, name.size))
        return error_set(err, ERROR_INVALID, "it holds a name that is not valid");
    memcpy(text, name.data, name.size);
    /* Linux finds a name by bisection. In any other order it could find another file than this. */
    if (strcmp(reader->previous_name, text) >= 0)
        return error_set(err, ERROR_INVALID, "its names are repeated or out of order");
    memcpy(reader->previous_name, text, sizeof text);

    return text_equal(text, ".") || text_equal(text, "..") ||
           add_node(reader, tree_join(reader->arena, folder, text), number, err) ||
           error_wrap(err, "%s", text_printable(text).s);
}

/* Where the name of entry INDEX starts. The entries end where the first name starts. */
static uint64_t name_start(struct bytes block, uint64_t index)
{
    struct cursor in = cursor_over(block);

    cursor_take(&in, index * ENTRY_SIZE + 8);
    return cursor_little_endian(&in, 2);
}

static bool read_folder_block(struct erofs_reader *reader, const char *folder, struct bytes block,
                              struct error *err)
{
    uint64_t count = name_start(block, 0) / ENTRY_SIZE;
    struct cursor entries = cursor_over(block);

    if (count == 0)
        return error_set(err, ERROR_INVALID, "a block of it has no entries");
    for (uint64_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        uint64_t start = name_start(block, i);
        uint64_t end = is_last ? block.size : name_start(block, i + 1);
        struct cursor entry = cursor_over(cursor_take(&entries, ENTRY_SIZE));
        struct cursor names = cursor_over(block);

        cursor_take(&names, start);
        struct bytes name = cursor_take(&names, end - start);
        if (is_last)
            name.size = strnlen(name.data, name.size);
        if (!add_entry(reader, folder, name, cursor_little_endian(&entry, 8), err))
            return false;
    }
    return true;
}

static bool read_folder(struct erofs_reader *reader, struct waiting_folder folder,
                        struct error *err)
{
    const struct erofs_inode *inode = &folder.object->inode;
    char block[EROFS_BLOCK];
    size_t size = 0;

    reader->previous_name[0] = '\0';
    for (uint64_t at = 0; at < inode->size; at += size)
        if (!erofs_read_data(&reader->volume, inode, at, block, sizeof block, &size, err) ||
            !read_folder_block(reader, folder.path, (struct bytes){block, size}, err))
            return error_wrap(err, "the folder %s", text_printable(folder.path).s);
    return true;
}

bool erofs_read(struct arena *arena, const char *path, int fd, struct erofs_disk *disk_out,
                struct error *err)
{
    struct erofs_reader reader = {.arena = arena, .disk.tree = tree_new(arena)};
    struct stat status;

    if (fstat(fd, &status) < 0)
        return error_system(err, "can't examine %s", text_printable(path).s);
    reader.content = (struct content){.file = path};
    reader.unclaimed = (uint64_t)status.st_size;
    if (!erofs_read_volume(fd, (uint64_t)status.st_size, &reader.volume, err))
        return false;
    if (!add_node(&reader, "/", reader.volume.top_inode, err))
        return error_wrap(err, "/");
    for (size_t i = 0; i < reader.folders.count; i++)
        if (!read_folder(&reader, reader.folders.items[i], err))
            return false;
    *disk_out = reader.disk;
    return true;
}

/* Losing its name, as it does when a build replaces the image, changes a file's stamp too. */
static bool is_unchanged(int fd, const struct stat *before)
{
    struct stat after;

    if (fstat(fd, &after) < 0)
        return false;
    if (after.st_nlink < before->st_nlink)
        after.st_ctim = before->st_ctim;
    return content_stamp(before) == content_stamp(&after);
}

bool erofs_read_image(struct arena *arena, const struct layout *layout, struct erofs_disk *disk_out,
                      struct error *err)
{
    const struct descriptor *root = &layout->blobs[BLOB_ROOT];
    const char *path = layout_blob_file(arena, layout, &root->digest);
    AUTO_CLOSE int fd = -1;
    struct stat before;

    if (!layout_open_blob(layout, root, &fd, err))
        return false;
    bool has_stamp = fstat(fd, &before) == 0;
    if (!layout_check_content(fd, root, err))
        return false;
    if (!erofs_read(arena, path, fd, disk_out, err))
        return error_wrap(err, "the root");
    return (has_stamp && is_unchanged(fd, &before)) ||
           error_set(err, ERROR_FAILED, "the root changed while it was read");
}

bool erofs_read_root(struct arena *arena, const struct layout *layout, struct tree **tree_out,
                     struct error *err)
{
    struct erofs_disk disk;

    if (!erofs_read_image(arena, layout, &disk, err))
        return false;
    *tree_out = disk.tree;
    return true;
}
