/* Ordinary container images with one layer, written as OCI archives. */
#include "builder/ship/container.h"

#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/ship/archive.h"
#include "verify/container.h"
#include "verify/documents.h"

static const struct blob_kind settings_kind = {.media_type =
                                                   "application/vnd.oci.image.config.v1+json"};

/* Not compressed, so that its digest depends on no compressor. Tools compress it as they push. */
#define MEDIA_LAYER "application/vnd.oci.image.layer.v1.tar"

static void put_labels(struct json_writer *json, const char *key,
                       const struct container_image *container)
{
    json_begin_object(json, key);
    json_put_digest(json, "hutch.digest", &container->image->digest);
    LIST_EACH (label, &container->labels)
        json_put_text(json, label->name, label->value);
    json_end_object(json);
}

static void write_config(struct json_writer *json, const struct container_image *container,
                         const struct descriptor *layer)
{
    json_begin_object(json, NULL);
    json_put_text(json, "architecture", container->image->plan.architecture);
    json_put_text(json, "os", "linux");
    json_begin_object(json, "config");
    json_put_strings(json, "Entrypoint", &container->entry_point);
    put_labels(json, "Labels", container);
    json_end_object(json);
    json_begin_object(json, "rootfs");
    json_put_text(json, "type", "layers");
    json_begin_array(json, "diff_ids");
    json_put_digest(json, NULL, &layer->digest);
    json_end_array(json);
    json_end_object(json);
    json_end_object(json);
}

static void write_manifest(struct json_writer *json, const struct container_image *container,
                           const struct descriptor *config, const struct descriptor *layer)
{
    json_begin_object(json, NULL);
    json_put_number(json, "schemaVersion", 2);
    json_put_text(json, "mediaType", MEDIA_MANIFEST);
    document_begin_descriptor(json, "config", *config);
    json_end_object(json);
    json_begin_array(json, "layers");
    document_begin_descriptor(json, NULL, *layer);
    json_end_object(json);
    json_end_array(json);
    put_labels(json, "annotations", container);
    json_end_object(json);
}

static void write_index(struct json_writer *json, const char *name,
                        const struct descriptor *manifest)
{
    json_begin_object(json, NULL);
    json_put_number(json, "schemaVersion", 2);
    json_begin_array(json, "manifests");
    document_begin_descriptor(json, NULL, *manifest);
    json_begin_object(json, "annotations");
    json_put_text(json, "org.opencontainers.image.ref.name", name);
    json_end_object(json);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
}

static bool write_archive(struct arena *arena, const struct container_image *container,
                          int layer_fd, int fd, struct error *err)
{
    AUTO_BUFFER struct buffer config_text = {0};
    AUTO_BUFFER struct buffer manifest_text = {0};
    AUTO_BUFFER struct buffer index_text = {0};
    struct descriptor layer = {.media_type = MEDIA_LAYER,
                               .size = (uint64_t)lseek(layer_fd, 0, SEEK_END)};
    struct tar_writer tar = {.fd = fd};

    if (!digest_fd(layer_fd, &layer.digest, err))
        return false;
    write_config(&(struct json_writer){.out = &config_text}, container, &layer);
    struct descriptor config = descriptor_of(&settings_kind, buffer_bytes(&config_text));
    write_manifest(&(struct json_writer){.out = &manifest_text}, container, &config, &layer);
    struct descriptor manifest = descriptor_of(&manifest_kind, buffer_bytes(&manifest_text));
    write_index(&(struct json_writer){.out = &index_text},
                arena_printf(arena, "localhost/%s:latest", container->image->plan.name), &manifest);

    return tar_add_bytes(&tar, "oci-layout", bytes_of_text(OCI_LAYOUT_MARKER), err) &&
           tar_add_bytes(&tar, "index.json", buffer_bytes(&index_text), err) &&
           tar_add_bytes(&tar, layout_blob_path(arena, ".", &manifest.digest),
                         buffer_bytes(&manifest_text), err) &&
           tar_add_bytes(&tar, layout_blob_path(arena, ".", &config.digest),
                         buffer_bytes(&config_text), err) &&
           tar_add_fd(&tar, layout_blob_path(arena, ".", &layer.digest), layer_fd, layer.size,
                      err) &&
           tar_finish(&tar, err);
}

bool container_write(struct arena *arena, const struct container_image *container, const char *path,
                     struct error *err)
{
    AUTO_DRAFT struct draft layer = {0};
    AUTO_DRAFT struct draft archive = {0};

    if (!archive_check_replaceable(path, "oci-layout", err) ||
        !draft_open(&layer, path_parent(arena, path), 0600, err) ||
        !draft_open(&archive, path_parent(arena, path), 0666, err))
        return false;

    struct tar_writer tar = {.fd = layer.fd};
    if (!container->fill(container->image, &tar, err) || !tar_finish(&tar, err) ||
        !write_archive(arena, container, layer.fd, archive.fd, err))
        return error_wrap(err, "writing %s", text_printable(path).s);
    return draft_commit(&archive, path, DRAFT_REPLACE, err);
}

static bool add_image(const struct image *image, struct tar_writer *layer, struct error *err)
{
    return archive_add_image(image, &CONTAINER_IMAGE_PATH[1], layer, err);
}

bool container_export(const struct image *image, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct container_image container = {.image = image, .fill = add_image};

    *list_push(&arena, &container.entry_point) = CONTAINER_ENTRY_POINT;
    return container_write(&arena, &container, path, err);
}
