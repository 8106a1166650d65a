/* Writes image folders, and adds signatures to them. */
#include "verify/image_writer.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "verify/documents.h"
#include "verify/plan.h"
#include "verify/staging.h"

static bool describe_blob(const struct blob_input *input, const struct blob_kind *kind,
                          struct descriptor *blob, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    *blob = descriptor_of(kind, input->content);
    if (input->path) {
        blob->digest = input->digest;
        if (!file_open(input->path, &fd, &blob->size, err) ||
            (!input->has_digest && !digest_fd(fd, &blob->digest, err)))
            return error_wrap(err, "the %s", kind->role);
    }
    return blob->size <= kind->size_max ||
           error_set(err, ERROR_INVALID, "the %s is %s, and the limit is %s", kind->role,
                     units_size(blob->size).s, units_size(kind->size_max).s);
}

bool image_describe(struct arena *arena, const struct blob_input inputs[BLOB_COUNT],
                    struct new_image *image_out, struct error *err)
{
    const char *plan_path = inputs[BLOB_PLAN].path;
    struct bytes plan_text = inputs[BLOB_PLAN].content;
    struct plan plan;

    image_out->statement = (struct statement){.claim = CLAIM_BUILT};
    for (size_t role = 0; role < BLOB_COUNT; role++) {
        image_out->inputs[role] = inputs[role];
        if (!describe_blob(&inputs[role], &blob_kinds[role], &image_out->blobs[role], err))
            return false;
    }
    image_out->manifest = document_image_manifest(arena, image_out->blobs);
    image_out->digest = digest_of(image_out->manifest);
    return (!plan_path || file_read(arena, plan_path, PLAN_SIZE_MAX, &plan_text, err)) &&
           plan_parse(arena, plan_text, &plan, err);
}

/* Judges by the index where it can, so that an image with a damaged blob can be built again. */
static bool is_hutch_entry(struct arena *arena, const char *path, const cJSON *entry)
{
    const char *type = json_text(entry, "artifactType");
    const cJSON *manifest = NULL;
    struct digest digest;
    struct error ignored;

    if (!type && json_need_digest(entry, "digest", &digest, &ignored) &&
        json_load(arena, layout_blob_path(arena, path, &digest), LAYOUT_DOCUMENT_MAX, &manifest,
                  &ignored))
        type = json_text(manifest, "artifactType");
    return text_equal(type, ARTIFACT_IMAGE) || text_equal(type, ARTIFACT_SIGNATURE);
}

static bool check_only_an_image(struct arena *arena, const char *path, struct error *err)
{
    const cJSON *index = NULL;
    struct strings names;

    if (!folder_exists(path))
        return error_set(err, ERROR_INVALID, "it is not a folder");
    if (!folder_list(arena, path, &names, err))
        return false;
    if (names.count == 0)
        return true;
    LIST_EACH (name, &names)
        if (!text_equal(*name, "index.json") && !text_equal(*name, "oci-layout") &&
            !text_equal(*name, "blobs") && !text_starts_with(*name, ".hutch-"))
            return error_set(err, ERROR_INVALID, "it holds %s", text_printable(*name).s);
    if (!json_load(arena, path_join(arena, path, "index.json"), LAYOUT_DOCUMENT_MAX, &index, err))
        return false;

    const cJSON *entries = json_get(index, "manifests");
    JSON_EACH (entry, entries)
        if (!is_hutch_entry(arena, path, entry))
            return error_set(err, ERROR_INVALID, "its index lists something of another kind");
    return json_first(entries) || error_set(err, ERROR_INVALID, "its index lists no image");
}

bool image_check_replaceable(const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct stat status;

    if (lstat(path, &status) < 0)
        return errno == ENOENT || error_system(err, "can't write %s", text_printable(path).s);
    if (check_only_an_image(&arena, path, err))
        return true;
    error_wrap(err, "%s is not just a hutch image, so it is not replaced", text_printable(path).s);
    return error_help(err, "name another place with -o, or move it away");
}

static bool put_document(const char *folder, const char *role, struct bytes content,
                         struct error *err)
{
    struct descriptor blob = {.role = role, .digest = digest_of(content), .size = content.size};

    return blob_put(folder, &blob, &(struct blob_input){.content = content}, err);
}

static bool put_file(const char *folder, const char *name, struct bytes content, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return file_write(path_join(&arena, folder, name), content, 0666, DRAFT_REPLACE, err);
}

static bool put_index(const char *folder, const cJSON *old_index, struct bytes manifest,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifests added = {0};

    list_push(&arena, &added)->text = manifest;
    return put_file(folder, "index.json", document_index(&arena, old_index, &added), err);
}

/* The blobs come first and the index last, so that no reader meets half of a signature. */
static bool add_signature(struct arena *arena, const struct layout *layout,
                          const struct secret_key *key, const struct statement *statement,
                          struct error *err)
{
    struct signature_documents documents = document_signature(
        arena, layout->manifest.text, &layout->blobs[BLOB_SOURCE].digest, key, statement);
    struct digest digest = digest_of(documents.manifest);

    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (!put_document(layout->path, "signature", documents.layers[i], err))
            return false;
    LIST_EACH (present, &layout->signatures)
        if (digest_equal(&present->descriptor.digest, &digest))
            return true;
    if (cJSON_GetArraySize(json_get(layout->index, "manifests")) >= LAYOUT_MANIFESTS_MAX)
        return error_set(err, ERROR_INVALID, "it has %d manifests, and room for no more",
                         LAYOUT_MANIFESTS_MAX);
    return put_document(layout->path, "signature", documents.manifest, err) &&
           put_index(layout->path, layout->index, documents.manifest, err);
}

static bool put_layers(const struct new_image *image, const char *folder, struct error *err)
{
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (!blob_put(folder, &image->blobs[role], &image->inputs[role], err))
            return false;
    return true;
}

/* hutch reads an image without this file, and other tools don't. */
static bool put_marker(const char *folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes found;

    return (file_read(&arena, path_join(&arena, folder, "oci-layout"), KIB, &found, err) &&
            text_equal(found.data, OCI_LAYOUT_MARKER)) ||
           put_file(folder, "oci-layout", bytes_of_text(OCI_LAYOUT_MARKER), err);
}

static bool write_new(struct arena *arena, const struct new_image *image, const char *folder,
                      struct layout *layout_out, struct error *err)
{
    return folder_make_passing(path_join(arena, folder, "blobs/sha256"), 0777, err) &&
           put_layers(image, folder, err) &&
           put_document(folder, "config", bytes_of_text(EMPTY_CONFIG), err) &&
           put_document(folder, "manifest", image->manifest, err) &&
           folder_sync(path_join(arena, folder, "blobs"), err) && put_marker(folder, err) &&
           put_index(folder, NULL, image->manifest, err) &&
           layout_open(arena, folder, layout_out, err);
}

/* Fails if the index at PATH lists IMAGE with a signature that KEY (maybe NULL) can't renew. */
static bool check_no_loss(struct arena *arena, const char *path, const struct new_image *image,
                          const struct secret_key *key, const struct error *fault,
                          struct error *err)
{
    struct digest own = image->digest;
    bool has_image = false, has_others = false;
    const cJSON *index = NULL;

    if (key)
        own =
            digest_of(document_signature(arena, image->manifest, &image->blobs[BLOB_SOURCE].digest,
                                         key, &image->statement)
                          .manifest);
    if (!json_load(arena, path_join(arena, path, "index.json"), LAYOUT_DOCUMENT_MAX, &index, err))
        return false;
    JSON_EACH (entry, json_get(index, "manifests")) {
        bool is_image = text_equal(json_text(entry, "digest"), digest_text(&image->digest).s);

        has_image |= is_image;
        has_others |= !is_image && !text_equal(json_text(entry, "digest"), digest_text(&own).s);
    }
    if (!has_image || !has_others)
        return true;
    error_set(err, ERROR_FAILED, "%s is damaged, and replacing it would lose its signatures: %s",
              text_printable(path).s, fault->message);
    return error_help(err, "restore it from a copy, or remove it and have it signed again");
}

/* Whether PATH holds IMAGE with its manifests and signatures whole. Its layers may be damaged. */
static bool find_image(struct arena *arena, const char *path, const struct new_image *image,
                       const struct secret_key *key, struct layout *layout_out, bool *is_there_out,
                       struct error *err)
{
    struct signatures signatures;
    struct error fault;

    *is_there_out = false;
    if (!file_exists(path_join(arena, path, "index.json")))
        return true;
    if (!layout_open(arena, path, layout_out, &fault) ||
        !signatures_read(arena, layout_out, &signatures, &fault))
        return check_no_loss(arena, path, image, key, &fault, err);
    *is_there_out = digest_equal(&layout_out->manifest.descriptor.digest, &image->digest);
    return true;
}

bool image_write(const struct new_image *image, const char *path, const struct secret_key *key,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_STAGING struct staging staging = {0};
    struct layout layout;
    bool is_there = false;

    if (!staging_begin(path, &staging, err) || !image_check_replaceable(path, err) ||
        !find_image(&arena, path, image, key, &layout, &is_there, err))
        return false;
    bool is_written = is_there ? put_layers(image, path, err) && put_marker(path, err)
                               : write_new(&arena, image, staging.folder, &layout, err);

    return (is_written && (!key || add_signature(&arena, &layout, key, &image->statement, err)) &&
            (is_there || staging_commit(&staging, err))) ||
           error_wrap(err, "writing %s", text_printable(path).s);
}

/* Whoever says `built` of an image whose kernel was taken from another says that too. */
static bool make_statement(struct arena *arena, const struct layout *layout, enum claim claim,
                           struct statement *statement_out, struct error *err)
{
    struct signatures signatures = {0};

    *statement_out = (struct statement){.claim = claim};
    if (claim == CLAIM_BUILT && !signatures_read(arena, layout, &signatures, err))
        return false;
    LIST_EACH (signature, &signatures)
        if (!signature->fault && signature->statement.claim == claim &&
            signature->statement.has_donor)
            *statement_out = signature->statement;
    return true;
}

bool image_sign(const char *path, const struct digest *image, const struct secret_key *key,
                enum claim claim, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_STAGING struct staging staging = {0};
    struct statement statement;
    struct layout layout;

    if (!staging_begin(path, &staging, err) || !layout_open(&arena, path, &layout, err))
        return false;
    if (!digest_equal(&layout.manifest.descriptor.digest, image))
        return error_set(err, ERROR_FAILED, "%s was replaced by another image meanwhile",
                         text_printable(path).s);
    return (make_statement(&arena, &layout, claim, &statement, err) &&
            add_signature(&arena, &layout, key, &statement, err)) ||
           error_wrap(err, "signing %s", text_printable(path).s);
}
