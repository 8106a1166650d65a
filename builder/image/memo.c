/* Remembers which blobs a set of inputs gave, so that a build with nothing new does no work. */
#include "builder/image/memo.h"

#include <inttypes.h>

#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/store/checksum.h"
#include "builder/tree/content.h"
#include "spec/fields/canonical.h"

#define MEMO_SIZE_MAX (64 * KIB)

/* Changes whenever the file does; NULL if it is absent. */
static const char *stamp_of(struct arena *arena, const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 ? NULL : arena_printf(arena, "%" PRIx64, content_stamp(&status));
}

bool memo_locate(const struct build *build, const struct tree *local, const char **path_out,
                 struct error *err)
{
    AUTO_BUFFER struct buffer inputs = {0};
    const char *folder = path_join(build->arena, build->cache, "images");
    const char *program = stamp_of(build->arena, "/proc/self/exe");
    struct digest files = tree_digest(local->top);

    if (!program)
        return error_system(err, "can't tell which hutch this is");
    buffer_printf(&inputs, "%s %s\n", program, digest_hex(&files).s);
    spec_canonical(build->spec, &inputs);
    lock_write(build->lock, &inputs);

    struct digest key = digest_of(buffer_bytes(&inputs));
    *path_out = path_join(build->arena, folder, digest_hex(&key).s);
    return folder_make(folder, 0700, err);
}

bool memo_recall(struct arena *arena, const char *path, struct blob_input blobs_out[BLOB_COUNT])
{
    const cJSON *memo = NULL;
    struct error ignored;

    if (!checksum_holds(path, NULL) || !json_load(arena, path, MEMO_SIZE_MAX, &memo, &ignored))
        return false;
    for (size_t role = 0; role < BLOB_COUNT; role++) {
        const cJSON *entry = json_get(memo, blob_kinds[role].role);
        struct blob_input *blob = &blobs_out[role];
        const char *stamp = NULL;

        *blob = (struct blob_input){.has_digest = true, .is_recalled = true};
        if (!json_need_text(entry, "path", &blob->path, &ignored) ||
            !json_need_digest(entry, "digest", &blob->digest, &ignored) ||
            !json_need_text(entry, "stamp", &stamp, &ignored) ||
            !text_equal(stamp, stamp_of(arena, blob->path)))
            return false;
    }
    return true;
}

bool memo_keep(const char *path, const struct new_image *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer memo = {0};
    struct json_writer json = {.out = &memo};

    json_begin_object(&json, NULL);
    for (size_t role = 0; role < BLOB_COUNT; role++) {
        json_begin_object(&json, blob_kinds[role].role);
        json_put_text(&json, "path", image->inputs[role].path);
        json_put_digest(&json, "digest", &image->blobs[role].digest);
        json_put_text(&json, "stamp", stamp_of(&arena, image->inputs[role].path));
        json_end_object(&json);
    }
    json_end_object(&json);
    return file_write(path, buffer_bytes(&memo), 0600, DRAFT_REPLACE, err) &&
           checksum_record(path, path, NULL, err);
}
