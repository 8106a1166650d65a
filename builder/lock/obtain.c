/* The lock's file: when it is read, trusted, and written. */
#include "base/message.h"
#include "base/text.h"
#include "builder/debian/release.h"
#include "builder/lock/resolve.h"
#include "builder/tree/tree.h"
#include "spec/pins/pins.h"
#include "spec/project/project.h"
#include "spec/spec.h"
#include <sys/stat.h>

#define LOCK_FILE_MODE 0666 /* less the umask, like any file in a checkout */

static bool check_current(struct arena *arena, const struct lock *lock, const struct spec *spec,
                          struct error *err)
{
    struct kit kit;

    if (!lock_check_fit(lock, spec, err) || !kit_shipped(arena, &lock->kit, &kit, err) ||
        !lock_check_toolchains(lock, &kit, spec, err))
        return false;
    LIST_EACH (input, &lock->inputs)
        if (!pins_check_file(input, spec->folder, err))
            return false;
    return true;
}

static bool load_frozen(struct arena *arena, const char *path, const struct spec *spec,
                        struct lock *lock_out, struct error *err)
{
    if (!lock_load(arena, path, lock_out, err))
        return err->kind == ERROR_MISSING &&
               error_help(err, "run `hutch lock`, and keep the lock beside the spec");
    if (check_current(arena, lock_out, spec, err))
        return true;
    if (!err->help[0])
        error_record_help(err, "run `hutch lock`, and review the change");
    return error_wrap(err, "%s is out of date", text_printable(path).s);
}

/* A release that is signed and unexpired can still be older than one that was seen before. */
static bool check_no_rollback(const struct lock *old, const struct lock *lock, struct error *err)
{
    LIST_EACH (suite, &lock->suites) {
        const struct lock_suite *was = lock_find_suite(old, suite->name);
        if (was && was->date > suite->date) {
            error_set(err, ERROR_UNTRUSTED, "the mirror's %s (%s) is older than the lock's (%s)",
                      suite->name, release_day(suite->date).s, release_day(was->date).s);
            return error_help(err, "use a mirror that is up to date, or remove the lock");
        }
    }
    return true;
}

/*
 * Where the lock at PATH is written. Specs may share one by a link, but a project's author must not
 * get to overwrite other files that way: it must lead to a lock, within the project.
 */
static bool find_destination(struct arena *arena, const struct spec *spec, const char *path,
                             bool was_read, const char **destination_out, struct error *err)
{
    struct project_path target;
    struct project project;
    struct stat status;

    *destination_out = path;
    if (lstat(path, &status) < 0 || !S_ISLNK(status.st_mode))
        return true;
    if (!was_read)
        return error_set(err, ERROR_INVALID, "%s is a link that leads to no readable lock",
                         text_printable(path).s) ||
               error_help(err, "restore the lock that it should lead to, or remove the link");
    if (!project_open(arena, spec, &project, err) ||
        !project_locate(&project, tree_last_name(path), &target, err))
        return false;
    *destination_out = target.real;
    return !target.is_escaped ||
           error_set(err, ERROR_INVALID,
                     "%s needs a change, and is a link to %s, outside the project",
                     text_printable(path).s, text_printable(target.real).s) ||
           error_help(err, "put a copy of the lock in the link's place");
}

static bool write_if_changed(const struct spec *spec, const char *path, const struct lock *old,
                             const struct lock *lock, struct error *err)
{
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer after = {0};
    AUTO_ARENA struct arena arena = {0};
    const char *destination = NULL;

    if (old)
        lock_write(old, &before);
    lock_write(lock, &after);
    if (text_equal(buffer_text(&before), buffer_text(&after)))
        return true;
    if (!find_destination(&arena, spec, path, old, &destination, err) ||
        !file_write(destination, buffer_bytes(&after), LOCK_FILE_MODE, DRAFT_REPLACE, err))
        return false;

    size_t in_root = lock_find_set(lock, LOCK_SET_ROOT)->members.count;
    message_note("%s %s: %zu package%s in the image, and %zu more to build it",
                 old ? "updated" : "wrote", text_printable(path).s, in_root,
                 in_root == 1 ? "" : "s", lock->packages.count - in_root);
    return true;
}

bool lock_obtain(struct arena *arena, const struct store *store, const struct spec *spec,
                 const struct step_settings *steps, enum lock_mode mode, struct lock *lock_out,
                 struct lock_changes *changes, struct error *err)
{
    const char *path = spec_lock_path(arena, spec->path);
    struct lock loaded;

    if (mode == LOCK_FROZEN)
        return load_frozen(arena, path, spec, lock_out, err);

    const struct lock *old = lock_load(arena, path, &loaded, err) ? &loaded : NULL;
    if (!old && err->kind != ERROR_MISSING) {
        if (mode != LOCK_UPDATE || err->kind != ERROR_INVALID)
            return false;
        message_warning("replacing a lock that can't be read: %s", err->message);
    }
    if (!lock_resolve(arena, store, spec, steps, mode == LOCK_KEEP ? old : NULL, lock_out, err) ||
        (old && !check_no_rollback(old, lock_out, err)))
        return false;
    if (old && changes)
        *changes = lock_compare(arena, old, lock_out);
    return write_if_changed(spec, path, old, lock_out, err);
}
