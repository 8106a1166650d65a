/* Finds hutch's own folders, and follows each path to them step by step. */
#include "launch/disks/reserved.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/volume.h"
#include "verify/policy.h"

/* As many as Linux follows in one path. */
#define LINKS_MAX 40

struct path_trace {
    struct arena *arena;
    struct strings steps;
    unsigned links;
};

static const char *trace(struct path_trace *walk, const char *from, const char *path)
{
    struct strings names = strings_split(walk->arena, path, "/");
    const char *at = path[0] == '/' ? "/" : from;

    LIST_EACH (name, &names) {
        char target[PATH_MAX];

        if (text_equal(*name, "."))
            continue;
        if (text_equal(*name, "..")) {
            at = path_parent(walk->arena, at);
            continue;
        }
        const char *next = path_join(walk->arena, at, *name);
        ssize_t size = walk->links < LINKS_MAX ? readlink(next, target, sizeof target) : -1;

        *list_push(walk->arena, &walk->steps) = next;
        walk->links += size > 0;
        at = size > 0 ? trace(walk, at, arena_copy(walk->arena, target, (size_t)size)) : next;
    }
    return at;
}

const char *reserved_resolve(struct arena *arena, const char *path)
{
    return trace(&(struct path_trace){.arena = arena}, "/",
                 path_join(arena, "/proc/self/cwd", path));
}

static void add_one(struct arena *arena, struct reserved_places *places, const char *path,
                    const char *what, enum reserved_kind kind)
{
    struct stat status = {0};

    LIST_EACH (place, places)
        if (text_equal(place->path, path) && place->kind >= kind)
            return;
    lstat(path, &status);
    *list_push(arena, places) =
        (struct reserved_place){path, what, kind, status.st_dev, status.st_ino};
}

void reserved_add(struct arena *arena, struct reserved_places *places, const char *path,
                  const char *what, enum reserved_kind kind)
{
    struct path_trace walk = {.arena = arena};

    add_one(arena, places, trace(&walk, "/", path), what, kind);
    add_one(arena, places, "/", what, RESERVED_STEP);
    LIST_EACH (step, &walk.steps)
        add_one(arena, places, *step, what, RESERVED_STEP);
}

void reserved_add_entries(struct arena *arena, struct reserved_places *places, const char *folder,
                          const char *what)
{
    struct strings names;

    folder_list_at(arena, AT_FDCWD, folder, &names);
    LIST_EACH (name, &names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;

        /* There may be thousands of volumes, and a plain file with one name is covered already. */
        if (lstat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_nlink > 1))
            reserved_add(arena, places, path, what, RESERVED_WHOLE);
    }
}

static void add_own(struct arena *arena, struct reserved_places *places, const char *folder)
{
    reserved_add(arena, places, folder, RESERVED_OWN, RESERVED_FOLDER);
    reserved_add_entries(arena, places, folder, RESERVED_OWN);
    reserved_add_entries(arena, places, path_join(arena, folder, "keys"), RESERVED_OWN);
    reserved_add_entries(arena, places, path_join(arena, folder, VOLUME_FOLDER), RESERVED_OWN);
}

bool reserved_find_own(struct arena *arena, struct reserved_places *places_out, struct error *err)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *users_homes[] = {getenv("HOME"), user ? arena_text(arena, user->pw_dir) : NULL};
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    const char *folder = NULL;

    *places_out = (struct reserved_places){0};
    for (enum home home = HOME_CONFIG; home <= HOME_STATE; home++) {
        if (!home_path(arena, home, "", &folder, err))
            return false;
        add_own(arena, places_out, folder);
        for (size_t i = 0; i < COUNT_OF(users_homes); i++)
            if (users_homes[i] && users_homes[i][0] == '/' &&
                !text_equal(folder, home_default(arena, home, users_homes[i])))
                add_own(arena, places_out, home_default(arena, home, users_homes[i]));
    }
    add_own(arena, places_out, path_parent(arena, POLICY_SYSTEM_PATH));
    reserved_add(arena, places_out, "/run/hutch-oci", RESERVED_OWN, RESERVED_FOLDER);
    if (runtime)
        reserved_add(arena, places_out, path_join(arena, runtime, "hutch-oci"), RESERVED_OWN,
                     RESERVED_FOLDER);
    return reserved_add_aliases(arena, places_out, err);
}

const char *reserved_by_identity(const struct reserved_places *places, const struct stat *status)
{
    LIST_EACH (place, places)
        if (place->kind != RESERVED_STEP && place->inode && place->inode == status->st_ino &&
            place->device == status->st_dev)
            return place->what;
    return NULL;
}

const char *reserved_by_path(const struct reserved_places *places, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const char *what = NULL;
    struct stat status;

    LIST_EACH (place, places)
        if (place->kind != RESERVED_STEP && path_is_within(path, place->path))
            return place->what;
    for (; !what && !text_equal(path, "/"); path = path_parent(&arena, path))
        what = lstat(path, &status) == 0 ? reserved_by_identity(places, &status) : NULL;
    return what;
}

bool reserved_is_own_by_name(const char *path)
{
    AUTO_ARENA struct arena arena = {0};

    return text_equal(reserved_by_name(reserved_fold(&arena, path)), RESERVED_OWN);
}

bool reserved_check_readable(const struct reserved_places *own, const char *given, const char *path,
                             struct error *err)
{
    if (!reserved_by_path(own, path) && !reserved_is_own_by_name(path))
        return true;
    error_set(err, ERROR_USAGE, "%s is among " RESERVED_OWN ", which no guest may read",
              text_printable(given).s);
    return error_help(err, "if the guest is to have it, name a copy");
}
