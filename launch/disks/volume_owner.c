/* Whose images a volume serves. */
#include "launch/disks/volume_owner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "launch/disks/volume.h"

#define OWNER_SIZE_MAX (64 * KIB)

struct volume_user volume_user_of(struct arena *arena, const struct image *image,
                                  const struct policy *policy)
{
    struct strings trusted = {0}, all = {0};

    LIST_EACH (signature, &image->signatures) {
        enum standing standing = trust_standing(policy, signature);

        if (standing > STANDING_UNKNOWN || signature->statement.claim != CLAIM_BUILT)
            continue;
        *list_push(arena, &all) = arena_text(arena, key_text(&signature->key).s);
        if (standing != STANDING_UNKNOWN)
            *list_push(arena, &trusted) = all.items[all.count - 1];
    }
    /* Anyone can attach a signature, so a key that the policy lacks owns only if it is alone. */
    struct volume_user user = {{image->plan.name, trusted, false}, all};
    const char *digest = arena_text(arena, digest_text(&image->digest).s);

    if (trusted.count == 0)
        *list_push(arena, &user.as_owner.builders) = all.count == 1 ? all.items[0] : digest;
    *list_push(arena, &user.known_as) = digest;
    return user;
}

bool volume_owner_admit(const struct volume_owner *owner, const struct volume_user *user,
                        const char *volume, struct error *err)
{
    bool has_name = text_equal(owner->name, user->as_owner.name);

    if (owner->is_shared || !owner->name)
        return true;
    LIST_EACH (builder, &owner->builders)
        if (has_name && strings_contain(&user->known_as, *builder))
            return true;
    error_set(err, ERROR_UNTRUSTED, "the volume %s belongs to the images named %s%s%s", volume,
              text_printable(owner->name).s,
              has_name ? " of another builder than this one's" : ", and this one is named ",
              has_name ? "" : user->as_owner.name);
    return error_help(err, "bind another name, or let every image use it: hutch volume share %s",
                      volume);
}

static const char *path_beside(struct arena *arena, const char *disk)
{
    return arena_printf(arena, "%.*s" VOLUME_OWNER_SUFFIX,
                        (int)(strlen(disk) - strlen(VOLUME_SUFFIX)), disk);
}

bool volume_owner_read(struct arena *arena, const char *disk, struct volume_owner *owner_out,
                       struct error *err)
{
    const char *path = path_beside(arena, disk);
    const cJSON *root = NULL;

    *owner_out = (struct volume_owner){0};
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return true;
    if (json_load(arena, path, OWNER_SIZE_MAX, &root, err) &&
        ((json_need_version(root, "format", VOLUME_OWNER_FORMAT, err) &&
          json_need_bool(root, "shared", &owner_out->is_shared, err) &&
          json_need_strings(arena, root, "builders", &owner_out->builders, err) &&
          ((owner_out->is_shared && !json_text(root, "name")) ||
           json_need_text(root, "name", &owner_out->name, err))) ||
         error_wrap(err, "%s", text_printable(path).s)))
        return true;
    return error_help(err, "without that file, the next image that binds the volume owns it");
}

bool volume_owner_write(const char *disk, const struct volume_owner *owner, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 1};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", VOLUME_OWNER_FORMAT);
    json_put_text(&json, "name", owner->name);
    json_put_strings(&json, "builders", &owner->builders);
    json_put_bool(&json, "shared", owner->is_shared);
    json_end_object(&json);
    return file_write(path_beside(&arena, disk), buffer_bytes(&text), 0600, DRAFT_REPLACE, err);
}

bool volume_owner_remove(const char *disk, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_beside(&arena, disk);

    if (unlink(path) < 0)
        return errno == ENOENT || error_system(err, "can't remove %s", text_printable(path).s);
    return path_sync_name(path, err);
}
