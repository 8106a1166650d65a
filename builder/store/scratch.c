/* Room for what a command needs only while it runs. */
#include "builder/store/scratch.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"

/* Each try past the first means that a sweep took the new folder before it was locked. */
#define TRIES_MAX 16

static const char *scratch_outside(void)
{
    const char *temporary = getenv("TMPDIR");

    return temporary && temporary[0] == '/' ? temporary : "/tmp";
}

const char *scratch_folder(struct arena *arena, const char *name)
{
    const char *folder = NULL;
    struct error ignored;

    if (home_folder(arena, HOME_CACHE, name, &folder, &ignored) && access(folder, W_OK) == 0)
        return folder;
    return scratch_outside();
}

bool scratch_make_work(struct arena *arena, const char *section, const char **folder_out,
                       struct error *err)
{
    *folder_out = arena_printf(arena, "%s/%08x%08x.work", section, randombytes_random(),
                               randombytes_random());
    return folder_make_passing(*folder_out, 0700, err);
}

/* Returns -1 unless PATH is a folder of this user's that nobody holds. */
static int lock_own_folder(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool is_held = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
                   status.st_uid == geteuid() && status.st_nlink > 0;

    return is_held ? take_fd(&fd) : -1;
}

static void sweep_outside(const char *pattern, scratch_release *release)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names;
    struct error err;

    if (!folder_list(&arena, scratch_outside(), &names, &err))
        return;
    LIST_EACH (name, &names) {
        const char *path = path_join(&arena, scratch_outside(), *name);
        AUTO_CLOSE int lock = fnmatch(pattern, *name, 0) == 0 ? lock_own_folder(path) : -1;

        if (lock >= 0 && release)
            release(path);
        if (lock >= 0 && !folder_remove(path, &err))
            message_warning("%s", err.message);
    }
}

bool scratch_make_outside(struct arena *arena, const char *prefix, scratch_release *release,
                          const char **folder_out, int *lock_out, struct error *err)
{
    /* Sixteen digits, so that it takes no folder that a user has named. */
    AUTO_BUFFER struct buffer pattern = {0};

    buffer_append_text(&pattern, prefix);
    for (unsigned i = 0; i < 16; i++)
        buffer_append_text(&pattern, "[0-9a-f]");
    sweep_outside(buffer_text(&pattern), release);
    for (unsigned tries = 0; tries < TRIES_MAX; tries++) {
        *folder_out = arena_printf(arena, "%s/%s%08x%08x", scratch_outside(), prefix,
                                   randombytes_random(), randombytes_random());
        if (mkdir(*folder_out, 0700) < 0)
            break;
        if ((*lock_out = lock_own_folder(*folder_out)) >= 0)
            return true;
    }
    return error_system(err, "can't make a folder in %s", text_printable(scratch_outside()).s);
}
