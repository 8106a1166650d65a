/* The last step into a jail, after which nothing of the host is within reach. */
#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launch/confine/jail.h"
#include "launch/confine/privilege.h"

/* Room for 255 vCPUs, QEMU's 64 disk workers and its own few. Each user namespace counts apart. */
#define THREADS_MAX 384

/* The second lets root replace another user's file in a sticky folder. */
#define FILE_RIGHTS (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_FOWNER))

/* The old root ends up on top of the new one, and is taken off. */
static bool leave_hosts_root(struct error *err)
{
    return (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
            chdir("/") == 0) ||
           error_system(err, "can't leave the host's root");
}

/* EINVAL: the jail has only one user, who is then not the host's root. */
static bool become_nobody(struct error *err)
{
    if (setresgid(JAIL_NOBODY, JAIL_NOBODY, JAIL_NOBODY) < 0)
        return errno == EINVAL || error_system(err, "can't stop being root");
    return (setresuid(JAIL_NOBODY, JAIL_NOBODY, JAIL_NOBODY) == 0 &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) ||
           error_system(err, "can't stop being root");
}

static bool shed_privileges(const struct jail_rights *rights, struct error *err)
{
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    if (errno != EINVAL)
        return error_system(err, "can't drop capabilities");
    return (!rights->leaves_root || become_nobody(err)) &&
           privilege_keep_only(rights->overrides_permissions ? FILE_RIGHTS : 0, err) &&
           privilege_limit(RLIMIT_CORE, PRIVILEGE_NO_CORE, err) &&
           privilege_limit(RLIMIT_NPROC, THREADS_MAX, err) &&
           (!rights->memory_max || privilege_limit(RLIMIT_DATA, rights->memory_max, err));
}

bool jail_close(const struct jail_rights *rights, struct error *err)
{
    /* An error rather than death: libraries try optional calls, and fall back. */
    return leave_hosts_root(err) && shed_privileges(rights, err) &&
           filter_install(&rights->calls, SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(ENOSYS), err);
}
