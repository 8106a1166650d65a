/* Looks at the host for what a jail depends on. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/processor.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/jail.h"

static bool check_kvm(struct jail_facts *facts, struct error *err)
{
    const mode_t group_access = S_IRGRP | S_IWGRP;
    struct stat device;

    if (!processor_can_virtualize())
        return error_set(err, ERROR_FAILED, "this CPU can't virtualize: it has no vmx or svm") ||
               error_help(err, "turn virtualization on in the firmware or the hypervisor; for "
                               "tests there is --emulate, which is no security boundary");
    if (stat("/dev/kvm", &device) < 0)
        return error_system(err, "can't use /dev/kvm") ||
               error_help(err, "load the module kvm_intel or kvm_amd");

    /* Root's jail has another user, who gets in by the device's group. */
    bool group_suffices = device.st_gid != 0 && (device.st_mode & group_access) == group_access;
    if (facts->is_host_root && !group_suffices && !(device.st_mode & S_IWOTH))
        return error_set(err, ERROR_FAILED, "only root may use /dev/kvm, and QEMU is never root") ||
               error_help(err, "give /dev/kvm the group kvm and the mode 0660");
    if (access("/dev/kvm", R_OK | W_OK) < 0)
        return error_system(err, "can't use /dev/kvm") ||
               error_help(err, "add this user to the group kvm, and log in again");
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
