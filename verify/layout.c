/* Reads an OCI image layout, and checks blobs against their descriptors. */
#include "verify/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "verify/plan.h"

const struct blob_kind blob_kinds[BLOB_COUNT] = {
    [BLOB_PLAN] = {"plan", "application/vnd.hutch.plan.v1+json", PLAN_SIZE_MAX},
    /* Twenty times the standard kernel. */
    [BLOB_KERNEL] = {"kernel", "application/vnd.hutch.kernel.v1", 256 * MIB},
    /* A launch holds the root in memory. */
    [BLOB_ROOT] = {"root", "application/vnd.hutch.root.v1.erofs", 64 * GIB},
    /* Some two million files. */
    [BLOB_INVENTORY] = {"inventory", "application/vnd.cyclonedx+json", 1 * GIB},
    /* It holds local files that the root does not. */
    [BLOB_SOURCE] = {"source", "application/vnd.hutch.source.v1.tar", 64 * GIB},
};

const struct blob_kind manifest_kind = {"manifest", MEDIA_MANIFEST, LAYOUT_DOCUMENT_MAX};
const struct blob_kind config_kind = {"config", MEDIA_EMPTY, sizeof "{}" - 1};

const char *layout_blob_path(struct arena *arena, const char *folder, const struct digest *digest)
{
    return path_join(arena, folder, arena_printf(arena, "blobs/sha256/%s", digest_hex(digest).s));
}

const char *layout_blob_file(struct arena *arena, const struct layout *layout,
                             const struct digest *digest)
{
    LIST_EACH (held, &layout->held)
        if (digest_equal(&held->digest, digest))
            return arena_printf(arena, "/proc/self/fd/%d", held->fd);
    return layout_blob_path(arena, layout->path, digest);
}

bool layout_open_blob(const struct layout *layout, const struct descriptor *want, int *fd_out,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    if (!file_open(layout_blob_file(&arena, layout, &want->digest), &fd, &size, err)) {
        if (err->kind != ERROR_FAILED)
            err->kind = ERROR_UNTRUSTED;
        return error_wrap(err, "the %s is missing", want->role);
    }
    if (size != want->size)
        return error_set(err, ERROR_UNTRUSTED,
                         "the %s was changed: it should have %" PRIu64 " bytes, and has %" PRIu64,
                         want->role, want->size, size);
    *fd_out = take_fd(&fd);
    return true;
}

bool layout_check_digest(const struct digest *found, const struct descriptor *want,
                         struct error *err)
{
    return digest_equal(found, &want->digest) ||
           error_set(err, ERROR_UNTRUSTED, "the %s was changed: it should be %s, and is %s",
                     want->role, digest_text(&want->digest).s, digest_text(found).s);
}

bool layout_check_content(int fd, const struct descriptor *want, struct error *err)
{
    struct digest found;

    return (digest_fd(fd, &found, err) || error_wrap(err, "the %s", want->role)) &&
           layout_check_digest(&found, want, err);
}

bool layout_check_blob(const struct layout *layout, const struct descriptor *want,
                       struct error *err)
{
    AUTO_CLOSE int fd = -1;

    return layout_open_blob(layout, want, &fd, err) && layout_check_content(fd, want, err);
}

bool layout_read_blob(struct arena *arena, const struct layout *layout,
                      const struct descriptor *want, struct bytes *content_out, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    if (!layout_open_blob(layout, want, &fd, err))
        return false;
    char *data = arena_array(arena, want->size + 1, 1);
    if (!fd_read_at(fd, data, want->size, 0, err))
        return error_wrap(err, "the %s", want->role);
    *content_out = (struct bytes){data, want->size};
    struct digest found = digest_of(*content_out);
    return layout_check_digest(&found, want, err);
}

bool descriptor_parse(const cJSON *json, const struct blob_kind *kind,
                      struct descriptor *descriptor_out, struct error *err)
{
    *descriptor_out = (struct descriptor){.role = kind->role, .media_type = kind->media_type};
    if (!text_equal(json_text(json, "mediaType"), kind->media_type))
        return error_set(err, ERROR_INVALID, "it lists no %s of the type %s", kind->role,
                         kind->media_type);
    if (!json_need_digest(json, "digest", &descriptor_out->digest, err) ||
        !json_need_number(json, "size", &descriptor_out->size, err))
        return error_wrap(err, "the entry of the %s", kind->role);
    return descriptor_out->size <= kind->size_max ||
           error_set(err, ERROR_INVALID, "the %s is %s, and the limit is %s", kind->role,
                     units_size(descriptor_out->size).s, units_size(kind->size_max).s);
}

bool layout_parse_layers(const struct layout *layout, const struct manifest *manifest,
                         const struct blob_kind *kinds, size_t count, struct descriptor *layers_out,
                         struct error *err)
{
    const cJSON *layers = NULL;
    struct descriptor config;

    if (!json_need_array(manifest->json, "layers", &layers, err))
        return false;
    if (cJSON_GetArraySize(layers) != (int)count)
        return error_set(err, ERROR_INVALID, "its manifest must have %zu layers", count);
    for (size_t i = 0; i < count; i++)
        if (!descriptor_parse(cJSON_GetArrayItem(layers, (int)i), &kinds[i], &layers_out[i], err))
            return false;
    return descriptor_parse(json_get(manifest->json, "config"), &config_kind, &config, err) &&
           layout_check_blob(layout, &config, err);
}

static bool read_entry(struct arena *arena, const cJSON *entry, struct layout *layout,
                       struct error *err)
{
    struct manifest manifest;

    if (!text_equal(json_text(entry, "mediaType"), MEDIA_MANIFEST))
        return true;
    if (!descriptor_parse(entry, &manifest_kind, &manifest.descriptor, err) ||
        !layout_read_blob(arena, layout, &manifest.descriptor, &manifest.text, err) ||
        !json_parse(arena, manifest.text, &manifest.json, err))
        return false;

    /* The index is not signed, and tools rewrite it: only a manifest can say what it is. */
    const char *type = json_text(manifest.json, "artifactType");
    if (text_equal(type, ARTIFACT_SIGNATURE))
        *list_push(arena, &layout->signatures) = manifest;
    if (!text_equal(type, ARTIFACT_IMAGE))
        return true;
    if (layout->manifest.json &&
        !digest_equal(&layout->manifest.descriptor.digest, &manifest.descriptor.digest))
        return error_set(err, ERROR_INVALID, "it holds more than one image");
    layout->manifest = manifest;
    return true;
}

static bool read_index(struct arena *arena, struct layout *layout, struct error *err)
{
    const cJSON *entries = NULL;

    if (!json_need_array(layout->index, "manifests", &entries, err))
        return error_wrap(err, "index.json");
    if (cJSON_GetArraySize(entries) > LAYOUT_MANIFESTS_MAX)
        return error_set(err, ERROR_INVALID, "it has more than %d manifests", LAYOUT_MANIFESTS_MAX);
    JSON_EACH (entry, entries)
        if (!read_entry(arena, entry, layout, err))
            return false;
    if (!layout->manifest.json)
        return error_set(err, ERROR_INVALID, "it is an OCI layout with no %s", ARTIFACT_IMAGE);
    return layout_parse_layers(layout, &layout->manifest, blob_kinds, BLOB_COUNT, layout->blobs,
                               err);
}

bool layout_open(struct arena *arena, const char *path, struct layout *layout_out,
                 struct error *err)
{
    const char *index_path = path_join(arena, path, "index.json");
    struct layout layout = {.path = path};
    struct stat status;

    if (stat(path, &status) < 0)
        return error_system(err, "can't open the image %s", text_printable(path).s) ||
               error_help(err, LAYOUT_HELP);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "%s is not an image folder", text_printable(path).s) ||
               error_help(err,
                          "unpack an archive first: mkdir FOLDER && tar -xf ARCHIVE -C FOLDER");
    if (stat(index_path, &status) < 0 && errno == ENOENT) {
        error_set(err, ERROR_INVALID, "%s is not an image folder: it has no index.json",
                  text_printable(path).s);
        return error_help(err, LAYOUT_HELP);
    }
    if (!json_load(arena, index_path, LAYOUT_DOCUMENT_MAX, &layout.index, err))
        return false;
    if (!read_index(arena, &layout, err))
        return error_wrap(err, "%s", text_printable(path).s);
    *layout_out = layout;
    return true;
}
