/* Finds a path on the input disk, in a time that hardly grows with its folders. */
#include "launch/disks/input_lookup.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "launch/disks/input_format.h"

bool input_disk_map(int disk, struct bytes *disk_out, struct error *err)
{
    struct input_superblock superblock;

    if (!fd_read_at(disk, &superblock, sizeof superblock, SUPERBLOCK_OFFSET, err))
        return error_wrap(err, "the input disk");
    disk_out->size = (size_t)superblock.block_count * BLOCK_SIZE;
    disk_out->data = mmap(NULL, disk_out->size, PROT_READ, MAP_SHARED, disk, 0);
    return disk_out->data != MAP_FAILED || error_system(err, "can't read the input disk");
}

static const struct input_directory_entry *entries_of(const char *block, size_t *count_out)
{
    const struct input_directory_entry *entries = (const void *)block;

    *count_out = entries->name_offset / sizeof *entries;
    return entries;
}

/* The order of NAME and the name at POSITION in a folder's BLOCK. */
static int compare_name(struct bytes name, const char *block, size_t position)
{
    size_t count = 0;
    const struct input_directory_entry *entry = entries_of(block, &count) + position;
    size_t end = position + 1 < count ? entry[1].name_offset : BLOCK_SIZE;
    size_t size = strnlen(block + entry->name_offset, end - entry->name_offset);
    int order = memcmp(name.data, block + entry->name_offset, SMALLER(name.size, size));

    return order ? order : (name.size > size) - (name.size < size);
}

/* The number of its inode, or 0. */
static uint64_t find_name(struct bytes folder, struct bytes name)
{
    size_t first = 0, count = 0;

    for (size_t end = folder.size / BLOCK_SIZE; end - first > 1;) {
        size_t middle = first + (end - first) / 2;

        *(compare_name(name, folder.data + middle * BLOCK_SIZE, 0) < 0 ? &end : &first) = middle;
    }

    const char *block = folder.data + first * BLOCK_SIZE;
    const struct input_directory_entry *entries = entries_of(block, &count);
    for (size_t i = 0; i < count; i++)
        if (compare_name(name, block, i) == 0)
            return entries[i].inode;
    return 0;
}

struct input_found input_disk_find(struct bytes disk, const char *path)
{
    const struct input_superblock *superblock = (const void *)(disk.data + SUPERBLOCK_OFFSET);
    const char *inodes = disk.data + (size_t)superblock->inode_block * BLOCK_SIZE;

    for (uint64_t number = superblock->root; number;) {
        const struct input_inode *inode = (const void *)(inodes + number * INODE_UNIT);
        struct bytes content = {disk.data + (size_t)inode->block * BLOCK_SIZE, inode->size};
        struct bytes name = {path, strcspn(path, "/")};

        if (!*path)
            return (struct input_found){inode->mode,
                                        {content.data, S_ISDIR(inode->mode) ? 0 : content.size}};
        number = S_ISDIR(inode->mode) ? find_name(content, name) : 0;
        path += name.size + (path[name.size] == '/');
    }
    return (struct input_found){0, {"", 0}};
}
