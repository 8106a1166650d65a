/* No index.json makes the sample's blobs another image, or one that a signature would spoil. */
#include <unistd.h>

#include "base/text.h"
#include "tests/support/scratch.h"
#include "verify/documents.h"
#include "verify/image.h"
#include "verify/image_writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SCRATCH struct scratch folder = scratch_folder();
    struct manifests none = {0};
    struct layout again;
    struct image image;
    struct error err;

    fuzz_require(symlink(scratch_sample(&arena, "image-1/blobs"),
                         path_join(&arena, folder.path, "blobs")) == 0);
    scratch_put(&arena, &folder, "index.json", (struct bytes){(const char *)data, size});
    fuzz_require(image_check_replaceable(folder.path, &err) || err.kind == ERROR_INVALID);
    if (!image_open(&arena, folder.path, &image, &err))
        return 0;
    fuzz_require(text_equal(image.plan.name, "sample") && image_check_blobs(&image, &err));

    /* Signing writes the index anew, with whatever other tools put there. */
    scratch_put(&arena, &folder, "index.json", document_index(&arena, image.layout.index, &none));
    fuzz_require(layout_open(&arena, folder.path, &again, &err) &&
                 digest_equal(&again.manifest.descriptor.digest, &image.digest) &&
                 again.signatures.count == image.layout.signatures.count);
    return 0;
}
