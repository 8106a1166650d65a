/* Writing and reading the sources bundle. */
#include "builder/ship/sources.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/folder.h"
#include "base/json_writer.h"
#include "base/progress.h"
#include "base/text.h"
#include "builder/image/source.h"
#include "builder/local/leftovers.h"
#include "builder/lock/fetch.h"
#include "builder/ship/archive.h"

#define HEADER_SIZE_MAX 4096
#define FILE_PREFIX "sha256/"
#define CHUNK_SIZE (256 * KIB)

DEFINE_CLEANUP(struct archive *, archive_read_free)

static const char *member_name(struct arena *arena, const struct lock_file *file)
{
    return arena_printf(arena, FILE_PREFIX "%s", digest_hex(&file->digest).s);
}

static bool write_bundle(struct arena *arena, const struct image *image, const struct store *store,
                         const struct lock_files *files, int fd, struct error *err)
{
    AUTO_BUFFER struct buffer header = {0};
    struct json_writer json = {.out = &header, .indent_levels = 1};
    struct tar_writer tar = {.fd = fd};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", SOURCES_FORMAT);
    json_put_digest(&json, "image", &image->digest);
    json_end_object(&json);
    if (!tar_add_bytes(&tar, SOURCES_HEADER_NAME, buffer_bytes(&header), err))
        return false;
    LIST_EACH (file, files) {
        AUTO_CLOSE int content = -1;
        if (!store_open_file(store, &file->digest, &content, err) ||
            !tar_add_fd(&tar, member_name(arena, file), content, file->size, err))
            return error_wrap(err, "%s", text_printable(file->name).s);
    }
    return tar_finish(&tar, err);
}

bool sources_export(struct arena *arena, const struct image *image, const char *path,
                    struct error *err)
{
    AUTO_SOURCE struct image_source source = SOURCE_INIT;
    AUTO_DRAFT struct draft draft = {0};
    struct store store;

    if (!archive_check_replaceable(path, SOURCES_HEADER_NAME, err) ||
        !draft_open(&draft, path_parent(arena, path), 0666, err) ||
        !source_read(arena, &image->layout, &source, err) || !store_open(arena, &store, err))
        return false;

    struct lock_files files = lock_all_files(arena, &source.lock);
    if (!lock_fetch_files(&store, &source.lock, &files, err))
        return false;
    if (!write_bundle(arena, image, &store, &files, draft.fd, err))
        return error_wrap(err, "writing %s", text_printable(path).s);
    return draft_commit(&draft, path, DRAFT_REPLACE, err);
}

static bool damaged(struct archive *reader, struct error *err)
{
    const char *cause = archive_error_string(reader);
    return error_set(err, ERROR_INVALID, "it is damaged or cut short: %s",
                     text_printable(cause ? cause : "no cause given").s);
}

static bool read_header(struct arena *arena, struct archive *reader, int fd, const char **image_out,
                        struct error *err)
{
    struct archive_entry *entry = NULL;
    const cJSON *header = NULL;
    char text[HEADER_SIZE_MAX];

    if (archive_read_support_format_tar(reader) != ARCHIVE_OK ||
        archive_read_open_fd(reader, fd, CHUNK_SIZE) != ARCHIVE_OK ||
        archive_read_next_header(reader, &entry) != ARCHIVE_OK ||
        !text_equal(archive_entry_pathname(entry), SOURCES_HEADER_NAME)) {
        error_set(err, ERROR_INVALID, "it is not a sources bundle");
        return error_help(err, "`hutch export IMAGE --as sources -o PATH` writes one");
    }
    la_ssize_t size = archive_read_data(reader, text, sizeof text);
    if (size < 0)
        return damaged(reader, err);
    return json_parse(arena, (struct bytes){text, (size_t)size}, &header, err) &&
           json_need_version(header, "format", SOURCES_FORMAT, err) &&
           json_need_text(header, "image", image_out, err);
}

/* Hashes the member at hand even if the store has it: the answer is about this bundle. */
static bool take_member(struct archive *reader, const struct lock_file *file,
                        const struct store *store, struct error *err)
{
    AUTO_BUFFER struct buffer memory = {0};
    AUTO_DRAFT struct draft draft = {0};
    char *chunk = buffer_reserve(&memory, CHUNK_SIZE);
    bool is_new = !store_has(store, &file->digest);
    struct hasher hasher = hasher_start();
    uint64_t size = 0;

    if (is_new && !store_begin(store, &draft, err))
        return false;
    for (la_ssize_t count = 1; count > 0 && size <= file->size; size += (uint64_t)count) {
        count = archive_read_data(reader, chunk, CHUNK_SIZE);
        if (count < 0)
            return damaged(reader, err);
        hasher_add(&hasher, chunk, (size_t)count);
        if (is_new && !fd_write(draft.fd, chunk, (size_t)count, err))
            return false;
    }

    struct digest found = hasher_finish(&hasher);
    if (!digest_equal(&found, &file->digest))
        return error_set(err, ERROR_INVALID, "its copy of %s is not the one that the lock pins",
                         text_printable(file->name).s);
    return !is_new || store_commit(store, &draft, &found, &size, err);
}

static bool take_members(struct arena *arena, struct archive *reader, uint64_t size,
                         struct map *awaited, const struct store *store, struct error *err)
{
    struct progress progress = progress_start("reading the sources bundle");
    struct archive_entry *entry = NULL;
    bool succeeded = true;

    for (int status = 0;
         succeeded && (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
        const char *name = status == ARCHIVE_OK ? archive_entry_pathname(entry) : NULL;
        const struct lock_file *file = name ? map_get(awaited, name) : NULL;

        succeeded = name ? !file || take_member(reader, file, store, err) : damaged(reader, err);
        if (file)
            map_put(arena, awaited, member_name(arena, file), NULL);
        progress_update(&progress, (uint64_t)archive_filter_bytes(reader, 0), size);
    }
    progress_finish(&progress, succeeded);
    return succeeded;
}

static bool import(const char *path, const struct lock_files *wanted, bool are_optional,
                   const struct store *store, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    CLEANUP(auto_archive_read_free) struct archive *reader = archive_read_new();
    struct map awaited = {0};
    const char *made_for = NULL;
    uint64_t size = 0;

    LIST_EACH (file, wanted)
        map_put(&arena, &awaited, member_name(&arena, file), file);
    if (!file_open(path, &fd, &size, err))
        return false;
    if (!read_header(&arena, reader, fd, &made_for, err) ||
        !take_members(&arena, reader, size, &awaited, store, err))
        return error_wrap(err, "%s", text_printable(path).s);

    LIST_EACH (file, wanted) {
        if (are_optional || !map_get(&awaited, member_name(&arena, file)))
            continue;
        error_set(err, ERROR_MISSING, "%s lacks %s", text_printable(path).s,
                  text_printable(file->name).s);
        return error_help(err,
                          "it was exported for the image %s; if that is this one, copy it again",
                          text_printable(made_for).s);
    }
    return true;
}

bool sources_import(const char *path, const struct lock_files *wanted, const struct store *store,
                    struct error *err)
{
    return import(path, wanted, false, store, err);
}

bool sources_import_available(const char *path, const struct lock_files *wanted,
                              const struct store *store, struct error *err)
{
    return import(path, wanted, true, store, err);
}
