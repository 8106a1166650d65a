/*
 * Writes the input disk in one pass: a block for the superblock, then the content of each file and
 * folder, then all inodes. It is EROFS at its plainest: nothing is compressed, inlined or shared.
 */
#include "launch/disks/input.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "guest/wire.h"
#include "launch/disks/input_content.h"
#include "launch/disks/input_format.h"

struct input_child {
    const char *name;
    size_t index; /* in `inodes`; 0 for what is left out */
};

struct input_children LIST_OF(struct input_child);

struct input_writer {
    int fd;
    uint64_t next_block;
    struct input_screen *screen;
    struct buffer head;   /* of the file in hand */
    struct hasher hasher; /* of what was chosen */
    struct arena arena;
    struct LIST_OF(struct input_inode) inodes; /* the first is not used: readdir() skips number 0 */
};

/* *INDEX is the place that was kept for it, or 0. */
static bool add_inode(struct input_writer *writer, const struct stat *status, size_t *index,
                      struct error *err)
{
    if (writer->inodes.count > INPUT_ENTRIES_MAX)
        return error_set(err, ERROR_INVALID, "the inputs have more than %d files and folders",
                         INPUT_ENTRIES_MAX);
    bool is_plain = S_ISREG(status->st_mode) && !(status->st_mode & S_IXUSR);
    if (!*index)
        *index = writer->inodes.count;
    if (*index == writer->inodes.count)
        list_push(&writer->arena, &writer->inodes)->format = FORMAT_EXTENDED;
    writer->inodes.items[*index] = (struct input_inode){
        .format = FORMAT_EXTENDED,
        .mode = (uint16_t)((status->st_mode & S_IFMT) | (is_plain ? 0644 : 0755)),
        .number = (uint32_t)*index,
        .user = INPUT_OWNER,
        .group = INPUT_OWNER,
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
    const struct map *chosen;          /* if only these go in */
    const struct input_choice *choice; /* its own, among those */
    bool is_hutchs;                    /* nothing in it is screened */
};

static bool is_screened(const struct input_source *source)
{
    return source->inner && !source->is_hutchs;
}

static bool add_source(struct input_writer *writer, const struct input_source *source,
                       const struct stat *status, size_t *index_out, struct error *err)
{
    *index_out = source->choice ? INPUT_FIRST_CHOSEN + source->choice->position : 0;
    return add_inode(writer, status, index_out, err);
}

/* CONTENT is NULL for a folder, and only the start of a large file. */
static bool hash_chosen(struct input_writer *writer, const struct input_source *source,
                        size_t index, const struct bytes *content, struct error *err)
{
    const struct input_inode *inode = &writer->inodes.items[index];
    struct digest digest = {0};
    char mode[8];

    if (!source->choice)
        return true;
    if (content && content->size == inode->size)
        digest = digest_of(*content);
    else if (content && ftruncate(writer->fd, (off_t)(writer->next_block * BLOCK_SIZE)) < 0)
        return error_system(err, "can't write");
    else if (content && !digest_range(writer->fd, (uint64_t)inode->block * BLOCK_SIZE, inode->size,
                                      &digest, err))
        return false;
    snprintf(mode, sizeof mode, "%o", inode->mode);
    hasher_add_text(&writer->hasher, source->inner);
    hasher_add_text(&writer->hasher, mode);
    hasher_add(&writer->hasher, &digest, content ? sizeof digest : 0);
    return true;
}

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
        const struct input_choice *choice = source->chosen ? map_get(source->chosen, inner) : NULL;
        struct input_child child = {*name, 0};

        if (source->chosen && !choice)
            continue;

        AUTO_CLOSE int fd = openat(source->fd, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (!copy(writer,
                  &(struct input_source){fd, path, inner, index, source->depth + 1, source->chosen,
                                         choice, source->is_hutchs},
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
               add_source(writer, source, status, index_out, err) &&
               put_content(writer, *index_out, target, (size_t)length, err) &&
               hash_chosen(writer, source, *index_out, &(struct bytes){target, (size_t)length},
                           err);
    }
    /* Some of the kernel's files wait for what they are to hold. */
    AUTO_CLOSE int fd = open(handle, O_RDONLY | O_CLOEXEC | (size ? 0 : O_NONBLOCK));
    if (fd < 0)
        return error_system(err, "can't read");
    if (!input_content_read(fd, &writer->head, &size, err))
        return false;

    struct bytes head = buffer_bytes(&writer->head);
    if (is_screened(source) && !input_screen_content(writer->screen, source->inner, head))
        return true;
    return add_source(writer, source, status, index_out, err) &&
           allocate(writer, *index_out, size, err) &&
           input_content_copy(fd, head, size, writer->fd, err) &&
           hash_chosen(writer, source, *index_out, &head, err);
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
    if (is_screened(source) && !input_screen_name(writer->screen, source->inner, &status))
        return true;
    buffer_printf(&handle, "/proc/self/fd/%d", source->fd);
    if (S_ISDIR(status.st_mode))
        return add_source(writer, source, &status, index_out, err) &&
               hash_chosen(writer, source, *index_out, NULL, err) &&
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

static bool copy_top(struct input_writer *writer, struct input_source source, const char *name,
                     struct input_children *children, struct error *err)
{
    AUTO_CLOSE int fd = open(source.path, O_PATH | O_CLOEXEC);
    struct input_child *child = list_push(&writer->arena, children);

    child->name = name;
    source.fd = fd;
    return copy(writer, &source, &child->index, err);
}

static bool fill(struct input_writer *writer, struct inputs *inputs, struct error *err)
{
    struct input_children children = {0};
    size_t root = 0;

    list_push(&writer->arena, &writer->inodes)->format = FORMAT_EXTENDED;
    if (!add_inode(writer, &(struct stat){.st_mode = S_IFDIR}, &root, err))
        return false;
    LIST_EACH (input, inputs)
        for (size_t i = 0; input->chosen && i < input->chosen->count; i++)
            list_push(&writer->arena, &writer->inodes)->format = FORMAT_EXTENDED;
    for (size_t i = 0; i < inputs->count; i++) {
        struct input *input = &inputs->items[i];
        const struct input_source bound = {
            .path = input->path, .parent = root, .chosen = input->chosen};
        const struct input_source aside = {.path = input->aside, .parent = root, .is_hutchs = true};

        if (!input->path)
            continue;
        writer->hasher = hasher_start();
        if ((file_exists(input->path) && !input_screen_begin(writer->screen, input, err)) ||
            !copy_top(writer, bound, arena_printf(&writer->arena, "%zu", i), &children, err) ||
            (input->aside &&
             !copy_top(writer, aside, arena_printf(&writer->arena, "%zu" WIRE_ASIDE, i), &children,
                       err)))
            return false;
        input->digest = hasher_finish(&writer->hasher);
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
