/* Reading tar, zip and Debian archives into trees. */
#include "builder/tree/unpack.h"

#include <archive_entry.h>
#include <string.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/tree/archive_stream.h"

struct unpack_reading {
    struct arena *arena;
    struct archive_stream *stream;
    struct spool *spool;
};

static bool read_link(struct arena *arena, struct archive_entry *header, struct unpack_entry *entry,
                      struct error *err)
{
    const char *target = archive_entry_symlink(header);

    if (!target || !*target || strlen(target) > TREE_PATH_MAX)
        return error_set(err, ERROR_INVALID, "the target of the link %s is empty or too long",
                         text_printable(entry->path).s);
    entry->node = node_link(arena_text(arena, target), NULL);
    return true;
}

static bool read_entry(const struct unpack_reading *reading, struct archive_entry *header,
                       struct unpack_entry *entry, struct error *err)
{
    const char *hard_link = archive_entry_hardlink(header);
    uint32_t mode = archive_entry_perm(header) & 07777;

    if (!tree_clean_path(reading->arena, archive_entry_pathname(header), &entry->path, err))
        return false;
    entry->has_attributes = archive_entry_xattr_count(header) || archive_entry_acl_types(header);
    if (hard_link)
        return tree_clean_path(reading->arena, hard_link, &entry->hard_link, err);

    switch (archive_entry_filetype(header)) {
    case AE_IFDIR:
        entry->node = node_folder(NULL);
        entry->node.mode = mode;
        return true;
    case AE_IFLNK:
        return read_link(reading->arena, header, entry, err);
    case AE_IFREG:
        if (!archive_stream_spool(reading->stream, header, reading->spool, err))
            return error_wrap(err, "at %s", text_printable(entry->path).s);
        entry->node = spool_finish(reading->spool, mode, NULL);
        return true;
    case AE_IFIFO:
        entry->special = "a named pipe";
        return true;
    default:
        entry->special = "a device";
        return true;
    }
}

static bool refuse_count(struct error *err)
{
    return error_set(err, ERROR_INVALID, "it holds more than %d entries, which is the limit",
                     UNPACK_ENTRIES_MAX);
}

bool unpack_each(struct arena *arena, const struct unpack *archive, unpack_visitor *visit,
                 void *context, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    AUTO_ARCHIVE_STREAM struct archive_stream stream = {0};
    const struct unpack_reading reading = {arena, &stream, archive->spool};
    uint64_t size = 0;

    if (!file_open(archive->file, &fd, &size, err) ||
        !archive_stream_open(&stream, archive, fd, size, err))
        return false;
    for (size_t count = 0; count <= UNPACK_ENTRIES_MAX; count++) {
        struct archive_entry *header = NULL;
        struct unpack_entry entry = {0};

        if (!archive_stream_next(&stream, &header, err))
            return false;
        if (!header)
            return true;
        if (!read_entry(&reading, header, &entry, err) || !visit(context, &entry, err))
            return false;
    }
    return refuse_count(err);
}

struct filling {
    struct tree *tree;
    struct strings with_attributes;
};

static bool add_entry(void *context, const struct unpack_entry *entry, struct error *err)
{
    struct filling *filling = context;
    const struct node *node =
        entry->hard_link ? tree_find(filling->tree, entry->hard_link) : &entry->node;

    if (entry->special)
        return error_set(err, ERROR_INVALID,
                         "%s is %s, and a root holds only files, folders and links",
                         text_printable(entry->path).s, entry->special);
    if (!node || (entry->hard_link && node->type == NODE_FOLDER))
        return error_set(err, ERROR_INVALID, "%s is a hard link to %s, which is no earlier file",
                         text_printable(entry->path).s, text_printable(entry->hard_link).s);
    if (filling->tree->count > UNPACK_ENTRIES_MAX)
        return refuse_count(err);
    if (entry->has_attributes)
        *list_push(filling->tree->arena, &filling->with_attributes) = entry->path;
    return tree_add(filling->tree, entry->path, node, TREE_REPLACE, err);
}

bool unpack_into(struct tree *tree, const struct unpack *archive, struct error *err)
{
    struct filling filling = {.tree = tree};

    if (!unpack_each(tree->arena, archive, add_entry, &filling, err))
        return false;
    if (filling.with_attributes.count > 0)
        message_warning(
            "dropped the extended attributes of %zu of an archive's entries, such as %s",
            filling.with_attributes.count, text_printable(filling.with_attributes.items[0]).s);
    return true;
}
