/* Looks at the host for what a jail depends on. */
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "base/processor.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/jail.h"
#include "launch/confine/remedy.h"

static bool is_for_its_group(const struct stat *device)
{
    const mode_t group_access = S_IRGRP | S_IWGRP;

    return device->st_gid != 0 && (device->st_mode & group_access) == group_access;
}

/* A new group counts from the next login on, so the device's access list serves until then. */
static bool advise_on_access(const struct stat *device, bool is_root, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer steps = {0};
    const char *sudo = remedy_sudo(), *user = remedy_user(&arena);
    bool has_lists = process_find(&arena, "setfacl") != NULL;
    const struct group *group = is_for_its_group(device) ? getgrgid(device->st_gid) : NULL;

    if (!group)
        buffer_printf(&steps,
                      "%sgroupadd -fr kvm && %schgrp kvm /dev/kvm && %schmod 660 /dev/kvm%s", sudo,
                      sudo, sudo, is_root ? "" : " && ");
    if (!is_root) {
        buffer_printf(&steps, "%susermod -aG ", sudo);
        text_append_word(&steps, group ? group->gr_name : "kvm");
        buffer_printf(&steps, " %s", user);
    }
    if (!is_root && has_lists)
        buffer_printf(&steps, " && %ssetfacl -m u:%u:rw /dev/kvm", sudo, geteuid());
    return error_help(err, "open it to %s with `%s`%s", is_root ? "a group" : "this user",
                      buffer_text(&steps), is_root || has_lists ? "" : ", and log in again");
}

static bool check_kvm(struct jail_facts *facts, struct error *err)
{
    struct stat device;

    if (!processor_can_virtualize())
        return error_set(err, ERROR_FAILED, "this CPU can't virtualize: it has no vmx or svm") ||
               error_help(err, "turn virtualization on in the firmware or the hypervisor; for "
                               "tests there is --emulate, which is no security boundary");
    if (stat("/dev/kvm", &device) < 0)
        return error_system(err, "can't use /dev/kvm") ||
               error_help(err, "load KVM with `%smodprobe kvm_%s`", remedy_sudo(),
                          processor_has_vmx() ? "intel" : "amd");

    /* Root's jail has another user, who gets in by the device's group. */
    if (facts->is_host_root && !is_for_its_group(&device) && !(device.st_mode & S_IWOTH))
        return error_set(err, ERROR_FAILED,
                         "only root may use /dev/kvm, and a monitor is never root") ||
               advise_on_access(&device, true, err);
    if (access("/dev/kvm", R_OK | W_OK) < 0)
        return error_system(err, "can't use /dev/kvm") || advise_on_access(&device, false, err);
    facts->uses_kvm = true;
    facts->kvm_group = device.st_gid;
    return true;
}

bool jail_find_facts(bool emulate, struct jail_facts *facts, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *id_map = setting_read(&arena, "/proc/self/uid_map");
    struct stat proc;

    /* In any user namespace, the owner of /proc is whoever stands for the host's root. */
    if (stat("/proc/self/..", &proc) < 0)
        return error_system(err, "can't read /proc");
    *facts = (struct jail_facts){
        .uid = geteuid(),
        .gid = getegid(),
        .pid = getpid(),
        .is_host_root = geteuid() == proc.st_uid && geteuid() != JAIL_NOBODY,
        .has_spare_ids = text_ends_with(id_map, " 4294967295"),
    };
    return emulate || check_kvm(facts, err);
}
