/* The cgroup that an engine names for a container. */
#include "launch/oci/engine_cgroup.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/cgroup_scope.h"

/* systemd resets a scope's own limits whenever it reloads, and leaves those beneath it alone. */
#define BENEATH_SCOPE "container"

/* The ranges of cpu.shares and cpu.weight, which Kubernetes maps onto each other in a line. */
#define SHARES_MIN 2
#define SHARES_MAX 262144
#define WEIGHT_MAX 10000

bool engine_cgroup_parse(struct arena *arena, const char *text, struct cgroup_name *name_out,
                         struct error *err)
{
    struct strings parts = strings_split(arena, text, "/");
    const char *first = strchr(text, ':');
    const char *last = strrchr(text, ':');

    *name_out = (struct cgroup_name){0};
    if (parts.count == 0 || strings_contain(&parts, "..") || strings_contain(&parts, ".") ||
        strchr(text, '\n'))
        return error_set(err, ERROR_INVALID, "\"%s\" can't name a container's cgroup",
                         text_printable(text).s);
    if (first == last || strchr(text, '/')) {
        name_out->path =
            arena_printf(arena, "%s%s", *text == '/' ? "/" : "", strings_join(arena, &parts, "/"));
        return true;
    }
    name_out->slice = first > text ? arena_copy(arena, text, (size_t)(first - text)) : NULL;
    name_out->unit =
        arena_printf(arena, "%.*s-%s.scope", (int)(last - first - 1), first + 1, last + 1);
    return true;
}

/* A relative path starts at this process's cgroup; in version 2, which allows no children beside
 * processes, at its parent. */
struct cgroup engine_cgroup_locate(struct arena *arena, const char *membership, const char *path)
{
    struct strings lines = strings_split(arena, membership, "\n");

    LIST_EACH (line, &lines) {
        const char *own = strchr(*line, '/');

        if (!own)
            continue;
        const char *start = text_starts_with(*line, "0::") ? path_parent(arena, own) : own;
        *line =
            arena_printf(arena, "%.*s%s", (int)(own - *line), *line, path_join(arena, start, path));
    }
    return cgroup_locate(arena, strings_join(arena, &lines, "\n"));
}

static const char *membership_of(struct arena *arena, pid_t pid)
{
    return setting_read(arena, arena_printf(arena, "/proc/%d/cgroup", pid));
}

static struct strings folders_of(struct arena *arena, const struct cgroup *cgroup)
{
    struct strings folders = {0};

    for (size_t i = 0; i < CONTROLLER_COUNT; i++)
        if (cgroup->folders[i])
            *list_push(arena, &folders) = cgroup->folders[i];
    strings_sort_unique(&folders);
    return folders;
}

static bool start_scope(struct arena *arena, const struct cgroup_name *name, pid_t pid,
                        struct cgroup *cgroup_out, struct error *err)
{
    if (!cgroup_start_scope(name->unit, name->slice, pid, err))
        return false;
    *cgroup_out = cgroup_locate(arena, membership_of(arena, pid));
    for (const char **folder = cgroup_out->folders; folder < cgroup_out->folders + CONTROLLER_COUNT;
         folder++)
        *folder = *folder && text_ends_with(*folder, name->unit)
                      ? path_join(arena, *folder, BENEATH_SCOPE)
                      : NULL;
    return true;
}

static struct strings children_of(struct arena *arena, const char *folder)
{
    struct strings names = {0}, children = {0};
    struct error ignored;

    if (folder_list(arena, folder, &names, &ignored))
        LIST_EACH (name, &names)
            if (folder_exists(path_join(arena, folder, *name)))
                *list_push(arena, &children) = path_join(arena, folder, *name);
    return children;
}

/* One that is shared would give the engine others' figures, and end them with the container. */
static bool enter(struct arena *arena, const char *folder, pid_t pid, struct strings *folders,
                  struct error *err)
{
    const char *members = path_join(arena, folder, "cgroup.procs");

    if (*setting_read(arena, members) || children_of(arena, folder).count > 0)
        return error_set(err, ERROR_FAILED, "the cgroup %s has processes already, or cgroups",
                         text_printable(folder).s);
    if (!folder_make_passing(folder, 0755, err))
        return false;
    *list_push(arena, folders) = folder;
    return setting_write(members, arena_printf(arena, "%d", pid), err);
}

/* Passes down what the host gives, from the root or else only from FOLDER's parent. */
static void pass_controllers(struct arena *arena, const char *folder, bool is_from_root)
{
    static const char *const controllers[] = {"+cpu", "+cpuset", "+io", "+memory", "+pids"};
    const char *parent = path_parent(arena, folder);
    const char *control = path_join(arena, parent, "cgroup.subtree_control");
    struct error ignored;

    if (is_from_root && file_exists(control))
        pass_controllers(arena, parent, true);
    for (size_t i = 0; i < COUNT_OF(controllers); i++)
        if (!setting_write(control, controllers[i], &ignored))
            continue;
}

/* The launcher stays in a cgroup that has a controller and systemd's mark for a delegated one. */
static bool delegate(struct arena *arena, const char *folder, bool is_from_root, struct error *err)
{
    pass_controllers(arena, folder, is_from_root);
    if (!file_exists(path_join(arena, folder, "memory.max")) &&
        !file_exists(path_join(arena, folder, "cpu.max")))
        return error_set(err, ERROR_FAILED, "the cgroup %s has no controller for cpu or memory",
                         text_printable(folder).s);
    return setxattr(folder, "user.delegate", "1", 1, 0) == 0 ||
           error_system(err, "can't delegate the cgroup %s", text_printable(folder).s);
}

bool engine_cgroup_make(struct arena *arena, const char *text, pid_t pid, struct strings *folders,
                        struct error *err)
{
    struct cgroup_name name;
    struct cgroup cgroup;

    if (!text || !*text)
        return true;
    if (!engine_cgroup_parse(arena, text, &name, err))
        return false;
    if (name.path)
        cgroup = engine_cgroup_locate(arena, membership_of(arena, pid), name.path);
    else if (!start_scope(arena, &name, pid, &cgroup, err))
        return false;

    struct strings wanted = folders_of(arena, &cgroup);
    if (wanted.count == 0)
        return error_set(err, ERROR_FAILED, "this host has no place for the cgroup %s",
                         text_printable(text).s);
    LIST_EACH (folder, &wanted)
        if (!enter(arena, *folder, pid, folders, err))
            return error_wrap(err, "the engine's cgroup");
    return cgroup.version == 1 || delegate(arena, wanted.items[0], name.path != NULL, err);
}

/* A file is absent in the other version, in another hierarchy, or for a controller that the host
 * keeps from this user. */
static bool set(struct arena *arena, const char *folder, const char *file, const char *value,
                struct error *err)
{
    const char *path = path_join(arena, folder, file);

    return !value || !file_exists(path) || setting_write(path, value, err);
}

static bool set_share(struct arena *arena, const char *folder, uint64_t shares, struct error *err)
{
    uint64_t within = SMALLER(LARGER(shares, SHARES_MIN), SHARES_MAX);
    uint64_t weight = 1 + (within - SHARES_MIN) * (WEIGHT_MAX - 1) / (SHARES_MAX - SHARES_MIN);

    return shares == 0 ||
           (set(arena, folder, "cpu.shares", arena_printf(arena, "%" PRIu64, within), err) &&
            set(arena, folder, "cpu.weight", arena_printf(arena, "%" PRIu64, weight), err));
}

/* Version 1 would not let the monitor's quota and this one pass each other, so it gets none. */
static bool set_quota(struct arena *arena, const char *folder, uint64_t millicpus,
                      struct error *err)
{
    const struct cgroup cgroup = {2, .folders[CONTROLLER_CPU] = folder};

    if (millicpus == LIMIT_NONE)
        return set(arena, folder, "cpu.max", "max", err);
    return !file_exists(path_join(arena, folder, "cpu.max")) ||
           cgroup_limit(&cgroup, CONTROLLER_CPU, millicpus, err);
}

bool engine_cgroup_limit(const struct strings *folders, const struct engine_resources *resources,
                         struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    LIST_EACH (folder, folders)
        if (!set_quota(&arena, *folder, resources->millicpus, err) ||
            !set_share(&arena, *folder, resources->shares, err) ||
            !set(&arena, *folder, "cpuset.cpus", resources->cpus, err) ||
            !set(&arena, *folder, "cpuset.mems", resources->nodes, err))
            return error_wrap(err, "the engine's limits");
    return true;
}

bool engine_cgroup_follow(pid_t pid, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct cgroup cgroup = cgroup_locate(&arena, membership_of(&arena, pid));
    struct strings folders = folders_of(&arena, &cgroup);

    LIST_EACH (folder, &folders)
        if (!setting_write(path_join(&arena, *folder, "cgroup.procs"), "0", err))
            return false;
    return true;
}

/* An exec that nobody reads from may have outlived the launcher. Version 1 has no cgroup.kill. */
static void end_members(struct arena *arena, const char *folder)
{
    struct strings members =
        strings_split(arena, setting_read(arena, path_join(arena, folder, "cgroup.procs")), "\n");
    uint64_t pid = 0;

    /* A process of another pid namespace is listed as 0. */
    LIST_EACH (member, &members)
        if (text_to_number(*member, &pid) && pid > 0)
            kill((pid_t)pid, SIGKILL);
}

/* One that is absent is fine: systemd removes a scope by itself, once that is empty. */
bool engine_cgroup_remove(const struct strings *folders, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    LIST_EACH (folder, folders) {
        struct strings children = children_of(&arena, *folder);

        end_members(&arena, *folder);
        if (!engine_cgroup_remove(&children, err) || !cgroup_remove_folder(*folder, err))
            return false;
    }
    return true;
}
