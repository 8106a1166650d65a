/* Sending an image and its signatures to a registry, less what is there already. */
#include "builder/ship/push.h"

#include <sys/mman.h>

#include "base/message.h"
#include "builder/ship/referrers.h"
#include "builder/ship/upload.h"
#include "verify/documents.h"

struct push {
    struct registry *registry;
    const struct layout *layout;
    struct push_report *report;
};

static bool is_present(struct push *push, const char *kind, const struct digest *digest,
                       bool *is_there_out, struct error *err)
{
    const char *path = arena_printf(push->registry->arena, "%s/%s", kind, digest_text(digest).s);
    return upload_probe(push->registry, path, is_there_out, err);
}

static bool push_blob(struct push *push, const struct descriptor *blob, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    bool is_there = false;

    if (!is_present(push, "blobs", &blob->digest, &is_there, err))
        return false;
    if (is_there)
        return true;
    if (!layout_open_blob(push->layout, blob, &fd, err) || !layout_check_content(fd, blob, err))
        return false;
    if (blob->size >= MIB)
        message_note("uploading the %s, %s", blob->role, units_size(blob->size).s);

    void *content = mmap(NULL, LARGER(blob->size, 1), PROT_READ, MAP_PRIVATE, fd, 0);
    if (content == MAP_FAILED)
        return error_system(err, "can't read the %s", blob->role);
    bool is_sent =
        upload_blob(push->registry, &blob->digest, (struct bytes){content, blob->size}, err);
    munmap(content, LARGER(blob->size, 1));
    push->report->blobs++;
    push->report->bytes += blob->size;
    return is_sent || error_wrap(err, "uploading the %s", blob->role);
}

static bool push_content(struct push *push, struct error *err)
{
    const struct manifest *manifest = &push->layout->manifest;
    struct descriptor config = descriptor_of(&config_kind, bytes_of_text(EMPTY_CONFIG));
    struct http_response response;
    bool is_there = false;

    if (!is_present(push, "manifests", &manifest->descriptor.digest, &is_there, err))
        return false;
    if (is_there)
        return true;
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (!push_blob(push, &push->layout->blobs[role], err))
            return false;
    return push_blob(push, &config, err) &&
           upload_manifest(push->registry, digest_text(&manifest->descriptor.digest).s,
                           MEDIA_MANIFEST, manifest->text, &response, err);
}

static bool push_signatures(struct push *push, const struct image *image, struct error *err)
{
    struct manifests listed;

    if (!referrers_fetch(push->registry, &image->digest, &listed, err))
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
            if (!push_blob(push, &signature->layers[layer], err))
                return false;
        if (!referrers_add(push->registry, &image->digest, manifest, err))
            return error_wrap(err, "uploading a signature");
        push->report->signatures++;
    }
    return true;
}

bool push_image(struct registry *registry, const struct image *image, struct push_report *report,
                struct error *err)
{
    struct push push = {registry, &image->layout, report};
    const char *version = registry->reference.version;
    struct http_response response;
    struct digest named;
    bool is_by_digest = digest_parse(version, &named);

    *report = (struct push_report){0};
    if (is_by_digest && !digest_equal(&named, &image->digest))
        return error_set(err, ERROR_UNTRUSTED, "the reference names %s, but the image is %s",
                         version, digest_text(&image->digest).s);
    return push_content(&push, err) && push_signatures(&push, image, err) &&
           (is_by_digest || upload_manifest(registry, version, MEDIA_MANIFEST,
                                            image->layout.manifest.text, &response, err));
}
