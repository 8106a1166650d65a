/* The half of jail_start() that runs in the new namespaces. */
#include "launch/confine/jail_inside.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/confine/oom.h"

/* Any folder will do for building the new root, if every host has it and no program needs it. */
#define STAGE "/sys"

static bool become_jailed_user(const struct jail_plan *plan, int channel, struct error *err)
{
    struct pollfd supervisor = {.fd = channel, .events = POLLIN};
    unsigned id = jail_inner_id(plan);

    /* Not libc's wrappers, which don't know that this is a new process. */
    if ((plan->drops_groups && syscall(SYS_setgroups, 0, NULL) < 0) ||
        syscall(SYS_setresgid, id, id, id) < 0 || syscall(SYS_setresuid, id, id, id) < 0)
        return error_system(err, "can't change to the jail's user");

    /* A change of user clears this tie, so it comes after; the supervisor may be gone by then. */
    return (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && poll(&supervisor, 1, 0) == 0) ||
           error_system(err, "can't tie it to the launcher");
}

static bool is_same_file(const char *path, const struct stat *held)
{
    struct stat found;

    return stat(path, &found) == 0 && found.st_dev == held->st_dev && found.st_ino == held->st_ino;
}

/* Linux mounts no file that has lost its name, as one does that an upgrade replaces. */
static bool copy_held_file(const struct jail_mount *wanted, const char *target,
                           const struct stat *held, struct error *err)
{
    AUTO_CLOSE int copy = open(target, O_WRONLY | O_CLOEXEC);

    return fd_copy(wanted->fd, 0, (uint64_t)held->st_size, copy, err) ||
           error_wrap(err, "can't copy %s", text_printable(wanted->source).s);
}

/* The working folder is the new root, so an absolute path is the host's and a relative one ours. */
static bool add_mount(const struct jail_mount *wanted, struct error *err)
{
    struct mount_attr attributes = {.attr_set = wanted->attributes};
    struct stat held = {0};
    char target[PATH_MAX];

    snprintf(target, sizeof target, "%s", wanted->target + 1);
    for (char *slash = strchr(target, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(target, 0755);
        *slash = '/';
    }
    fstat(wanted->fd, &held);
    if ((S_ISDIR(held.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0755, 0)) < 0)
        return error_system(err, "can't make room for %s", text_printable(wanted->source).s);
    if (S_ISREG(held.st_mode) && !is_same_file(wanted->source, &held))
        return copy_held_file(wanted, target, &held, err);
    if (mount(wanted->source, target, NULL, MS_BIND | MS_REC, NULL) < 0 ||
        mount_setattr(AT_FDCWD, target, AT_RECURSIVE, &attributes, sizeof attributes) < 0)
        return error_system(err, "can't mount %s", text_printable(wanted->source).s);
    return wanted->fd < 0 || is_same_file(target, &held) ||
           error_set(err, ERROR_FAILED, "%s was replaced while the run started",
                     text_printable(wanted->source).s);
}

/* It is mounted on itself, since a mount point stays where it is. */
static bool pin_in_place(const struct jail_pin *pin, struct error *err)
{
    struct mount_attr attributes = {.attr_set = pin->is_read_only ? MOUNT_ATTR_RDONLY : 0};
    AUTO_CLOSE int tree =
        open_tree(AT_FDCWD, pin->target + 1,
                  OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW);

    return (tree >= 0 &&
            mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof attributes) ==
                0 &&
            move_mount(tree, "", AT_FDCWD, pin->target + 1, MOVE_MOUNT_F_EMPTY_PATH) == 0) ||
           error_system(err, "can't protect %s", text_printable(pin->target).s);
}

/* Leaves the new root as the working folder, for jail_close(). */
static bool build_root(const struct jail_plan *plan, struct error *err)
{
    const unsigned long flags = MS_NOSUID | MS_NODEV;
    mode_t users_mask = umask(022);

    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("jail", STAGE, "tmpfs", flags, "mode=0755") < 0 || chdir(STAGE) < 0)
        return error_system(err, "can't mount an empty root");
    LIST_EACH (wanted, &plan->mounts)
        if (!add_mount(wanted, err))
            return false;
    LIST_EACH (pin, &plan->pins)
        if (!pin_in_place(pin, err))
            return false;
    if (plan->has_proc &&
        (mkdir("proc", 0755) < 0 ||
         mount("proc", "proc", "proc", flags | MS_NOEXEC | MS_RDONLY, "subset=pid") < 0))
        return error_system(err, "can't mount a private /proc");
    umask(users_mask);
    return mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | flags, NULL) == 0 ||
           error_system(err, "can't make the root read-only");
}

/* A jail has no /dev/null; an empty memory file that can't grow stands in for it. */
static bool place_descriptors(const struct jail_command *command, struct error *err)
{
    int empty = memfd_create("empty", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    return (empty >= 0 && fcntl(empty, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
            process_place_fds(command->fds, command->fd_count, empty)) ||
           error_system(err, "can't hand over the descriptors");
}

bool jail_enter(const struct jail_plan *plan, const struct jail_command *command, int channel,
                struct error *err)
{
    char *const *arguments = (char *const *)command->arguments;
    char *const no_environment[] = {NULL};
    char *const *environment =
        command->environment ? (char *const *)command->environment : no_environment;
    bool closes_itself = plan->rights.calls.count == 0;
    int program = closes_itself || plan->is_bare
                      ? fcntl(command->program, F_DUPFD_CLOEXEC, command->fd_count)
                      : -1;
    char go = 0;

    if (read(channel, &go, 1) != 1)
        return error_set(err, ERROR_FAILED, "the launcher is gone");
    if (!cgroup_join(command->cgroup, err) || !oom_give_up_protection(err) ||
        !become_jailed_user(plan, channel, err) || !build_root(plan, err) ||
        !place_descriptors(command, err))
        return false;
    if ((!plan->shares_session && setsid() < 0) || sethostname("jail", strlen("jail")) < 0)
        return error_system(err, "can't leave the launcher's session");

    if (!closes_itself && !jail_close(&plan->rights, err))
        return false;
    if (closes_itself || plan->is_bare)
        fexecve(program, arguments, environment);
    else
        execve(arguments[0], arguments, environment);
    return error_system(err, "can't start %s", text_printable(arguments[0]).s);
}
