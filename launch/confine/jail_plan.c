/* Decides who a jail's user is, and what the monitor's jail holds. */
#include <sys/mount.h>

#include "launch/confine/jail.h"

struct jail_plan jail_plan_bare(const struct jail_facts *facts, struct filter_rules calls)
{
    struct jail_plan plan = {"monitor", facts->uid, facts->gid, .is_bare = true,
                             .rights.calls = calls};

    if (facts->is_host_root) {
        plan.uid = facts->has_spare_ids ? JAIL_FIRST_ID + (uid_t)facts->pid : JAIL_NOBODY;
        plan.gid = plan.uid;
        plan.drops_groups = true;
    }
    return plan;
}

struct jail_plan jail_plan_monitor(struct arena *arena, const struct host *host,
                                   const struct jail_facts *facts, struct filter_rules calls)
{
    struct jail_plan plan = jail_plan_bare(facts, calls);

    plan.is_bare = false;
    plan.has_proc = true;
    if (facts->is_host_root && facts->uses_kvm && facts->kvm_group != 0)
        plan.gid = facts->kvm_group;
    LIST_EACH (file, &host->files)
        if (file->is_jailed)
            *list_push(arena, &plan.mounts) =
                (struct jail_mount){file->path, file->path, file->fd, JAIL_READ_ONLY};

    /* A read-only mount doesn't stop a device from being opened for writing. */
    if (facts->uses_kvm)
        *list_push(arena, &plan.mounts) = (struct jail_mount){
            "/dev/kvm", "/dev/kvm", -1, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC};
    return plan;
}

/* Root's worker writes in other users' folders, and root's gate becomes another user. */
struct jail_plan jail_plan_own(const char *name, const struct jail_facts *facts)
{
    return (struct jail_plan){name, facts->uid, facts->gid, .drops_groups = facts->is_host_root,
                              .has_all_ids = facts->uid == 0};
}
