/* Fetching an image and its signatures from a registry. */
#include "builder/ship/pull.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/ship/referrers.h"
#include "builder/ship/wrapper.h"
#include "verify/documents.h"
#include "verify/image_writer.h"
#include "verify/staging.h"

struct pull {
    struct registry *registry;
    struct manifests manifests; /* the image's, then the signatures' */
    struct lock_files blobs;    /* that they name */
};

/* Adds a manifest and wants its layers, which must be of these KINDS and within their limits. */
static bool take_manifest(struct pull *pull, const struct manifest *manifest,
                          const struct blob_kind *kinds, size_t count, struct error *err)
{
    struct arena *arena = pull->registry->arena;
    const cJSON *layers = json_get(manifest->json, "layers");
    struct descriptor found[LARGER((size_t)BLOB_COUNT, (size_t)LAYER_COUNT)];

    LIST_EACH (taken, &pull->manifests)
        if (digest_equal(&taken->descriptor.digest, &manifest->descriptor.digest))
            return true;
    for (size_t i = 0; i < count; i++)
        if (!descriptor_parse(cJSON_GetArrayItem(layers, (int)i), &kinds[i], &found[i], err))
            return false;
    for (size_t i = 0; i < count; i++)
        *list_push(arena, &pull->blobs) = (struct lock_file){
            arena_printf(arena, "the %s", found[i].role), found[i].digest, found[i].size};
    *list_push(arena, &pull->manifests) = *manifest;
    return true;
}

static void take_signatures(struct pull *pull, const struct manifests *signatures)
{
    struct error err;

    LIST_EACH (signature, signatures)
        if (!take_manifest(pull, signature, signature_layer_kinds, LAYER_COUNT, &err))
            message_warning("a malformed signature is left out: %s", err.message);
}

/* A registry knows a wrapped image by its wrapper's digest, so a tag leads from the one to the
 * other. */
static bool fetch_image_manifest(struct registry *registry, struct manifest *manifest_out,
                                 bool *was_wrapped_out, struct error *err)
{
    const char *version = registry->reference.version;
    struct digest wanted;
    bool is_by_digest = digest_parse(version, &wanted);
    struct error later;

    if (!wrapper_fetch(registry, version, manifest_out, was_wrapped_out, err)) {
        if (!is_by_digest || err->kind != ERROR_MISSING)
            return false;
        if (!wrapper_fetch(registry, wrapper_tag(registry->arena, &wanted), manifest_out,
                           was_wrapped_out, &later)) {
            if (later.kind != ERROR_MISSING)
                *err = later;
            return false;
        }
    }
    if (!is_by_digest || digest_equal(&wanted, &manifest_out->descriptor.digest))
        return true;
    return error_set(err, ERROR_INVALID, "it leads to a wrapper of another digest, %s",
                     digest_text(&manifest_out->descriptor.digest).s);
}

static bool fetch_manifests(struct pull *pull, struct error *err)
{
    struct registry *registry = pull->registry;
    struct referrers_subject subject = {0};
    struct manifest manifest;
    struct manifests signatures;

    if (!fetch_image_manifest(registry, &manifest, &subject.is_wrapped, err))
        return false;
    if (!text_equal(json_text(manifest.json, "artifactType"), ARTIFACT_IMAGE)) {
        error_set(err, ERROR_INVALID, "it is not a hutch image");
        return error_help(err, "to start from a container image, name it as `base` in a spec");
    }
    subject.image = manifest.descriptor.digest;
    if (!take_manifest(pull, &manifest, blob_kinds, BLOB_COUNT, err) ||
        !referrers_fetch(registry, &subject, &signatures, err))
        return false;
    take_signatures(pull, &signatures);
    return true;
}

/* Whatever can't be taken from the image at PATH is simply fetched. */
static void take_from_old_image(struct pull *pull, const char *path, const struct store *store)
{
    struct arena *arena = pull->registry->arena;
    struct error ignored;
    struct image old;

    if (!image_open(arena, path, &old, &ignored))
        return;
    if (digest_equal(&old.digest, &pull->manifests.items[0].descriptor.digest))
        take_signatures(pull, &old.layout.signatures);
    LIST_EACH (blob, &pull->blobs) {
        struct descriptor want = {.role = blob->name, .digest = blob->digest, .size = blob->size};
        const char *file = layout_blob_path(arena, path, &blob->digest);
        struct digest digest;
        uint64_t size = 0;

        /* Whoever put the old image there may not have synced it. */
        if (layout_check_blob(&old.layout, &want, &ignored) && file_sync(file, &ignored) &&
            linkat(AT_FDCWD, file, AT_FDCWD, store_path(arena, store, &blob->digest),
                   AT_SYMLINK_FOLLOW) < 0 &&
            !store_put_file(store, file, &digest, &size, &ignored))
            return;
    }
}

/* A layout's blobs/ has the shape of a store, so downloads go straight to their places. */
static bool fill(struct pull *pull, const struct staging *staging, struct error *err)
{
    struct arena *arena = pull->registry->arena;
    const char *blobs = path_join(arena, staging->folder, "blobs");
    struct digest digest;
    struct store store;

    if (!folder_make(path_join(arena, blobs, "sha256"), 0777, err) ||
        !store_open_at(arena, blobs, &store, err))
        return false;
    take_from_old_image(pull, staging->target, &store);
    if (!registry_fetch_blobs(pull->registry, &store, &pull->blobs, err) ||
        !store_put(&store, bytes_of_text(EMPTY_CONFIG), &digest, err))
        return false;
    LIST_EACH (manifest, &pull->manifests)
        if (!store_put(&store, manifest->text, &digest, err))
            return false;
    return folder_remove_synced(store.partial, err) && folder_sync(store.folder, err) &&
           file_write(path_join(arena, staging->folder, "oci-layout"),
                      bytes_of_text(OCI_LAYOUT_MARKER), 0666, DRAFT_KEEP, err) &&
           file_write(path_join(arena, staging->folder, "index.json"),
                      document_index(arena, NULL, &pull->manifests), 0666, DRAFT_KEEP, err);
}

bool pull_image(struct registry *registry, const char *path, struct image *image_out,
                struct error *err)
{
    AUTO_STAGING struct staging staging = {0};
    struct pull pull = {.registry = registry};

    return image_check_replaceable(path, err) && fetch_manifests(&pull, err) &&
           staging_begin(path, &staging, err) && fill(&pull, &staging, err) &&
           image_open(registry->arena, staging.folder, image_out, err) &&
           image_check_blobs(image_out, err) && image_check_replaceable(path, err) &&
           staging_commit(&staging, err) && image_open(registry->arena, path, image_out, err);
}
