/*
 * An `image` or `base` input: a container image's configuration and layers, from where it is kept.
 */
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/manifest.h"
#include "builder/inputs/saved.h"
#include "builder/registry/registry.h"
#include "spec/project/project.h"

#define LAYOUT_PREFIX "oci:"
#define SAVED_PREFIX "docker-archive:"
#define INDEX_DEPTH_MAX 4 /* a layout's index, a tag's index, and room to spare */

struct keeper {
    const struct input_job *job;
    enum { IN_REGISTRY, IN_LAYOUT, IN_SAVED_ARCHIVE } kind;
    struct registry registry;
    const char *path, *tag; /* of the other two; the tag may be NULL */
};

static bool keeper_open(const struct input_job *job, const char *source, struct keeper *keeper,
                        struct error *err)
{
    *keeper = (struct keeper){.job = job};
    if (text_starts_with(source, LAYOUT_PREFIX))
        keeper->kind = IN_LAYOUT;
    else if (text_starts_with(source, SAVED_PREFIX))
        keeper->kind = IN_SAVED_ARCHIVE;
    else
        return download_check_online(job->store, "the image", err) &&
               (!job->folder || project_check_image_name(job->folder, source, err)) &&
               reference_qualify(job->arena, source, &source, err) &&
               registry_open(job->arena, source, &keeper->registry, err);

    char *rest = arena_text(job->arena, strchr(source, ':') + 1);
    const char *path = strsep(&rest, ":");
    keeper->tag = rest;
    return input_local_path(job, path, &keeper->path, err);
}

static const char *blob_path(const struct keeper *keeper, const struct digest *digest)
{
    return arena_printf(keeper->job->arena, "%s/blobs/sha256/%s", keeper->path,
                        digest_hex(digest).s);
}

static bool check_blob(const char *path, const struct digest *wanted, const struct digest *found,
                       struct error *err)
{
    return digest_equal(wanted, found) ||
           error_set(err, ERROR_INVALID, "%s has the wrong content: found %s",
                     text_printable(path).s, digest_text(found).s);
}

/* The document with that digest; or, if DIGEST is NULL, the one that the source names. */
static bool read_document(struct keeper *keeper, const struct digest *digest, struct bytes *text,
                          struct error *err)
{
    struct arena *arena = keeper->job->arena;

    if (keeper->kind == IN_REGISTRY)
        return registry_get_manifest(
            &keeper->registry, digest ? digest_text(digest).s : keeper->registry.reference.version,
            text, err);

    const char *path =
        digest ? blob_path(keeper, digest) : path_join(arena, keeper->path, "index.json");
    if (!file_read(arena, path, MANIFEST_SIZE_MAX, text, err))
        return false;

    struct digest found = digest_of(*text);
    return !digest || check_blob(path, digest, &found, err);
}

static bool find_manifest(struct keeper *keeper, struct lock_input *input, struct error *err)
{
    struct arena *arena = keeper->job->arena;
    struct digest digest;

    for (unsigned depth = 0; depth < INDEX_DEPTH_MAX; depth++) {
        const cJSON *document = NULL;
        struct bytes text;
        if (!read_document(keeper, depth ? &digest : NULL, &text, err))
            return false;
        if (!json_parse(arena, text, &document, err))
            return error_wrap(err, "its manifest");
        if (!manifest_is_index(document)) {
            digest = digest_of(text);
            input->revision = arena_text(arena, digest_text(&digest).s);
            return manifest_list_blobs(arena, document, &input->files, err);
        }
        if (!manifest_choose(document, depth ? NULL : keeper->tag, &digest, err))
            return false;
    }
    return error_set(err, ERROR_INVALID, "its indexes nest more than %d deep", INDEX_DEPTH_MAX);
}

static bool store_blobs(struct keeper *keeper, const struct lock_files *blobs, struct error *err)
{
    const struct store *store = keeper->job->store;
    struct lock_files imported;

    if (keeper->kind == IN_REGISTRY)
        return registry_fetch_blobs(&keeper->registry, store, blobs, err);
    if (keeper->kind == IN_SAVED_ARCHIVE)
        return saved_import(keeper->job, keeper->path, keeper->tag, &imported, err);
    LIST_EACH (blob, blobs) {
        const char *path = blob_path(keeper, &blob->digest);
        struct digest found;
        uint64_t size = 0;
        if (!store_has(store, &blob->digest) && (!store_put_file(store, path, &found, &size, err) ||
                                                 !check_blob(path, &blob->digest, &found, err)))
            return false;
    }
    return true;
}

static bool check_sizes(const struct store *store, const struct lock_files *blobs,
                        struct error *err)
{
    uint64_t size = 0;

    LIST_EACH (blob, blobs)
        if (!store_size(store, &blob->digest, &size) || size != blob->size)
            return error_set(err, ERROR_INVALID, "its manifest misstates the size of its %s",
                             blob->name);
    return true;
}

static bool pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    struct image_defaults defaults;
    struct keeper keeper;
    struct bytes configuration;

    if (!keeper_open(job, input->source, &keeper, err))
        return false;
    if (keeper.kind == IN_SAVED_ARCHIVE) {
        if (!saved_import(job, keeper.path, keeper.tag, &input->files, err))
            return false;
        input->revision = arena_text(job->arena, digest_text(&input->files.items[0].digest).s);
    } else if (!find_manifest(&keeper, input, err) || !store_blobs(&keeper, &input->files, err)) {
        return false;
    }
    return check_sizes(job->store, &input->files, err) &&
           store_read(job->arena, job->store, &input->files.items[0].digest, MANIFEST_SIZE_MAX,
                      &configuration, err) &&
           manifest_read_configuration(job->arena, configuration, &defaults, err);
}

/* Blobs are asked for by digest, so a tag that has moved changes nothing while they are kept. */
static bool fetch(const struct input_job *job, const struct lock_input *input, struct error *err)
{
    struct keeper keeper;

    return keeper_open(job, input->source, &keeper, err) &&
           store_blobs(&keeper, &input->files, err);
}

const struct input_kind input_image = {.pin = pin, .fetch = fetch};
