/* Finds the launcher's own cgroup, and gets the right to make children there. */
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/cgroup.h"
#include "launch/confine/cgroup_scope.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static const char *const version_1_names[CONTROLLER_COUNT] = {"cpu", "cpuacct", "memory"};

/* Each line is "NUMBER:CONTROLLERS:PATH". Version 2 lists none, and has those that 1 hasn't. */
struct cgroup cgroup_locate(struct arena *arena, const char *membership)
{
    struct strings lines = strings_split(arena, membership, "\n");
    struct cgroup found[2] = {{0}};

    LIST_EACH (line, &lines) {
        const char *list = strchr(*line, ':');
        const char *path = list ? strchr(++list, ':') : NULL;
        /* A path that climbs lies outside this cgroup namespace. */
        if (!path || path[1] != '/' || strstr(path, "/.."))
            continue;

        const char *names = arena_copy(arena, list, (size_t)(path - list));
        struct strings controllers = strings_split(arena, names, ",");
        unsigned version = *names ? 1 : 2;
        for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
            if (version == 1 && !strings_contain(&controllers, version_1_names[i]))
                continue;
            found[version - 1].version = version;
            found[version - 1].folders[i] = arena_printf(
                arena, CGROUP_ROOT "%s%s%s", *names ? "/" : "", names, path[2] ? path + 1 : "");
        }
    }
    return found[0].version ? found[0] : found[1];
}

static struct cgroup own_cgroup(struct arena *arena)
{
    return cgroup_locate(arena, setting_read(arena, "/proc/self/cgroup"));
}

/* Version 2 passes controllers down only from the root, or from a cgroup with no process in it. */
static bool open_for_children(struct arena *arena, const char *folder)
{
    const char *control = path_join(arena, folder, "cgroup.subtree_control");
    const char *leaf = path_join(arena, folder, "launcher");
    struct error ignored;

    if (strstr(setting_read(arena, control), "memory"))
        return access(control, W_OK) == 0;
    if (!text_equal(setting_read(arena, path_join(arena, folder, "cgroup.procs")),
                    arena_printf(arena, "%d", getpid())) ||
        mkdir(leaf, 0755) < 0 ||
        !setting_write(path_join(arena, leaf, "cgroup.procs"), "0", &ignored))
        return false;

    /* One that isn't delegated shows later, as a ceiling that can't be set. */
    bool has_cpu = setting_write(control, "+cpu", &ignored);
    return setting_write(control, "+memory", &ignored) || has_cpu;
}

/* Where systemd runs, it takes controllers back from any cgroup that it has not delegated. */
static bool is_ours(const char *folder)
{
    return !folder_exists("/run/systemd/system") ||
           getxattr(folder, "user.delegate", NULL, 0) > 0 ||
           getxattr(folder, "trusted.delegate", NULL, 0) > 0;
}

struct cgroup cgroup_prepare_parent(struct arena *arena)
{
    struct cgroup own = own_cgroup(arena);
    const char *folder = cgroup_unified_folder(&own);

    if (!folder || (is_ours(folder) && open_for_children(arena, folder)))
        return own;
    if (!cgroup_enter_scope())
        return (struct cgroup){0};
    own = own_cgroup(arena);
    folder = cgroup_unified_folder(&own);
    return folder && open_for_children(arena, folder) ? own : (struct cgroup){0};
}
