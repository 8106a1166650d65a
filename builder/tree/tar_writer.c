/* Writing tar streams (POSIX pax), the same on every host. */
#include "builder/tree/tar_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"

#define BLOCK_SIZE 512

/* The most that the eleven octal digits of a header can say. */
#define HEADER_NUMBER_MAX 077777777777ULL

/* Smaller equal files stay apart: they save little, and programs may compare inode numbers. */
#define HARD_LINK_SIZE_MIN (64 * KIB)

enum { TYPE_FILE = '0', TYPE_HARD_LINK = '1', TYPE_LINK = '2', TYPE_FOLDER = '5', TYPE_PAX = 'x' };

struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], time[12], checksum[8], type, target[100];
    char magic[6], version[2], unused[247];
};
_Static_assert(sizeof(struct header) == BLOCK_SIZE, "a header is one block");

struct tar_entry {
    char type;
    const char *path, *target;
    uint32_t mode;
    uint64_t size;
};

static bool emit(struct tar_writer *tar, const void *data, size_t size, struct error *err)
{
    return tar->sink ? tar->sink(tar->context, data, size, err)
                     : fd_write(tar->fd, data, size, err);
}

static bool emit_padding(struct tar_writer *tar, uint64_t size, struct error *err)
{
    static const char zeros[BLOCK_SIZE];

    return size % BLOCK_SIZE == 0 || emit(tar, zeros, -size % BLOCK_SIZE, err);
}

static void put_octal(char *field, size_t width, uint64_t number)
{
    for (size_t i = width - 1; i > 0; i--, number >>= 3)
        field[i - 1] = (char)('0' + (number & 7));
}

static bool emit_block(struct tar_writer *tar, const struct tar_entry *entry, struct error *err)
{
    struct header header = {.type = entry->type, .magic = "ustar", .version = {'0', '0'}};
    uint64_t sum = ' ' * sizeof header.checksum;

    memcpy(header.name, entry->path, strnlen(entry->path, sizeof header.name));
    memcpy(header.target, entry->target, strnlen(entry->target, sizeof header.target));
    put_octal(header.mode, sizeof header.mode, entry->mode);
    put_octal(header.uid, sizeof header.uid, 0);
    put_octal(header.gid, sizeof header.gid, 0);
    put_octal(header.size, sizeof header.size, entry->size > HEADER_NUMBER_MAX ? 0 : entry->size);
    put_octal(header.time, sizeof header.time, SMALLER(tar->time, HEADER_NUMBER_MAX));
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const uint8_t *)&header)[i];
    put_octal(header.checksum, sizeof header.checksum - 1, sum);
    header.checksum[sizeof header.checksum - 1] = ' ';
    return emit(tar, &header, sizeof header, err);
}

/* "LENGTH KEY=VALUE\n", where LENGTH counts its own digits too. */
static void put_record(struct buffer *records, const char *key, const char *value)
{
    size_t rest = strlen(key) + strlen(value) + strlen(" =\n"), length = rest;

    while (length != rest + (size_t)snprintf(NULL, 0, "%zu", length))
        length++;
    buffer_printf(records, "%zu %s=%s\n", length, key, value);
}

static bool emit_header(struct tar_writer *tar, const struct tar_entry *entry, struct error *err)
{
    AUTO_BUFFER struct buffer records = {0};
    char size[24];

    if (strlen(entry->path) >= sizeof((struct header){0}.name))
        put_record(&records, "path", entry->path);
    if (strlen(entry->target) >= sizeof((struct header){0}.target))
        put_record(&records, "linkpath", entry->target);
    if (entry->size > HEADER_NUMBER_MAX) {
        snprintf(size, sizeof size, "%" PRIu64, entry->size);
        put_record(&records, "size", size);
    }

    const struct tar_entry pax = {TYPE_PAX, "PaxHeader", "", 0644, records.size};
    if (records.size > 0 &&
        !(emit_block(tar, &pax, err) && emit(tar, records.data, records.size, err) &&
          emit_padding(tar, records.size, err)))
        return false;
    return emit_block(tar, entry, err);
}

bool tar_add(struct tar_writer *tar, const char *path, const struct node *node, struct error *err)
{
    if (node->type == NODE_FOLDER)
        return emit_header(tar, &(struct tar_entry){TYPE_FOLDER, path, "", node->mode, 0}, err);
    if (node->type == NODE_LINK)
        return emit_header(tar, &(struct tar_entry){TYPE_LINK, path, node->target, 0777, 0}, err);
    return emit_header(tar, &(struct tar_entry){TYPE_FILE, path, "", node->mode, node->size},
                       err) &&
           (tar->sink ? content_stream(node, tar->sink, tar->context, err)
                      : content_copy(node, tar->fd, err)) &&
           emit_padding(tar, node->size, err);
}

bool tar_add_bytes(struct tar_writer *tar, const char *path, struct bytes content,
                   struct error *err)
{
    return emit_header(tar, &(struct tar_entry){TYPE_FILE, path, "", 0644, content.size}, err) &&
           emit(tar, content.data, content.size, err) && emit_padding(tar, content.size, err);
}

bool tar_add_fd(struct tar_writer *tar, const char *path, int fd, uint64_t size, struct error *err)
{
    char chunk[128 * KIB];

    if (!emit_header(tar, &(struct tar_entry){TYPE_FILE, path, "", 0644, size}, err))
        return false;
    for (uint64_t done = 0; done < size; done += sizeof chunk) {
        size_t count = SMALLER(size - done, sizeof chunk);
        if (!fd_read_at(fd, chunk, count, done, err) || !emit(tar, chunk, count, err))
            return false;
    }
    return emit_padding(tar, size, err);
}

/* The path of an earlier file that NODE repeats, or NULL if NODE is the first of its kind. */
static const char *earlier_twin(struct arena *arena, struct map *seen, const struct node *node,
                                const char *path)
{
    if (node->type != NODE_FILE || node->size < HARD_LINK_SIZE_MIN)
        return NULL;

    const char *key = arena_printf(arena, "%s %o", digest_hex(&node->digest).s, node->mode);
    const char *twin = map_get(seen, key);
    if (!twin)
        map_put(arena, seen, key, path);
    return twin;
}

bool tar_add_tree(struct tar_writer *tar, const struct node *folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct map seen = {0};

    TREE_EACH (node, folder) {
        const char *path = node_path_from(node, folder);
        const struct tar_entry link = {TYPE_HARD_LINK, path,
                                       earlier_twin(&arena, &seen, node, path), node->mode, 0};

        if (!(link.target ? emit_header(tar, &link, err) : tar_add(tar, path, node, err)))
            return false;
    }
    return true;
}

bool tar_finish(struct tar_writer *tar, struct error *err)
{
    static const char zeros[2 * BLOCK_SIZE];

    return emit(tar, zeros, sizeof zeros, err);
}
