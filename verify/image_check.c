/* What is checked of an image that is to be copied or signed. */
#include "verify/image.h"

bool image_check_blobs(const struct image *image, struct error *err)
{
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (!layout_check_blob(&image->layout, &image->layout.blobs[role], err))
            return false;
    return true;
}
