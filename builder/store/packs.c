/* A folder of packs, each with a checksum. */
#include "builder/store/packs.h"

#include "base/folder.h"
#include "builder/store/checksum.h"

bool pack_obtain(struct arena *arena, const char *folder, const struct digest *key,
                 pack_filler *fill, void *context, struct tree **tree_out, struct error *err)
{
    const char *path = path_join(arena, folder, digest_hex(key).s);

    return pack_prepare(folder, key, fill, context, err) && pack_load(arena, path, tree_out, err);
}

bool pack_prepare(const char *folder, const struct digest *key, pack_filler *fill, void *context,
                  struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_join(&arena, folder, digest_hex(key).s);

    return checksum_holds(path, NULL) ||
           (pack_make(path, fill, context, err) && checksum_record(path, path, NULL, err));
}
