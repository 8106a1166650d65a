/* What this host offers a run, found by trying each part as a run would. */
#include "launch/run/host_checks.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/ceilings.h"
#include "launch/monitor/monitor.h"
#include "launch/run/folder.h"
#include "verify/policy.h"

struct host_exam {
    struct arena *arena;
    struct host *host;
    struct policy policy;
    const char *finding; /* of the check that has just passed */
};

static bool check_policy(struct host_exam *exam, struct error *err)
{
    if (!policy_load(exam->arena, &exam->policy, err))
        return false;
    exam->finding = arena_printf(exam->arena, "%s; trusted keys: %zu; emulation is %s",
                                 exam->policy.has_system_policy ? "the system's" : "this user's",
                                 exam->policy.keys.count,
                                 exam->policy.allows_emulation ? "allowed" : "forbidden");
    return true;
}

static bool check_kvm(struct host_exam *exam, struct error *err)
{
    struct jail_facts facts;

    exam->finding = "the CPU can virtualize, and /dev/kvm is open to this user";
    return jail_find_facts(false, &facts, err);
}

/* The ways in which distributions and administrators take user namespaces away. */
static const struct {
    const char *path, *restricting_value, *remedy;
} restrictions[] = {
    {"/proc/sys/user/max_user_namespaces", "0", "raise the sysctl user.max_user_namespaces"},
    {"/proc/sys/kernel/unprivileged_userns_clone", "0",
     "set the sysctl kernel.unprivileged_userns_clone to 1"},
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1",
     "give hutch-launch an AppArmor profile that allows \"userns\", as docs/install.md shows"},
};

static bool explain_jail(struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    error_record_help(err, "the jail needs Linux 5.14 or later, and the right to make namespaces "
                           "and to mount /proc, which a container must be given");
    for (size_t i = 0; i < COUNT_OF(restrictions); i++)
        if (text_equal(setting_read(&arena, restrictions[i].path),
                       restrictions[i].restricting_value))
            error_record_help(err, "this host restricts user namespaces: %s",
                              restrictions[i].remedy);
    return false;
}

/* Asks QEMU for its version from inside a jail. */
static bool check_jail(struct host_exam *exam, struct error *err)
{
    AUTO_BUFFER struct buffer version = {0};
    AUTO_JAILED struct jailed jailed = {0};
    struct jail_facts facts;
    struct host_needs needs;
    AUTO_CLOSE int reader = -1;
    AUTO_CLOSE int writer = -1;

    if (!monitor_qemu.list_files(exam->arena, &needs, err) ||
        !host_read(exam->arena, &needs, exam->host, err) || !jail_find_facts(true, &facts, err) ||
        !process_pipe(&reader, &writer, err))
        return false;

    struct jail_plan plan = jail_plan_monitor(exam->arena, exam->host, &facts,
                                              monitor_qemu.list_calls(exam->arena, false));
    struct jail_command command = {
        .arguments = (const char *[]){needs.items[0].path, "--version", NULL},
        .fds = (int[]){-1, writer, writer},
        .fd_count = 3,
        .cgroup = &(struct cgroup){0},
    };
    if (!jail_start(&plan, &command, &jailed, err))
        return explain_jail(err);
    fd_close(&writer);
    if (!fd_read_all(reader, MIB, &version, err))
        return false;

    const char *text = buffer_text(&version);
    exam->finding = arena_printf(exam->arena, "runs %.*s", (int)strcspn(text, "\n"), text);
    return text_starts_with(text, "QEMU") ||
           error_set(err, ERROR_FAILED, "QEMU does not start in its jail: %s", text);
}

static bool check_ceilings(struct host_exam *exam, struct error *err)
{
    const struct ceilings_request request = {.cpu_thousandths = 100, .ram_bytes = GIB};
    AUTO_RUN_FOLDER struct run_folder run = {0};
    AUTO_CEILINGS struct ceilings ceilings = {0};

    /* A host that is full has nothing wrong with it. */
    exam->policy.node_caps = policy_default().node_caps;
    if (!run_folder_create(exam->arena, NULL, &run, err))
        return false;

    struct cgroup parent = cgroup_prepare_parent(exam->arena);
    if (!ceilings_impose(exam->arena, &parent, &(struct cgroup_owner){run.path, run.id},
                         &exam->policy, &request, &ceilings, err))
        return error_help(err, "on cgroups v2, log in through systemd (for a service account: "
                               "loginctl enable-linger) with cpu and memory delegated to "
                               "user@.service; on v1, run as root or in cgroups that you own");
    exam->finding = ceilings.fallbacks.count
                        ? arena_printf(exam->arena, "the policy accepts weaker fallbacks for: %s",
                                       strings_join(exam->arena, &ceilings.fallbacks, ", "))
                        : arena_printf(exam->arena, "cgroups v%u hold cpus and memory",
                                       ceilings.cgroup.version);
    return true;
}

/* A host that has only the launcher builds nothing, and so lacks nothing. */
static bool check_build_tools(struct host_exam *exam, struct error *err)
{
    const char *path = NULL;

    exam->finding = "not needed: only the launcher is installed";
    if (!process_sibling(exam->arena, "hutch", &path, err))
        return true;
    exam->finding = "bwrap and gpgv are installed";
    return (process_find(exam->arena, "bwrap") && process_find(exam->arena, "gpgv")) ||
           error_set(err, ERROR_MISSING, "building needs the programs bwrap and gpgv") ||
           error_help(err, "install the packages bubblewrap and gpgv");
}

struct host_checks host_check(struct arena *arena, struct host *host)
{
    static const struct {
        const char *name;
        bool (*passes)(struct host_exam *exam, struct error *err);
    } table[] = {
        {"policy", check_policy},
        {"kvm", check_kvm},
        {"jail", check_jail},
        {"ceilings", check_ceilings},
        {"building", check_build_tools},
    };
    struct host_exam exam = {arena, host, policy_default(), NULL};
    struct host_checks checks = {0};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct error err = {0};
        bool is_fine = table[i].passes(&exam, &err);

        *list_push(arena, &checks) = (struct host_check){
            table[i].name, is_fine, is_fine ? exam.finding : arena_text(arena, err.message),
            is_fine || !*err.help ? NULL : arena_text(arena, err.help)};
    }
    return checks;
}
