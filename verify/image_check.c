/* What is checked of an image that is to be copied or signed, and not booted. */
#include "verify/image.h"

bool image_check_blobs(const struct image *image, struct error *err)
{
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (!layout_check_blob(&image->layout, &image->layout.blobs[role], err))
            return false;
    return true;
}

bool image_check_not_revoked(const struct image *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct policy policy;

    return policy_load(&arena, &policy, err) &&
           (trust_check_revoked(&policy, &image->digest, err) ||
            error_help(err, "hutch does not sign it while `hutch trust list` shows it as revoked"));
}
