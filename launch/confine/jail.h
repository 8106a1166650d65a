/*
 * The one way in which the monitor, the worker and the gate are confined: new namespaces, a root
 * that holds only the listed mounts, no capabilities, a cgroup, and a system call allowlist.
 *
 *     jail_start()   in the supervisor: makes the namespaces and the root, and starts the program
 *     jail_close()   in the jail: leaves the host's root, and gives up the rest
 *
 * The monitor's jail is closed before its program starts. The worker and the gate close theirs once
 * they have loaded their libraries and read their setup, so their roots need hold no program.
 */
#pragma once

#include <sys/types.h>

#include "launch/confine/cgroup.h"
#include "launch/confine/filter.h"
#include "launch/confine/host.h"

/*
 * Under root, the monitor's user is this plus the supervisor's pid, so that it shares its id with
 * nothing else on the host. systemd's map of ids leaves the range unused.
 */
#define JAIL_FIRST_ID 0x70000000U
/* The gate's user under root, and the monitor's where the user namespace is too small for that. */
#define JAIL_NOBODY 65534U

/* What a plan depends on, apart from the files. */
struct jail_facts {
    uid_t uid;
    gid_t gid;
    pid_t pid;
    bool is_host_root;  /* the supervisor's user is the host's uid 0 */
    bool has_spare_ids; /* its user namespace holds the ids that are kept for jails */
    bool uses_kvm;
    gid_t kvm_group; /* of /dev/kvm */
};

/* Without EMULATE, this refuses a CPU that can't virtualize, before it looks at /dev/kvm. */
MUST_USE bool jail_find_facts(bool emulate, struct jail_facts *facts, struct error *err);

/* What a process keeps when its jail closes. */
struct jail_rights {
    struct filter_rules calls;  /* any other fails with ENOSYS */
    uint64_t memory_max;        /* as RLIMIT_DATA; 0 leaves that to the cgroup */
    bool leaves_root;           /* it becomes JAIL_NOBODY, where the jail has that user */
    bool overrides_permissions; /* of the files that are mounted, as root does */
};

struct jail_mount {
    const char *source; /* on the host */
    const char *target; /* in the jail */

    /* What SOURCE led to when the run began, or -1. If a file was replaced since, it is copied. */
    int fd;
    uint64_t attributes; /* MOUNT_ATTR_RDONLY and the like */
};

/* Something within a mount that the jailed program can't rename, replace or remove. */
struct jail_pin {
    const char *target; /* in the jail, through no link; it may be one itself */
    bool is_read_only;  /* with all that is in it */
};

#define JAIL_READ_ONLY (MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

struct jail_plan {
    const char *name; /* "monitor" */

    uid_t uid; /* outside the jail */
    gid_t gid;
    bool drops_groups; /* only root can */
    bool has_all_ids;  /* every id of the supervisor's is mapped, in place of those two */

    struct LIST_OF(struct jail_mount) mounts;
    struct LIST_OF(struct jail_pin) pins;
    bool has_proc;       /* a read-only /proc that shows only itself */
    bool is_bare;        /* the program is static, and is started from its descriptor */
    bool shares_network; /* it stays in the supervisor's network namespace */
    bool shares_session; /* it stays in the supervisor's job, so that a terminal treats it alike */

    /* With no calls, the program must call jail_close() itself. */
    struct jail_rights rights;
};

/*
 * Pure. Inside, /proc/self/fd/N opens a memory file. Any other file must be used by its descriptor,
 * because the jail's user may have no right to open it again.
 */
struct jail_plan jail_plan_monitor(struct arena *arena, const struct host *host,
                                   const struct jail_facts *facts, struct filter_rules calls);

/* Pure. For a monitor that needs no file at all. */
struct jail_plan jail_plan_bare(const struct jail_facts *facts, struct filter_rules calls);

/* Pure. For the worker or the gate: a jail with no mounts yet. */
struct jail_plan jail_plan_own(const char *name, const struct jail_facts *facts);

struct jail_command {
    const char *const *arguments;   /* ends with NULL */
    const char *const *environment; /* ends with NULL; or NULL for none */
    int program; /* open, for a jail that is bare or that it closes; else the first argument is */
    const int *fds;  /* descriptor N is fds[N], or an empty file for -1 */
    size_t fd_count; /* 3 to PROCESS_FDS_MAX */
    const struct cgroup *cgroup;
};

/* Starts as {0}. */
struct jailed {
    pid_t pid;
    int pidfd; /* readable once the program has ended */
};

/*
 * Returns once the program runs. It is killed when the calling thread ends, however that ends. No
 * other thread may be running: the child allocates memory, and libc has not prepared it for that.
 */
MUST_USE bool jail_start(const struct jail_plan *plan, const struct jail_command *command,
                         struct jailed *jailed, struct error *err);

MUST_USE bool jail_close(const struct jail_rights *rights, struct error *err);

/* Does nothing once the jail has been ended. */
void jail_signal(const struct jailed *jailed, int number);

/* Kills the program if it still runs, and waits. Gives its exit status, or 128+N for signal N. */
int jail_end(struct jailed *jailed);
#define AUTO_JAILED CLEANUP(jail_end)
