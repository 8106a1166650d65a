/* Storing every input of an image beside it in a registry. */
#include "builder/ship/push_sources.h"

#include "base/progress.h"
#include "base/text.h"
#include "builder/image/source.h"
#include "builder/lock/fetch.h"
#include "builder/ship/wrapper.h"
#include "verify/documents.h"

/* Registries limit a manifest's layers, and a lock with npm packages names thousands of files. */
#define PART_FILES_MAX ((size_t)64)

struct bytes push_sources_part(struct arena *arena, const struct lock_files *files)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_number(&json, "schemaVersion", 2);
    json_put_text(&json, "mediaType", MEDIA_MANIFEST);
    json_put_text(&json, "artifactType",
                  arena_printf(arena, "application/vnd.hutch.sources.v%d", SOURCES_PART_FORMAT));
    document_begin_descriptor(&json, "config",
                              descriptor_of(&config_kind, bytes_of_text(EMPTY_CONFIG)));
    json_end_object(&json);
    json_begin_array(&json, "layers");
    LIST_EACH (file, files) {
        document_begin_descriptor(&json, NULL,
                                  (struct descriptor){NULL, MEDIA_BYTES, file->digest, file->size});
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return (struct bytes){arena_copy(arena, text.data, text.size), text.size};
}

static bool find_absent(struct upload *upload, const struct lock_files *files,
                        struct lock_files *absent, struct error *err)
{
    struct progress progress = progress_start("asking which sources the registry has");
    bool is_fine = true, is_there = false;

    for (size_t i = 0; i < files->count && is_fine; i++) {
        is_fine = upload_has_blob(upload, &files->items[i].digest, &is_there, err);
        if (is_fine && !is_there)
            *list_push(upload->registry->arena, absent) = files->items[i];
        progress_update(&progress, i, files->count);
    }
    progress_finish(&progress, is_fine);
    return is_fine;
}

static bool send_file(struct upload *upload, const struct store *store,
                      const struct lock_file *file, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    struct descriptor blob = {.digest = file->digest};

    if (!store_open_file(store, &file->digest, &fd, err))
        return false;
    if (!store_size(store, &file->digest, &blob.size) || blob.size != file->size)
        return error_set(err, ERROR_INVALID, "the lock misstates its size");
    return upload_file(upload, &blob, fd, err);
}

static bool send_files(struct upload *upload, const struct lock *lock,
                       const struct lock_files *files, struct error *err)
{
    uint64_t total = 0, before = upload->bytes;
    bool is_fine = true;
    struct store store;

    if (!store_open(upload->registry->arena, &store, err) ||
        !lock_fetch_files(&store, lock, files, err))
        return false;
    LIST_EACH (file, files)
        total += file->size;

    struct progress progress = progress_start(
        arena_printf(upload->registry->arena, "uploading the sources (%s)", units_size(total).s));
    for (size_t i = 0; i < files->count && is_fine; i++) {
        is_fine = send_file(upload, &store, &files->items[i], err) ||
                  error_wrap(err, "uploading %s", text_printable(files->items[i].name).s);
        progress_update(&progress, upload->bytes - before, total);
    }
    progress_finish(&progress, is_fine);
    return is_fine;
}

/* Where tags can't be changed, setting one again is an error. */
static bool send_part(struct upload *upload, const struct lock_files *files, const char *tag,
                      struct error *err)
{
    struct arena *arena = upload->registry->arena;
    struct manifest part = {.text = push_sources_part(arena, files)};
    struct upload_receipt receipt;
    bool has_tag = false;

    return registry_has(upload->registry, arena_printf(arena, "manifests/%s", tag), &has_tag,
                        err) &&
           (has_tag || (json_parse(arena, part.text, &part.json, err) &&
                        upload_artifact(upload, &part, &receipt, err) &&
                        upload_manifest(upload, tag, MEDIA_MANIFEST, receipt.text, err)));
}

bool push_sources(struct upload *upload, const struct image *image, uint64_t *count_out,
                  struct error *err)
{
    struct arena *arena = upload->registry->arena;
    AUTO_SOURCE struct image_source source = SOURCE_INIT;
    struct lock_files absent = {0};

    if (!source_read(arena, &image->layout, &source, err))
        return false;

    struct lock_files files = lock_all_files(arena, &source.lock);
    *count_out = files.count;
    if (!find_absent(upload, &files, &absent, err) ||
        !send_files(upload, &source.lock, &absent, err))
        return false;
    for (size_t first = 0; first < files.count; first += PART_FILES_MAX) {
        struct lock_files some = {.items = files.items + first,
                                  .count = SMALLER(PART_FILES_MAX, files.count - first)};
        const char *tag = arena_printf(arena, "sha256-%s.sources-%zu", digest_hex(&image->digest).s,
                                       first / PART_FILES_MAX + 1);
        if (!send_part(upload, &some, tag, err))
            return false;
    }
    return true;
}
