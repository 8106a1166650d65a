/* Writing and reading the source blob. */
#include "builder/image/source.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "builder/store/scratch.h"
#include "builder/tree/tar_writer.h"
#include "builder/tree/unpack.h"
#include "spec/fields/canonical.h"
#include "spec/load/load.h"

/* About 200 bytes a local file, for as many files as an archive may hold. */
#define DOCUMENT_SIZE_MAX (512 * MIB)

/* The first file of the root with each content, by digest. */
static struct map files_by_digest(struct arena *arena, const struct tree *root)
{
    struct map files = {0};

    TREE_EACH (node, root->top) {
        struct digest_text hex = digest_hex(&node->digest);
        if (node->type == NODE_FILE && !map_get(&files, hex.s))
            map_put(arena, &files, arena_text(arena, hex.s), node);
    }
    return files;
}

/* A name is any bytes and JSON holds only UTF-8, so other bytes, and '%' itself, become %XX. */
static void put_name(struct json_writer *json, const char *key, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};

    for (size_t left = strlen(name), length = 0; left > 0; name += length, left -= length) {
        uint32_t code = 0;
        length = *name == '%' ? 0 : text_decode(name, left, &code);
        buffer_append(&text, name, length);
        if (length == 0) {
            buffer_printf(&text, "%%%02x", (uint8_t)*name);
            length = 1;
        }
    }
    json_put_text(json, key, buffer_text(&text));
}

static bool need_name(struct arena *arena, const cJSON *entry, const char *key, const char **out,
                      struct error *err)
{
    const char *text = NULL;

    if (!json_need_text(entry, key, &text, err))
        return false;
    char *name = arena_text(arena, text);
    *out = name;
    for (; *text; text++, name++) {
        *name = *text;
        if (*text != '%')
            continue;
        if (strspn(text + 1, "0123456789abcdef") < 2 || text_starts_with(text, "%00"))
            return error_set(err, ERROR_INVALID, "\"%s\" has a malformed escape", key);
        *name = (char)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
        text += 2;
    }
    *name = '\0';
    return true;
}

static void write_index(const struct tree *local, const struct map *in_root, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", SOURCE_FORMAT);
    json_begin_array(&json, "local");
    TREE_EACH (node, local->top) {
        json_begin_object(&json, NULL);
        put_name(&json, "path", node->path);
        if (node->type == NODE_LINK)
            put_name(&json, "target", node->target);
        if (node->type == NODE_FILE) {
            const struct node *held = map_get(in_root, digest_hex(&node->digest).s);
            json_put_digest(&json, "digest", &node->digest);
            json_put_number(&json, "size", node->size);
            json_put_bool(&json, "executable", node->mode & 0100);
            if (held)
                put_name(&json, "held_at", held->path);
        }
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

bool source_write(const struct build *build, const struct tree *local, const struct tree *root,
                  int fd, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer index = {0};
    AUTO_BUFFER struct buffer spec = {0};
    AUTO_BUFFER struct buffer lock = {0};
    struct map stored = files_by_digest(&arena, root);
    struct tar_writer tar = {.fd = fd};

    write_index(local, &stored, &index);
    spec_canonical(build->spec, &spec);
    lock_write(build->lock, &lock);
    if (!tar_add_bytes(&tar, "source.json", buffer_bytes(&index), err) ||
        !tar_add_bytes(&tar, "spec.json", buffer_bytes(&spec), err) ||
        !tar_add_bytes(&tar, "hutch.lock", buffer_bytes(&lock), err) ||
        !tar_add_bytes(&tar, "kit", build->kit->packed, err))
        return false;

    TREE_EACH (node, local->top) {
        struct digest_text hex = digest_hex(&node->digest);
        if (node->type != NODE_FILE || map_get(&stored, hex.s))
            continue;
        struct node content = *node;
        content.mode = 0644;
        map_put(&arena, &stored, arena_text(&arena, hex.s), node);
        if (!tar_add(&tar, arena_printf(&arena, "files/%s", hex.s), &content, err))
            return false;
    }
    return tar_finish(&tar, err);
}

static bool parse_entry(struct arena *arena, const cJSON *entry, struct image_source *source,
                        struct error *err)
{
    struct node node = node_folder(NULL);
    const char *path = NULL;
    const char *other_path = NULL;
    bool is_executable = false;

    if (!json_need_known_keys(entry, "path target digest size executable held_at", err) ||
        !need_name(arena, entry, "path", &path, err) || !tree_clean_path(arena, path, &path, err))
        return false;
    if (json_get(entry, "target")) {
        if (!need_name(arena, entry, "target", &other_path, err))
            return false;
        node = node_link(other_path, NULL);
    } else if (json_get(entry, "digest")) {
        node = (struct node){.type = NODE_FILE};
        if (!json_need_digest(entry, "digest", &node.digest, err) ||
            !json_need_number(entry, "size", &node.size, err) ||
            !json_need_bool(entry, "executable", &is_executable, err) ||
            (json_get(entry, "held_at") && !need_name(arena, entry, "held_at", &other_path, err)))
            return false;
        node.mode = is_executable ? 0755 : 0644;
        if (other_path)
            map_put(arena, &source->held_at, path, other_path);
    }
    return tree_add(source->local, path, &node, 0, err);
}

bool source_parse_index(struct arena *arena, struct bytes text, struct image_source *source,
                        struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const cJSON *index = NULL;
    const cJSON *entries = NULL;

    source->local = tree_new(arena);
    if (!json_parse(&scratch, text, &index, err) ||
        !json_need_version(index, "format", SOURCE_FORMAT, err) ||
        !json_need_array(index, "local", &entries, err))
        return false;
    JSON_EACH (entry, entries)
        if (!parse_entry(arena, entry, source, err))
            return false;
    return true;
}

static bool read_member(struct arena *arena, const struct tree *members, const char *path,
                        struct bytes *out, struct error *err)
{
    const struct node *member = tree_find(members, path);

    if (!member || member->type != NODE_FILE)
        return error_set(err, ERROR_INVALID, "it lacks %s", path + 1);
    return content_read(arena, member, DOCUMENT_SIZE_MAX, out, err);
}

/* Points each local file that the root does not hold to its content among the members. */
static bool attach_content(struct arena *arena, const struct tree *members,
                           struct image_source *source, struct error *err)
{
    TREE_EACH (node, source->local->top) {
        if (node->type != NODE_FILE || map_get(&source->held_at, node->path))
            continue;
        const struct node *member =
            tree_find(members, arena_printf(arena, "/files/%s", digest_hex(&node->digest).s));
        if (!member || member->type != NODE_FILE || member->size != node->size ||
            !digest_equal(&member->digest, &node->digest))
            return error_set(err, ERROR_INVALID, "it lacks the content of %s",
                             text_printable(node->path + 1).s);
        node->content = member->content;
    }
    return true;
}

static bool read_members(struct arena *arena, const struct tree *members,
                         struct image_source *source, struct error *err)
{
    struct bytes index;
    struct bytes spec;
    struct bytes lock;
    struct bytes kit;

    if (!read_member(arena, members, "/source.json", &index, err) ||
        !source_parse_index(arena, index, source, err) ||
        !read_member(arena, members, "/spec.json", &spec, err) ||
        !spec_from_canonical(arena, spec, &source->spec, err) ||
        !read_member(arena, members, "/hutch.lock", &lock, err) ||
        !lock_parse(arena, lock, &source->lock, err) ||
        !read_member(arena, members, "/kit", &kit, err) ||
        !kit_parse(arena, kit, &source->kit, err))
        return false;
    if (!digest_equal(&source->kit.digest, &source->lock.kit))
        return error_set(err, ERROR_UNTRUSTED, "it holds the kit %s, but its lock pins %s",
                         digest_text(&source->kit.digest).s, digest_text(&source->lock.kit).s);
    return attach_content(arena, members, source, err);
}

bool source_read(struct arena *arena, const struct layout *layout, struct image_source *source,
                 struct error *err)
{
    const struct descriptor *blob = &layout->blobs[BLOB_SOURCE];
    AUTO_CLOSE int fd = -1;
    struct tree *members = tree_new(arena);

    if (!layout_open_blob(layout, blob, &fd, err) || !layout_check_content(fd, blob, err) ||
        !spool_open(arena, scratch_folder(arena, ""), &source->spool, err))
        return false;

    struct unpack archive = {
        .file = arena_printf(arena, "/proc/self/fd/%d", fd),
        .format = UNPACK_TAR,
        .spool = &source->spool,
    };
    return (unpack_into(members, &archive, err) && read_members(arena, members, source, err)) ||
           error_wrap(err, "the image's source");
}

void source_close(struct image_source *source)
{
    fd_close(&source->spool.fd);
}
