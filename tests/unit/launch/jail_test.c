/* Real jails around a probe, seen from inside and from outside. Nothing here touches /dev/kvm. */
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/privilege.h"
#include "launch/monitor/monitor.h"
#include "tests/support/unit.h"

#define WAIT_MS 60000

static struct arena arena;
static struct error err;
static struct host host;
static struct jail_facts facts;
static struct jail_plan plan;
static const char *probe;

static struct jail_plan plan_for(const struct jail_facts *given)
{
    return jail_plan_monitor(&arena, &host, given,
                             monitor_qemu.list_calls(&arena, given->uses_kvm));
}

/* The probe is copied out of the checkout, which the jail's user may not be able to enter. */
static int set_up(void **state)
{
    const char *built = NULL;
    struct bytes program;

    (void)state;
    umask(022);
    probe = path_join(&arena, getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "jail-probe");
    assert_succeeds(
        process_sibling(&arena, "jail-probe", &built, &err) &&
            file_read(&arena, built, GIB, &program, &err) &&
            file_write(probe, program, 0777, DRAFT_REPLACE, &err) &&
            host_read(&arena,
                      &(struct host_needs){&(struct host_need){"monitor", probe, true}, 1, 1},
                      &host, &err) &&
            jail_find_facts(true, &facts, &err),
        &err);
    plan = plan_for(&facts);
    return chmod(probe, 0777);
}

static bool start(const struct jail_plan *jail, const char *request, int channel,
                  struct jailed *jailed)
{
    struct strings words = strings_split(&arena, arena_printf(&arena, "probe %s", request), " ");

    *list_push(&arena, &words) = NULL;
    words.items[0] = probe;
    struct jail_command command = {words.items,        NULL, -1, (int[]){channel, channel, -1}, 3,
                                   &(struct cgroup){0}};
    return jail_start(jail, &command, jailed, &err);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WAIT_MS) == 1;
}

static int outcome(const struct jail_plan *jail, const char *request)
{
    struct jailed jailed = {0};

    assert_succeeds(start(jail, request, -1, &jailed), &err);
    assert_true(is_readable(jailed.pidfd));
    return jail_end(&jailed);
}

static int opening(const struct jail_plan *jail, const char *path, int flags)
{
    return outcome(jail, arena_printf(&arena, "open %s %d", path, flags));
}

static int calling(const struct jail_plan *jail, long call, long first, long second)
{
    return outcome(jail, arena_printf(&arena, "call %ld %ld %ld", call, first, second));
}

/* The other end of the probe's input stays open for as long as the test runs. */
static struct jailed start_waiting(void)
{
    struct jailed jailed = {0};
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_succeeds(start(&plan, "wait", ends[0], &jailed), &err);
    assert_true(is_readable(ends[1]));
    return jailed;
}

static const char *of_process(pid_t pid, const char *name)
{
    return arena_printf(&arena, "/proc/%d/%s", pid, name);
}

static struct strings listing(const char *path)
{
    struct strings names;

    assert_succeeds(folder_list(&arena, path, &names, &err), &err);
    return names;
}

TEST(it_has_no_privileges_and_is_not_root)
{
    AUTO_JAILED struct jailed jailed = start_waiting();
    const char *status = setting_read(&arena, of_process(jailed.pid, "status"));
    uid_t uid = plan.uid;

    assert_int_not_equal(uid, 0);
    assert_contains(status, arena_printf(&arena, "Uid:\t%u\t%u\t%u\t%u\n", uid, uid, uid, uid));
    assert_contains(status, "CapInh:\t0000000000000000\nCapPrm:\t0000000000000000\n"
                            "CapEff:\t0000000000000000\nCapBnd:\t0000000000000000\n"
                            "CapAmb:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n");
    assert_contains(status, arena_printf(&arena, "NSsid:\t%d\t1\n", jailed.pid));
}

TEST(it_has_namespaces_of_its_own)
{
    AUTO_JAILED struct jailed jailed = start_waiting();
    struct strings kinds = strings_split(&arena, "user mnt pid net ipc uts cgroup", " ");

    LIST_EACH (kind, &kinds) {
        const char *name = arena_printf(&arena, "ns/%s", *kind);
        struct stat ours;
        struct stat its;

        assert_int_equal(stat(of_process(getpid(), name), &ours), 0);
        assert_int_equal(stat(of_process(jailed.pid, name), &its), 0);
        assert_int_not_equal(ours.st_ino, its.st_ino);
    }
}

TEST(it_inherits_no_environment_and_no_stray_descriptor)
{
    AUTO_CLOSE int stray = open("/", O_RDONLY);
    AUTO_JAILED struct jailed jailed = start_waiting();
    struct strings fds = listing(of_process(jailed.pid, "fd"));
    struct bytes environment;

    assert_true(stray >= 0);
    assert_string_equal(strings_join(&arena, &fds, " "), "0 1 2");
    assert_succeeds(file_read(&arena, of_process(jailed.pid, "environ"), MIB, &environment, &err),
                    &err);
    assert_int_equal(environment.size, 0);
}

TEST(it_sees_only_its_files_and_itself)
{
    AUTO_JAILED struct jailed jailed = start_waiting();
    struct strings processes = listing(of_process(jailed.pid, "root/proc"));
    struct strings mounts =
        strings_split(&arena, setting_read(&arena, of_process(jailed.pid, "mounts")), "\n");

    assert_string_equal(strings_join(&arena, &processes, " "), "1 self thread-self");
    assert_int_equal(mounts.count, plan.mounts.count + 2);
    LIST_EACH (mount, &mounts)
        assert_contains(*mount, " ro,nosuid,nodev");
    assert_int_equal(opening(&plan, probe, O_RDONLY), 0);
    assert_int_equal(opening(&plan, "/etc/passwd", O_RDONLY), ENOENT);
    assert_int_equal(opening(&plan, "/../../etc/passwd", O_RDONLY), ENOENT);
    assert_int_equal(opening(&plan, "/dev", O_RDONLY), ENOENT);
    assert_int_equal(opening(&plan, "/new", O_WRONLY | O_CREAT), EROFS);
    assert_int_equal(opening(&plan, "/proc/self/mem", O_RDWR), EROFS);
}

TEST(calls_beyond_the_list_fail)
{
    assert_int_equal(calling(&plan, SYS_getpid, 0, 0), 0);
    assert_int_equal(calling(&plan, SYS_socket, AF_UNIX, SOCK_STREAM), ENOSYS);
    assert_int_equal(calling(&plan, SYS_fork, 0, 0), ENOSYS);
    assert_int_equal(calling(&plan, SYS_clone, SIGCHLD, 0), ENOSYS);
    assert_int_equal(calling(&plan, SYS_unshare, CLONE_NEWUSER, 0), ENOSYS);
    assert_int_equal(calling(&plan, SYS_prctl, PR_SET_PDEATHSIG, 0), ENOSYS);
    assert_int_equal(calling(&plan, SYS_ioctl, -1, TIOCSTI), ENOSYS);
    assert_int_equal(calling(&plan, SYS_ioctl, -1, KVM_RUN), ENOSYS);
    assert_int_equal(calling(&plan, __X32_SYSCALL_BIT | SYS_getpid, 0, 0), 128 + SIGSYS);
}

/* The KVM form, with /dev/null where the device would be, and ioctls on no descriptor. */
TEST(the_kvm_form_opens_its_device_and_passes_its_ioctls)
{
    struct jail_facts with_kvm = facts;

    with_kvm.uses_kvm = true;
    struct jail_plan kvm = plan_for(&with_kvm);
    struct jail_mount *device = &kvm.mounts.items[kvm.mounts.count - 1];
    assert_string_equal(device->source, "/dev/kvm");
    device->source = device->target = "/dev/null";

    assert_int_equal(opening(&kvm, "/dev/null", O_RDWR), 0);
    assert_int_equal(calling(&kvm, SYS_ioctl, -1, KVM_RUN), EBADF);
    /* QEMU holds requests in an int, so some arrive with the sign extended. */
    assert_int_equal(calling(&kvm, SYS_ioctl, -1, (int)KVM_GET_MSRS), EBADF);
    assert_int_equal(calling(&kvm, SYS_ioctl, -1, TIOCSTI), ENOSYS);
    assert_int_equal(calling(&kvm, SYS_rt_sigpending, 0, 8), EFAULT);
}

TEST(a_jail_that_cannot_be_built_starts_nothing)
{
    struct jail_plan broken = plan_for(&facts);
    struct jailed jailed = {0};

    *list_push(&arena, &broken.mounts) = (struct jail_mount){"/no/such/file", "/file", -1, 0};
    assert_fails_with(start(&broken, "wait", -1, &jailed), &err,
                      "can't build the monitor's jail: can't mount /no/such/file");
    assert_int_equal(jailed.pid, 0);
}

TEST(a_program_that_was_replaced_is_still_the_one_that_runs)
{
    assert_succeeds(file_write(probe, bytes_of_text("an upgrade"), 0777, DRAFT_REPLACE, &err),
                    &err);
    assert_int_equal(calling(&plan, SYS_getpid, 0, 0), 0);
    assert_int_not_equal(opening(&plan, probe, O_WRONLY), 0);
}

/* Also shows that a jail can still be started, and killed, once privileges have been dropped. */
TEST(it_dies_with_its_launcher)
{
    int input[2];
    int report[2];
    struct jailed jailed = {0};

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, input) | pipe(report), 0);
    pid_t launcher = fork();
    if (launcher == 0) {
        if (privilege_drop(&err) && start(&plan, "wait", input[0], &jailed) &&
            write(report[1], &jailed, sizeof jailed) > 0)
            pause();
        _exit(1);
    }
    close(report[1]);
    assert_int_equal(read(report[0], &jailed, sizeof jailed), sizeof jailed);

    AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, jailed.pid, 0);
    assert_true(pidfd >= 0 && is_readable(input[1]));
    kill(launcher, SIGKILL);
    assert_true(is_readable(pidfd));
}

TEST(the_launcher_gives_up_the_network_and_most_capabilities)
{
    int status = 0;
    pid_t launcher = fork();

    if (launcher == 0) {
        if (!privilege_drop(&err))
            _exit(1);
        const char *state_now = setting_read(&arena, "/proc/self/status");
        if (!strstr(state_now,
                    geteuid() ? "CapPrm:\t0000000000000000" : "CapPrm:\t00000000800000e2"))
            _exit(2);
        if (socket(AF_INET, SOCK_STREAM, 0) >= 0 || errno != EPERM)
            _exit(3);
        _exit(socket(AF_UNIX, SOCK_STREAM, 0) < 0 ? 4 : 0);
    }
    assert_succeeds(process_wait(launcher, &status, &err), &err);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_no_privileges_and_is_not_root),
        cmocka_unit_test(it_has_namespaces_of_its_own),
        cmocka_unit_test(it_inherits_no_environment_and_no_stray_descriptor),
        cmocka_unit_test(it_sees_only_its_files_and_itself),
        cmocka_unit_test(calls_beyond_the_list_fail),
        cmocka_unit_test(the_kvm_form_opens_its_device_and_passes_its_ioctls),
        cmocka_unit_test(a_jail_that_cannot_be_built_starts_nothing),
        cmocka_unit_test(a_program_that_was_replaced_is_still_the_one_that_runs),
        cmocka_unit_test(it_dies_with_its_launcher),
        cmocka_unit_test(the_launcher_gives_up_the_network_and_most_capabilities),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
