/* What this host offers a run, found by taking a run's own steps, in its order. */
#include "launch/run/host_checks.h"

#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/confine/login.h"
#include "launch/confine/privilege.h"
#include "launch/confine/remedy.h"
#include "launch/run/run.h"
#include "verify/trust.h"

/* Half a processor, so that the ceiling has something to hold. */
static const struct limits trial_limits = {.millicpus = 500, .memory = 64 * MIB, .io = MIB};

struct host_exam {
    struct arena *arena;
    struct host *host;
    const char *asked;
    const struct monitor_kind *kind; /* NULL until one is chosen */
    struct policy policy;
    struct run_folder folder;
    struct jail_facts facts;
    struct ceilings ceilings;
    bool has_jail;
    const char *finding; /* of the check that has just passed */
};

static bool check_policy(struct host_exam *exam, struct error *err)
{
    if (!policy_load(exam->arena, &exam->policy, err) ||
        !trust_check_attainable(&exam->policy, err))
        return false;
    exam->finding = arena_printf(exam->arena, "%s; trusted keys: %zu; emulation is %s",
                                 exam->policy.has_system_policy ? "the system's" : "this user's",
                                 trust_count_keys(&exam->policy),
                                 exam->policy.allows_emulation ? "allowed" : "forbidden");
    return true;
}

static bool check_monitor(struct host_exam *exam, struct error *err)
{
    const struct monitor_wishes wishes = {.policy = exam->policy.monitor, .flag = exam->asked};
    const char *reason = wishes.flag ? "as --monitor asks" : "by default";
    const char *name = NULL;

    if (!monitor_choose(&wishes, &name, err))
        return false;
    exam->kind = monitor_named(name);
    exam->finding = arena_printf(exam->arena, "guests run on %s, %s", exam->kind->title,
                                 wishes.policy ? "as the policy says" : reason);
    return true;
}

static bool need_monitor(const struct host_exam *exam, struct error *err)
{
    return exam->kind || error_set(err, ERROR_FAILED, "not tried, since no monitor is chosen");
}

/* The log is drafted and signed for, but never given its name. */
static bool check_records(struct host_exam *exam, struct error *err)
{
    AUTO_AUDIT struct audit audit = {0};
    AUTO_DRAFT struct draft draft = {0};
    AUTO_CLOSE int listener = -1;
    const char *path = NULL;

    if (!run_folder_create(exam->arena, NULL, &exam->folder, err) ||
        !control_listen(&exam->folder, CONTROL_SOCKET, SOCK_SEQPACKET, &listener, err) ||
        !audit_prepare(&audit, exam->folder.label, &path, err))
        return false;
    path = path_parent(exam->arena, path);
    exam->finding = arena_printf(exam->arena, "logs can be signed and written in %s", path);
    return draft_open(&draft, path, 0600, err) && fd_write(draft.fd, "\n", 1, err) &&
           privilege_need_descriptors(err);
}

static bool check_data(struct host_exam *exam, struct error *err)
{
    const char *path = NULL;

    exam->finding = "mke2fs and git are installed, for volumes and workspaces";
    return process_sibling(exam->arena, "hutch-workspace", &path, err) &&
           ((process_find(exam->arena, "mke2fs") && process_find(exam->arena, "git")) ||
            error_set(err, ERROR_MISSING, "volumes need mke2fs, and workspaces need git too") ||
            error_help(err, "install them with `%sapt-get install e2fsprogs git`", remedy_sudo()));
}

static bool check_kvm(struct host_exam *exam, struct error *err)
{
    exam->finding = "the CPU can virtualize, and /dev/kvm is open to this user";
    return jail_find_facts(false, &exam->facts, err);
}

static bool check_logout(struct host_exam *exam, struct error *err)
{
    return login_can_be_outlasted(&exam->finding, err);
}

static bool check_ceilings(struct host_exam *exam, struct error *err)
{
    const struct ceilings *ceilings = &exam->ceilings;
    struct ceilings_request request = {.cpu_thousandths = trial_limits.millicpus,
                                       .ram_bytes = machine_ram(&trial_limits)};

    if (!exam->folder.path)
        return error_set(err, ERROR_FAILED, "not tried, since a run could not be recorded");
    if (!need_monitor(exam, err))
        return false;

    /* A host that is full has nothing wrong with it. */
    exam->policy.node_caps = policy_default().node_caps;
    request.allowance_bytes =
        exam->kind->allowance(request.ram_bytes, !exam->facts.uses_kvm, &request.full_bytes);

    struct cgroup parent = cgroup_prepare_parent(exam->arena);
    if (!ceilings_impose(exam->arena, &parent,
                         &(struct cgroup_owner){exam->folder.path, exam->folder.id}, &exam->policy,
                         &request, &exam->ceilings, err))
        return false;
    exam->finding = ceilings->fallbacks.count
                        ? arena_printf(exam->arena, "the policy accepts weaker fallbacks for: %s",
                                       strings_join(exam->arena, &ceilings->fallbacks, ", "))
                        : arena_printf(exam->arena, "cgroups v%u hold cpus and memory",
                                       ceilings->cgroup.version);
    return true;
}

static struct jail_plan plan_jail(const struct host_exam *exam)
{
    struct jail_plan plan = monitor_plan_jail(exam->arena, exam->kind, exam->host, &exam->facts);

    plan.rights.memory_max = exam->ceilings.data_limit;
    return plan;
}

/* Asks the monitor for its version in a jail, with no more privileges than a supervisor keeps. */
static bool check_jail(struct host_exam *exam, struct error *err)
{
    AUTO_BUFFER struct buffer version = {0};
    AUTO_JAILED struct jailed jailed = {0};
    struct host_needs needs;
    const char *program = NULL;
    AUTO_CLOSE int reader = -1;
    AUTO_CLOSE int writer = -1;

    if (!need_monitor(exam, err) || !exam->kind->list_files(exam->arena, &needs, err) ||
        !host_read(exam->arena, &needs, exam->host, err) ||
        !process_sibling(exam->arena, "hutch-worker", &program, err) ||
        !process_sibling(exam->arena, "hutch-gate", &program, err) || !privilege_drop(err) ||
        !process_pipe(&reader, &writer, err))
        return false;

    struct jail_plan plan = plan_jail(exam);
    struct jail_command command = {
        .arguments = (const char *[]){needs.items[0].path, "--version", NULL},
        .program = host_find(exam->host, "monitor")->fd,
        .fds = (int[]){-1, writer, writer},
        .fd_count = 3,
        .cgroup = &exam->ceilings.cgroup,
    };
    if (!jail_start(&plan, &command, &jailed, err))
        return false;
    fd_close(&writer);
    if (!fd_read_all(reader, MIB, &version, err))
        return false;

    const char *text = buffer_text(&version);
    exam->finding = arena_printf(exam->arena, "runs %.*s", (int)strcspn(text, "\n"), text);
    exam->has_jail = text_starts_with(text, exam->kind->title);
    return exam->has_jail || error_set(err, ERROR_FAILED, "%s does not start in its jail: %s",
                                       exam->kind->title, text);
}

static bool check_machine(struct host_exam *exam, struct error *err)
{
    if (!exam->has_jail)
        return error_set(err, ERROR_FAILED, "not tried, since there is no jail");
    if (!exam->facts.uses_kvm && exam->kind != &monitor_qemu)
        return error_set(err, ERROR_FAILED, "there is no KVM, which %s needs", exam->kind->title);
    if (!exam->facts.uses_kvm && !exam->policy.allows_emulation)
        return error_set(err, ERROR_FAILED, "there is no KVM, and the policy forbids emulation");

    static const struct disks no_disks;
    const struct monitor_plan plan = {
        .machine = {exam->host, &trial_limits, &no_disks, .emulate = !exam->facts.uses_kvm},
        .jail = plan_jail(exam),
        .cgroup = &exam->ceilings.cgroup,
    };
    exam->finding = exam->facts.uses_kvm ? "a guest runs under KVM" : "a guest runs with --emulate";
    return monitor_try(exam->kind, &plan, err);
}

void host_checks_add(struct arena *arena, struct host_checks *checks, const char *name,
                     const char *finding, const struct error *err)
{
    *list_push(arena, checks) = (struct host_check){
        name, finding != NULL, finding ? finding : arena_text(arena, err->message),
        finding || !*err->help ? NULL : arena_text(arena, err->help)};
}

struct host_checks host_check(struct arena *arena, const char *asked, struct host_survey *survey)
{
    static const struct {
        const char *name;
        bool (*passes)(struct host_exam *exam, struct error *err);
    } table[] = {
        {"policy", check_policy},     {"monitor", check_monitor}, {"records", check_records},
        {"data", check_data},         {"kvm", check_kvm},         {"logout", check_logout},
        {"ceilings", check_ceilings}, {"jail", check_jail},       {"machine", check_machine},
    };
    struct host_exam exam = {arena, &survey->host, asked, .policy = policy_default()};
    struct host_checks checks = {0};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct error err = {0};
        bool is_fine = table[i].passes(&exam, &err);

        host_checks_add(arena, &checks, table[i].name, is_fine ? exam.finding : NULL, &err);
    }
    survey->monitor = exam.kind ? exam.kind->name : NULL;
    ceilings_release(&exam.ceilings);
    run_folder_remove(&exam.folder);
    return checks;
}
