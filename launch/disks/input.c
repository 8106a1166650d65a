/*
 * Writes the input disk in one pass: a block for the superblock, then the content of each file and
 * folder, then all inodes. It is EROFS at its plainest: nothing is compressed, inlined or shared.
 */
#include "launch/disks/input.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/disks/input_content.h"

#define BLOCK_BITS 12
#define BLOCK_SIZE (1U << BLOCK_BITS)
#define SUPERBLOCK_OFFSET 1024
#define MAGIC 0xE0F5E1E2
#define INODE_UNIT 32 /* an inode is known by its offset in these units */
#define APPLICATION_ID 1000

struct input_superblock {
    uint32_t magic, checksum, features;
    uint8_t block_bits, extra_slots;
    uint16_t root;
    uint64_t inode_count, time;
    uint32_t time_nanoseconds, block_count, inode_block, unused[21];
};

struct input_inode {
    uint16_t format, attribute_count, mode, reserved;
    uint64_t size;
    uint32_t block, number, user, group;
    uint64_t time;
    uint32_t time_nanoseconds, link_count, unused[4];
};

struct __attribute__((packed)) input_directory_entry {
    uint64_t inode;
    uint16_t name_offset;
    uint8_t type, reserved;
};

enum { FORMAT_EXTENDED = 1, TYPE_FILE = 1, TYPE_FOLDER = 2, TYPE_LINK = 7 };

struct input_child {
    const char *name;
    size_t index; /* in `inodes`; 0 for what is left out */
};

struct input_children LIST_OF(struct input_child);

struct input_writer {
    int fd;
    uint64_t next_block;
    struct input_screen *screen;
    struct buffer head; /* of the file in hand */
    struct arena arena;
    struct LIST_OF(struct input_inode) inodes; /* the first is not used: readdir() skips number 0 */
};

static bool add_inode(struct input_writer *writer, const struct stat *status, size_t *index_out,
                      struct error *err)
{
    if (writer->inodes.count > INPUT_ENTRIES_MAX)
        return error_set(err, ERROR_INVALID, "the inputs have more than %d files and folders",
                         INPUT_ENTRIES_MAX);
    bool is_plain = S_ISREG(status->st_mode) && !(status->st_mode & S_IXUSR);
    *index_out = writer->inodes.count;
    *list_push(&writer->arena, &writer->inodes) = (struct input_inode){
        .format = FORMAT_EXTENDED,
        .mode = (uint16_t)((status->st_mode & S_IFMT) | (is_plain ? 0644 : 0755)),
        .number = (uint32_t)*index_out,
        .user = APPLICATION_ID,
        .group = APPLICATION_ID,
        .time = (uint64_t)status->st_mtim.tv_sec,
        .time_nanoseconds = (uint32_t)status->st_mtim.tv_nsec,
        .link_count = 1, /* for a folder, this tells find(1) not to rely on it */
    };
    return true;
}

/* Gives inode INDEX the next SIZE bytes of the disk, and moves to them. */
static bool allocate(struct input_writer *writer, size_t index, uint64_t size, struct error *err)
{
    uint64_t first = writer->next_block;

    writer->inodes.items[index].block = (uint32_t)first;
    writer->inodes.items[index].size = size;
    writer->next_block += (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
    if (writer->next_block > UINT32_MAX)
        return error_set(err, ERROR_INVALID, "the inputs are larger than 16TiB");
    return lseek(writer->fd, (off_t)(first * BLOCK_SIZE), SEEK_SET) >= 0 ||
           error_system(err, "can't write");
}

static bool put_content(struct input_writer *writer, size_t index, const void *data, size_t size,
                        struct error *err)
{
    return allocate(writer, index, size, err) && fd_write(writer->fd, data, size, err);
}

static int compare_children(const void *a, const void *b)
{
    return strcmp(((const struct input_child *)a)->name, ((const struct input_child *)b)->name);
}

/* Appends one block of a folder, entries first and names after, and tells how many it took. */
static size_t pack_block(const struct input_writer *writer, const struct input_child *children,
                         size_t count, struct buffer *out)
{
    char block[BLOCK_SIZE] = {0};
    size_t taken = 0;

    for (size_t used = 0; taken < count; taken++) {
        used += sizeof(struct input_directory_entry) + strlen(children[taken].name);
        if (used > BLOCK_SIZE)
            break;
    }
    size_t offset = taken * sizeof(struct input_directory_entry);
    for (size_t i = 0; i < taken; i++) {
        size_t length = strlen(children[i].name);
        mode_t mode = writer->inodes.items[children[i].index].mode;
        struct input_directory_entry entry = {
            .inode = children[i].index * sizeof(struct input_inode) / INODE_UNIT,
            .name_offset = (uint16_t)offset,
            .type = S_ISDIR(mode) ? TYPE_FOLDER : (S_ISLNK(mode) ? TYPE_LINK : TYPE_FILE),
        };
        memcpy(block + i * sizeof entry, &entry, sizeof entry);
        memcpy(block + offset, children[i].name, length);
        offset += length;
    }
    buffer_append(out, block, sizeof block);
    return taken;
}

static bool put_folder(struct input_writer *writer, struct arena *arena, size_t index,
                       size_t parent, struct input_children *children, struct error *err)
{
    AUTO_BUFFER struct buffer blocks = {0};

    *list_push(arena, children) = (struct input_child){".", index};
    *list_push(arena, children) = (struct input_child){"..", parent};
    list_sort(children, compare_children);
    for (size_t done = 0; done < children->count;)
        done += pack_block(writer, children->items + done, children->count - done, &blocks);
    return put_content(writer, index, blocks.data, blocks.size, err);
}

/* Something on the host, held so that it can't be swapped for another once it was looked at. */
struct input_source {
    int fd; /* O_PATH */
    const char *path;
    const char *inner; /* its path within the bound folder; NULL for what is bound */
    size_t parent;
    unsigned depth;
};

static bool copy(struct input_writer *writer, const struct input_source *source, size_t *index_out,
                 struct error *err);

static bool copy_folder(struct input_writer *writer, const struct input_source *source,
                        const char *handle, size_t index, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct input_children children = {0};
    struct strings names = {0};

    if (source->depth > INPUT_DEPTH_MAX)
        return error_set(err, ERROR_INVALID, "folders are nested more than %d deep at %s",
                         INPUT_DEPTH_MAX, text_printable(source->path).s);
    if (!folder_list(&arena, handle, &names, err))
        return error_wrap(err, "%s", text_printable(source->path).s);
    LIST_EACH (name, &names) {
        const char *path = path_join(&arena, source->path, *name);
        const char *inner = path_join(&arena, source->inner ? source->inner : ".", *name);
        AUTO_CLOSE int fd = openat(source->fd, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct input_child child = {*name, 0};

        if (!copy(writer, &(struct input_source){fd, path, inner, index, source->depth + 1},
                  &child.index, err))
            return false;
        if (child.index)
            *list_push(&arena, &children) = child;
    }
    return put_folder(writer, &arena, index, source->parent, &children, err);
}

static bool copy_leaf(struct input_writer *writer, const struct input_source *source,
                      const char *handle, const struct stat *status, size_t *index_out,
                      struct error *err)
{
    uint64_t size = (uint64_t)status->st_size;

    if (S_ISLNK(status->st_mode)) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(source->fd, "", target, sizeof target);
        return (length >= 0 || error_system(err, "can't read")) &&
               add_inode(writer, status, index_out, err) &&
               put_content(writer, *index_out, target, (size_t)length, err);
    }
    /* Some of the kernel's files wait for what they are to hold. */
    AUTO_CLOSE int fd = open(handle, O_RDONLY | O_CLOEXEC | (size ? 0 : O_NONBLOCK));
    if (fd < 0)
        return error_system(err, "can't read");
    if (!input_content_read(fd, &writer->head, &size, err))
        return false;

    struct bytes head = buffer_bytes(&writer->head);
    if (source->inner && !input_screen_content(writer->screen, source->inner, head))
        return true;
    return add_inode(writer, status, index_out, err) && allocate(writer, *index_out, size, err) &&
           input_content_copy(fd, head, size, writer->fd, err);
}

static bool copy(struct input_writer *writer, const struct input_source *source, size_t *index_out,
                 struct error *err)
{
    AUTO_BUFFER struct buffer handle = {0};
    struct stat status;

    if (source->fd < 0 || fstat(source->fd, &status) < 0)
        return error_system(err, "can't open %s", text_printable(source->path).s);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) {
        if (source->depth == 0)
            return error_set(err, ERROR_INVALID, "%s is neither a regular file nor a folder",
                             text_printable(source->path).s);
        message_warning("%s is left out: it is no file, folder or link", source->path);
        return true;
    }
    if (source->inner && !input_screen_name(writer->screen, source->inner, &status))
        return true;
    buffer_printf(&handle, "/proc/self/fd/%d", source->fd);
    if (S_ISDIR(status.st_mode))
        return add_inode(writer, &status, index_out, err) &&
               copy_folder(writer, source, handle.data, *index_out, err);
    return copy_leaf(writer, source, handle.data, &status, index_out, err) ||
           error_wrap(err, "copying %s", text_printable(source->path).s);
}

/* A guest learns a disk's size as it boots. With few sizes, one snapshot serves most inputs. */
static off_t disk_size(uint64_t used)
{
    uint64_t size = GIB;

    while (size < used)
        size *= 2;
    return (off_t)size;
}

static bool finish(struct input_writer *writer, size_t root, struct error *err)
{
    struct input_superblock superblock = {
        .magic = MAGIC,
        .block_bits = BLOCK_BITS,
        .root = (uint16_t)(root * sizeof(struct input_inode) / INODE_UNIT),
        .inode_count = writer->inodes.count - 1,
        .inode_block = (uint32_t)writer->next_block,
    };

    if (!put_content(writer, 0, writer->inodes.items,
                     writer->inodes.count * sizeof(struct input_inode), err))
        return false;
    superblock.block_count = (uint32_t)writer->next_block;
    return (pwrite(writer->fd, &superblock, sizeof superblock, SUPERBLOCK_OFFSET) > 0 &&
            ftruncate(writer->fd, disk_size(writer->next_block * BLOCK_SIZE)) == 0) ||
           error_system(err, "can't write the input disk");
}

static bool fill(struct input_writer *writer, struct inputs *inputs, struct error *err)
{
    struct input_children children = {0};
    size_t root = 0;

    list_push(&writer->arena, &writer->inodes)->format = FORMAT_EXTENDED;
    if (!add_inode(writer, &(struct stat){.st_mode = S_IFDIR}, &root, err))
        return false;
    for (size_t i = 0; i < inputs->count; i++) {
        const char *path = inputs->items[i].path;
        if (!path)
            continue;
        struct input_child *child = list_push(&writer->arena, &children);
        child->name = arena_printf(&writer->arena, "%zu", i);
        AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
        if ((fd >= 0 && !input_screen_begin(writer->screen, &inputs->items[i], err)) ||
            !copy(writer, &(struct input_source){fd, path, NULL, root, 0}, &child->index, err))
            return false;
    }
    return put_folder(writer, &writer->arena, root, root, &children, err) &&
           finish(writer, root, err);
}

static bool write_once(struct input_screen *screen, struct inputs *inputs, int disk,
                       struct error *err)
{
    struct input_writer writer = {.fd = disk, .next_block = 1, .screen = screen};
    bool is_filled = fill(&writer, inputs, err);

    buffer_free(&writer.head);
    arena_free(&writer.arena);
    return is_filled;
}

bool input_disk_write(struct arena *arena, struct inputs *inputs, int disk, struct error *err)
{
    struct input_screen screen = {.arena = arena};

    if (!reserved_find_own(arena, &screen.own, err) || !write_once(&screen, inputs, disk, err))
        return false;
    return !screen.has_new_links ||
           ((ftruncate(disk, 0) == 0 || error_system(err, "can't write the input disk")) &&
            write_once(&screen, inputs, disk, err));
}
