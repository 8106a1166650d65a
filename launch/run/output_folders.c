/* The folders that outputs go to, and the places in them that the worker must leave alone. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/run/run.h"

struct output_folders output_folders_none(void)
{
    struct output_folders folders;

    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        folders.items[i] = (struct bound_folder){.fd = -1};
    return folders;
}

void output_folders_close(struct output_folders *folders)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        fd_close(&folders->items[i].fd);
}

static bool check_folder(struct arena *arena, const struct reserved_places *places,
                         const char *given, const char *path, struct error *err)
{
    const char *what = reserved_by_path(places, path);

    what = what ? what : reserved_by_name(reserved_fold(arena, path));
    what = what || !reserved_is_in_repository(path) ? what : RESERVED_REPOSITORY;
    return !what ||
           error_set(err, ERROR_USAGE, "%s is among %s, where no guest may write",
                     text_printable(given).s, what) ||
           error_help(err, "name another place");
}

/* What does not exist can't be mounted on. The worker can't make what its user can't, either. */
static bool make_own(struct arena *arena, const struct reserved_place *place, struct error *err)
{
    if (place->inode || place->kind == RESERVED_STEP || !text_equal(place->what, RESERVED_OWN))
        return true;
    if (place->kind == RESERVED_WHOLE)
        return error_set(err, ERROR_USAGE,
                         "a link among " RESERVED_OWN " leads to %s, which a "
                         "guest could make",
                         text_printable(place->path).s) ||
               error_help(err, "remove that link, or bind another folder");

    /* Every user reads the system's policy. */
    bool is_shared = text_equal(place->path, path_parent(arena, POLICY_SYSTEM_PATH));
    return folder_make(place->path, is_shared ? 0755 : 0700, err) || err->system_errno == EACCES ||
           err->system_errno == EROFS;
}

static bool reserve_within(struct arena *arena, const struct reserved_places *places,
                           struct bound_folder *folder, struct error *err)
{
    bool holds_own = false;

    LIST_EACH (place, places) {
        if (!path_is_within(place->path, folder->path) || text_equal(place->path, folder->path))
            continue;
        if (!make_own(arena, place, err))
            return false;
        holds_own |= text_equal(place->what, RESERVED_OWN);
        *list_push(arena, &folder->reserved) = *place;
    }
    /* Else a link to the folder itself would be one more way to them. */
    if (holds_own)
        *list_push(arena, &folder->reserved) =
            (struct reserved_place){folder->path, RESERVED_OWN, .kind = RESERVED_STEP};
    return true;
}

static struct reserved_places places_around(struct arena *arena, const struct reserved_places *own,
                                            const char *folder)
{
    struct reserved_places places = {0};

    LIST_EACH (place, own)
        *list_push(arena, &places) = *place;
    reserved_add_hooks(arena, &places, folder);
    return places;
}

/* A link that is there is replaced, and not followed. */
bool output_file_check(struct arena *arena, const struct reserved_places *own, const char *given,
                       struct error *err)
{
    const char *folder = reserved_resolve(arena, path_parent(arena, given));
    const char *path = path_join(arena, folder, basename(given));
    struct reserved_places places = places_around(arena, own, path);

    return check_folder(arena, &places, given, path, err) &&
           check_folder(arena, &places, given, folder, err);
}

bool output_folder_open(struct arena *arena, const struct reserved_places *own, const char *given,
                        struct bound_folder *folder, struct error *err)
{
    folder->path = reserved_resolve(arena, given);

    struct reserved_places places = places_around(arena, own, folder->path);
    if (!check_folder(arena, &places, given, folder->path, err) || !folder_make(given, 0777, err))
        return false;
    folder->fd = open(given, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0 || faccessat(folder->fd, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return error_system(err, "can't write in %s", text_printable(given).s);
    return reserve_within(arena, &places, folder, err);
}

bool output_folders_open(struct run *run, struct output_folders *folders, struct error *err)
{
    struct reserved_places own = {0};

    for (size_t i = 0; i < run->permit.bindings.count; i++) {
        const struct binding *binding = &run->permit.bindings.items[i];

        if (binding->grant->kind != GRANT_OUTPUT || !binding->value)
            continue;
        if ((own.count == 0 && !reserved_find_own(run->arena, &own, err)) ||
            !output_folder_open(run->arena, &own, binding->value, &folders->items[i], err))
            return error_wrap(err, "binding %s", binding->grant->name);
    }
    return true;
}

void output_folders_describe(const struct output_folders *folders, struct buffer *out)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++) {
        const struct bound_folder *folder = &folders->items[i];

        if (folder->fd < 0)
            continue;
        buffer_printf(out, "%s%c", folder->path, '\0');
        LIST_EACH (place, &folder->reserved)
            buffer_printf(out, "%c%s%c",
                          place->kind == RESERVED_STEP            ? WORKER_PLACE_STEP
                          : text_equal(place->what, RESERVED_OWN) ? WORKER_PLACE_OWN
                                                                  : WORKER_PLACE_REPOSITORY,
                          place->path, '\0');
        buffer_append(out, "", 1);
    }
}

static bool needs_pin(const struct bound_folder *folder, const struct reserved_place *place)
{
    struct stat status;

    LIST_EACH (other, &folder->reserved)
        if (other->kind != RESERVED_STEP && path_is_within(place->path, other->path) &&
            (place->kind == RESERVED_STEP || !text_equal(place->path, other->path)))
            return false;
    return !text_equal(place->path, folder->path) && lstat(place->path, &status) == 0;
}

void output_folders_mount(struct arena *arena, const struct output_folders *folders,
                          struct jail_plan *plan)
{
    const uint64_t inert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC;

    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++) {
        const struct bound_folder *folder = &folders->items[i];

        if (folder->fd < 0)
            continue;
        const char *top = arena_printf(arena, WORKER_OUTPUT_FOLDER, i);
        *list_push(arena, &plan->mounts) =
            (struct jail_mount){folder->path, top, folder->fd, inert | MOUNT_ATTR_NOSYMFOLLOW};
        LIST_EACH (place, &folder->reserved)
            if (needs_pin(folder, place))
                *list_push(arena, &plan->pins) = (struct jail_pin){
                    arena_printf(arena, "%s/%s", top, place->path + strlen(folder->path)),
                    place->kind != RESERVED_STEP};
    }
}
