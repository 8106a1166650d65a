/* Sending an image, its signatures and its sources to a registry, less what is there already. */
#include "builder/ship/push.h"

#include "base/message.h"
#include "builder/ship/push_sources.h"
#include "builder/ship/referrers.h"
#include "builder/ship/wrapper.h"
#include "verify/documents.h"

static bool push_blob(struct upload *upload, const struct layout *layout,
                      const struct descriptor *blob, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    bool is_there = false;

    if (!upload_has_blob(upload, &blob->digest, &is_there, err))
        return false;
    if (is_there)
        return true;
    if (!layout_open_blob(layout, blob, &fd, err) || !layout_check_content(fd, blob, err))
        return false;
    if (blob->size >= MIB)
        message_note("uploading the %s, %s", blob->role, units_size(blob->size).s);
    return upload_file(upload, blob, fd, err) || error_wrap(err, "uploading the %s", blob->role);
}

static bool has_manifest(struct upload *upload, const char *version, bool *is_there_out,
                         struct error *err)
{
    const char *path = arena_printf(upload->registry->arena, "manifests/%s", version);

    return registry_has(upload->registry, path, is_there_out, err);
}

/*
 * *TAKEN_OUT is what a tag must lead to. An image that was once wrapped stays so, because its
 * signatures are found in another way. Its tag is asked for first: some registries answer for a
 * manifest with the blob of that digest.
 */
static bool push_content(struct upload *upload, const struct image *image, struct bytes *taken_out,
                         struct error *err)
{
    const struct layout *layout = &image->layout;
    const char *tag = wrapper_tag(upload->registry->arena, &image->digest);
    struct upload_receipt receipt;
    bool is_there = false;

    *taken_out = layout->manifest.text;
    if (!has_manifest(upload, tag, &upload->wraps, err) ||
        (!upload->wraps && !has_manifest(upload, digest_text(&image->digest).s, &is_there, err)))
        return false;
    if (is_there)
        return true;

    bool has_tag = upload->wraps;
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (!push_blob(upload, layout, &layout->blobs[role], err))
            return false;
    if (!upload_small_blob(upload, bytes_of_text(EMPTY_CONFIG), err) ||
        !upload_artifact(upload, &layout->manifest, &receipt, err))
        return false;
    *taken_out = receipt.text;
    return !upload->wraps || has_tag ||
           upload_manifest(upload, tag, MEDIA_MANIFEST, receipt.text, err);
}

static bool push_signatures(struct upload *upload, const struct image *image, uint64_t *count,
                            struct error *err)
{
    struct referrers_subject subject = {image->digest, .is_wrapped = upload->wraps};
    struct manifests listed;

    if (!referrers_fetch(upload->registry, &subject, &listed, err))
        return false;
    for (size_t i = 0; i < image->signatures.count; i++) {
        const struct manifest *manifest = &image->layout.signatures.items[i];
        const struct signature *signature = &image->signatures.items[i];
        bool is_listed = false;

        LIST_EACH (other, &listed)
            is_listed |= digest_equal(&other->descriptor.digest, &manifest->descriptor.digest);
        if (signature->fault)
            message_warning("a void signature is left out: %s", signature->fault);
        if (is_listed || signature->fault)
            continue;
        for (size_t layer = 0; layer < LAYER_COUNT; layer++)
            if (!push_blob(upload, &image->layout, &signature->layers[layer], err))
                return false;
        if (!referrers_add(upload, &subject, manifest, err))
            return error_wrap(err, "uploading a signature");
        ++*count;
    }
    return true;
}

bool push_image(struct registry *registry, const struct image *image, bool with_sources,
                struct push_report *report, struct error *err)
{
    struct upload upload = {.registry = registry};
    const char *version = registry->reference.version;
    struct bytes taken;
    struct digest named;
    bool is_by_digest = digest_parse(version, &named);

    *report = (struct push_report){0};
    if (is_by_digest && !digest_equal(&named, &image->digest))
        return error_set(err, ERROR_UNTRUSTED, "the reference names %s, but the image is %s",
                         version, digest_text(&image->digest).s);
    registry->is_for_push = true;
    if (!push_content(&upload, image, &taken, err) ||
        !push_signatures(&upload, image, &report->signatures, err))
        return false;
    if (with_sources && !push_sources(&upload, image, &report->sources, err))
        return error_wrap(err, "pushing the sources");
    report->blobs = upload.blobs;
    report->bytes = upload.bytes;
    return is_by_digest || upload_manifest(&upload, version, MEDIA_MANIFEST, taken, err);
}
