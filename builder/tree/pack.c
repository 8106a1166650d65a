/*
 * A tree kept in the build cache as one file. Numbers are little-endian.
 *
 *   the content of all files
 *   the index: for each node its type (1), mode (2) and path (2 + N), and then
 *              a file's offset (8), size (8) and digest (32), or a link's target (2 + N)
 *   the trailer: the size of the content (8), the digest of the index (32), and PACK_MAGIC
 */
#include "builder/tree/pack.h"

#include <string.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

/* A new version needs new keys too, since a pack of another is not read. */
#define PACK_MAGIC "hutch pack 1\n"
#define TRAILER_SIZE (8 + sizeof(struct digest) + sizeof PACK_MAGIC - 1)

static void put_number(struct buffer *out, uint64_t number, unsigned width)
{
    for (unsigned i = 0; i < width; i++)
        buffer_append(out, &(uint8_t){(uint8_t)(number >> 8 * i)}, 1);
}

static void put_text(struct buffer *out, const char *text)
{
    put_number(out, strlen(text), 2);
    buffer_append_text(out, text);
}

static bool put_node(struct buffer *index, const struct node *node, struct spool *spool,
                     struct error *err)
{
    put_number(index, node->type, 1);
    put_number(index, node->mode, 2);
    put_text(index, node->path);
    if (node->type == NODE_LINK)
        put_text(index, node->target);
    if (node->type != NODE_FILE)
        return true;

    bool is_spooled = node->content.file == spool->path;
    put_number(index, is_spooled ? node->content.offset : spool->size, 8);
    put_number(index, node->size, 8);
    buffer_append(index, node->digest.bytes, sizeof node->digest.bytes);
    spool->size += is_spooled ? 0 : node->size;
    return is_spooled || content_copy(node, spool->fd, err);
}

static bool write_index(const struct tree *tree, struct spool *spool, struct error *err)
{
    AUTO_BUFFER struct buffer index = {0};

    TREE_EACH (node, tree->top)
        if (!put_node(&index, node, spool, err))
            return false;

    struct digest digest = digest_of(buffer_bytes(&index));
    put_number(&index, spool->size, 8);
    buffer_append(&index, digest.bytes, sizeof digest.bytes);
    buffer_append_text(&index, PACK_MAGIC);
    return fd_write(spool->fd, index.data, index.size, err) || error_wrap(err, "in the cache");
}

bool pack_make(const char *path, pack_filler *fill, void *context, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};
    const char *folder = path_parent(&arena, path);
    struct tree *tree = tree_new(&arena);

    if (!folder_make(folder, 0700, err) || !draft_open(&draft, folder, 0600, err))
        return false;
    struct spool spool = spool_over(&arena, draft.fd);
    return fill(context, tree, &spool, err) && write_index(tree, &spool, err) &&
           draft_commit(&draft, path, DRAFT_REPLACE, err);
}

static const char *take_text(struct arena *arena, struct cursor *cursor)
{
    struct bytes text = cursor_take(cursor, cursor_little_endian(cursor, 2));

    return arena_copy(arena, text.data, text.size);
}

bool pack_parse_index(struct bytes index, const char *file, uint64_t content_size,
                      struct tree *tree, struct error *err)
{
    for (struct cursor cursor = cursor_over(index); cursor.rest.size > 0;) {
        uint64_t type = cursor_little_endian(&cursor, 1);
        struct node node = {.type = (enum node_type)type};

        node.mode = (uint32_t)cursor_little_endian(&cursor, 2) & 07777;
        const char *path = take_text(tree->arena, &cursor);
        if (type == NODE_LINK)
            node.target = take_text(tree->arena, &cursor);
        if (type == NODE_FILE) {
            node.content.file = file;
            node.content.offset = cursor_little_endian(&cursor, 8);
            node.size = cursor_little_endian(&cursor, 8);
            struct bytes digest = cursor_take(&cursor, sizeof node.digest.bytes);
            memcpy(node.digest.bytes, digest.data, digest.size);
        }
        if (cursor.overrun || type > NODE_LINK || node.size > content_size ||
            node.content.offset > content_size - node.size)
            return error_set(err, ERROR_INVALID, "the index of %s is damaged", file);
        if (!tree_add(tree, path, &node, 0, err))
            return false;
    }
    return true;
}

bool pack_load(struct arena *arena, const char *path, struct tree **tree_out, struct error *err)
{
    AUTO_BUFFER struct buffer index = {0};
    AUTO_CLOSE int fd = -1;
    char trailer[TRAILER_SIZE];
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, err) ||
        !fd_read_at(fd, trailer, sizeof trailer, size - SMALLER(size, sizeof trailer), err))
        return false;

    struct cursor cursor = cursor_over((struct bytes){trailer, sizeof trailer});
    uint64_t content_size = cursor_little_endian(&cursor, 8);
    struct bytes expected = cursor_take(&cursor, sizeof(struct digest));
    if (memcmp(cursor.rest.data, PACK_MAGIC, cursor.rest.size) != 0 ||
        content_size > size - sizeof trailer)
        return error_set(err, ERROR_INVALID, "%s is damaged", path);

    size_t index_size = size - sizeof trailer - content_size;
    if (!fd_read_at(fd, buffer_reserve(&index, index_size), index_size, content_size, err))
        return false;
    buffer_commit(&index, index_size);
    struct digest found = digest_of(buffer_bytes(&index));
    if (memcmp(found.bytes, expected.data, expected.size) != 0)
        return error_set(err, ERROR_INVALID, "%s is damaged", path);
    *tree_out = tree_new(arena);
    return pack_parse_index(buffer_bytes(&index), path, content_size, *tree_out, err);
}
