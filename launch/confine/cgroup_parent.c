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
#include "launch/confine/remedy.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define SYSTEMD_MARK "/run/systemd/system"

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
    bool has_any = setting_write(control, "+cpu +memory", &ignored) ||
                   setting_write(control, "+memory", &ignored) ||
                   setting_write(control, "+cpu", &ignored);

    /* A state that a guest maps is the launcher's memory. A host may have no swap to limit. */
    (void)!setting_write(path_join(arena, leaf, "memory.swap.max"), "0", &ignored);
    return has_any;
}

/* Where systemd runs, it takes controllers back from any cgroup that it has not delegated. */
static bool is_ours(const char *folder)
{
    return !folder_exists(SYSTEMD_MARK) || getxattr(folder, "user.delegate", NULL, 0) > 0 ||
           getxattr(folder, "trusted.delegate", NULL, 0) > 0;
}

/* Before systemd 252, and where an administrator says so, a user gets no share of the processors.
 */
static struct cgroup keep_delegated(struct arena *arena, struct cgroup own, struct error *lack)
{
    const char *control = path_join(arena, cgroup_unified_folder(&own), "cgroup.subtree_control");
    struct strings passed_on = strings_split(arena, setting_read(arena, control), " ");
    bool has_cpu = strings_contain(&passed_on, "cpu");

    if (has_cpu && strings_contain(&passed_on, "memory"))
        return own;
    own.folders[has_cpu ? CONTROLLER_MEMORY : CONTROLLER_CPU] = NULL;
    own.lack = lack;
    error_record(lack, ERROR_MISSING, "the %s controller is not delegated to this user's cgroups",
                 has_cpu ? "memory" : "cpu");
    if (strstr(control, "/user@"))
        error_record_help(
            lack,
            "delegate it with `(echo '[Service]'; echo Delegate=cpu memory) | %sinstall -Dm644 "
            "/dev/stdin /etc/systemd/system/user@.service.d/99-hutch.conf`, and restart the "
            "machine",
            remedy_sudo());
    return own;
}

struct cgroup cgroup_prepare_parent(struct arena *arena)
{
    struct cgroup own = own_cgroup(arena);
    const char *folder = cgroup_unified_folder(&own);
    struct error *lack = arena_new(arena, struct error);

    if (!folder)
        return own;
    if (is_ours(folder) && open_for_children(arena, folder))
        return keep_delegated(arena, own, lack);
    if (folder_exists(SYSTEMD_MARK)) {
        if (!cgroup_enter_scope(lack))
            return (struct cgroup){.lack = lack};
        own = own_cgroup(arena);
        folder = cgroup_unified_folder(&own);
        if (folder && open_for_children(arena, folder))
            return keep_delegated(arena, own, lack);
    }
    error_record(lack, ERROR_MISSING,
                 "its cgroup is not delegated to it with cpu and memory, or holds other processes");
    return (struct cgroup){.lack = lack};
}
