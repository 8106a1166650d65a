/* Records the outcome of a rebuild. The record's presence blocks; its content is for people. */
#include "verify/mismatch.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "verify/trust.h"

bool mismatch_record(const struct digest *image, const struct digest *rebuilt, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 1};
    const char *path = NULL;

    if (!trust_mismatch_path(&arena, image, &path, err))
        return false;
    if (digest_equal(image, rebuilt))
        return folder_remove_synced(path, err);

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", MISMATCH_FORMAT);
    json_put_digest(&json, "image", image);
    json_put_digest(&json, "rebuilt", rebuilt);
    json_end_object(&json);
    return folder_make(path_parent(&arena, path), 0700, err) &&
           file_write(path, buffer_bytes(&text), 0600, DRAFT_REPLACE, err);
}
