/* Where a check works, and the process that clears up after it. */
#include "check/site.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/message.h"
#include "builder/store/scratch.h"
#include "check/canary.h"
#include "check/watch.h"
#include "launch/confine/jail.h"
#include "verify/policy.h"
#include "verify/signer.h"

/* Far more than any command prints that a trial runs. */
#define OUTPUT_MAX MIB

bool site_consult_host(struct check *check, const char *monitor_flag, struct error *err)
{
    struct jail_facts facts;
    struct policy policy;
    struct error cause = {0};
    const char *monitor = NULL;

    if (!policy_load(check->arena, &policy, err) ||
        !monitor_choose(
            &(struct monitor_wishes){policy.monitor, monitor_flag, .emulate = check->emulate},
            &monitor, err))
        return false;
    check->monitor = monitor_named(monitor);
    check->fallbacks = policy.fallbacks;
    check->platform = platform_detect(check->arena);
    if (check->emulate && !policy.allows_emulation)
        check->obstacle = "this host's policy forbids --emulate";
    else if (!jail_find_facts(check->emulate, &facts, &cause))
        check->obstacle = arena_printf(check->arena, "%s%s%s", cause.message,
                                       cause.help[0] ? "; " : "", cause.help);
    return true;
}

bool site_set_policy(const struct check *check, const char *members, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_printf(&text,
                  "{\"monitor\": \"%s\", \"host_steps\": %s, \"fallbacks\": ", check->monitor->name,
                  check->allows_host_steps ? "true" : "false");
    json_put_strings(&(struct json_writer){.out = &text}, NULL, &check->fallbacks);
    buffer_printf(&text,
                  ", \"private\": [\"" CANARY_HOST "/32\", \"" CANARY_OTHER_HOST "/32\"]%s%s}",
                  members ? ", " : "", members ? members : "");
    return file_write("config/hutch/policy.json", buffer_bytes(&text), 0600, DRAFT_REPLACE, err);
}

bool site_command(struct arena *arena, const char *program, const char *words,
                  struct strings *arguments_out, struct error *err)
{
    struct strings split = strings_split(arena, words, " ");

    *arguments_out = (struct strings){0};
    if (!process_sibling(arena, program, list_push(arena, arguments_out), err))
        return false;
    LIST_EACH (word, &split)
        *list_push(arena, arguments_out) = *word;
    *list_push(arena, arguments_out) = NULL;
    return true;
}

bool site_try(struct check *check, const char *words, struct process_output *output_out,
              struct error *err)
{
    struct strings arguments;

    return site_command(check->arena, "hutch", words, &arguments, err) &&
           process_capture(check->arena, arguments.items, bytes_of_text(""), OUTPUT_MAX, output_out,
                           err);
}

bool site_run(struct check *check, const char *words, struct process_output *output_out,
              struct error *err)
{
    struct process_output unwanted;
    struct process_output *output = output_out ? output_out : &unwanted;

    return site_try(check, words, output, err) &&
           (output->status == 0 || error_set(err, ERROR_FAILED, "`hutch %s` ended with %d: %s",
                                             words, output->status, output->errors.data));
}

/*
 * Only for one who could edit the system's policy anyway. It is hidden in a mount namespace that
 * holds nothing but the check, so no launcher needs a way around it, and all others still see it.
 */
static bool set_system_policy_aside(struct arena *arena, struct error *err)
{
    struct stat status;

    if (stat(POLICY_SYSTEM_PATH, &status) < 0 || status.st_uid != geteuid())
        return true;
    if (unshare(CLONE_NEWNS) < 0)
        return errno == EPERM || error_system(err, "can't make a mount namespace");
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("check", path_parent(arena, POLICY_SYSTEM_PATH), "tmpfs", MS_RDONLY, "mode=0755") < 0)
        return error_system(err, "can't set " POLICY_SYSTEM_PATH " aside");
    message_note("this check's own probes run without " POLICY_SYSTEM_PATH);
    return true;
}

/* As the own key of the site's user, it is trusted here and nowhere else. */
static bool furnish(struct check *check, struct error *err)
{
    const char *public = NULL;
    struct public_key key;
    struct policy policy;

    if (chdir(check->folder) < 0)
        return error_system(err, "can't enter %s", text_printable(check->folder).s);
    if (!folder_make(path_parent(check->arena, SITE_KEY), 0700, err) ||
        !key_path(check->arena, KEY_IMAGES, ".pub", &public, err) ||
        !signer_make(SITE_KEY, public, false, &key, err) ||
        !signer_load(SITE_KEY, &check->key, err) || !policy_load(check->arena, &policy, err))
        return false;
    check->allows_host_steps = policy.allows_host_steps;
    if (!check->obstacle &&
        (!set_system_policy_aside(check->arena, err) || !policy_load(check->arena, &policy, err)))
        return false;
    check->has_proxy = policy.proxy != NULL;
    if (policy.require > 0 && !check->obstacle)
        check->obstacle =
            POLICY_SYSTEM_PATH " sets \"require\", so a throwaway key can't be trusted; only root "
                               "can set that aside, with `sudo hutch check`";
    return site_set_policy(check, NULL, err);
}

static _Noreturn void work_there(struct check *check, site_work *work, void *context)
{
    struct error err = {0};
    int status = STATUS_FAILED;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    if (!furnish(check, &err) || !work(check, context, &status, &err)) {
        error_print(&err);
        status = STATUS_FAILED;
    }
    fflush(stdout);
    _exit(status);
}

/* Returns the signal that came first, or 0 once the worker has ended. */
static int await(pid_t worker, const sigset_t *signals, int *status_out)
{
    for (;;) {
        int number = sigwaitinfo(signals, NULL);

        if (number > 0 && number != SIGCHLD)
            return number;
        if (waitpid(worker, status_out, WNOHANG) == worker)
            return 0;
    }
}

/* Orphans come to this process. SPARED are those that a shell started before it became hutch. */
static void end_children(struct arena *arena, const struct pids *spared)
{
    for (bool found_any = true; found_any;) {
        struct pids children = watch_children(arena, getpid());

        found_any = false;
        LIST_EACH (child, &children) {
            bool is_spared = false;
            LIST_EACH (other, spared)
                is_spared |= *other == *child;
            if (!is_spared && kill(*child, SIGKILL) == 0)
                found_any |= waitpid(*child, NULL, 0) > 0;
        }
    }
}

static void use_homes_in(struct arena *arena, const char *folder)
{
    setenv("XDG_CONFIG_HOME", path_join(arena, folder, "config"), 1);
    setenv("XDG_STATE_HOME", path_join(arena, folder, "state"), 1);
}

/* Listing a site's runs sweeps up the cgroups of those that were killed. */
static void release_cgroups(const char *folder)
{
    AUTO_ARENA struct arena arena = {0};
    struct error cause;

    use_homes_in(&arena, folder);
    if (!site_run(&(struct check){.arena = &arena}, "ps", NULL, &cause))
        message_warning("%s", cause.message);
}

static bool clear_up(struct check *check, const struct pids *spared, struct error *err)
{
    end_children(check->arena, spared);
    release_cgroups(check->folder);
    return folder_remove(check->folder, err);
}

/* The check enters its folder, so a relative $TMPDIR is resolved first. */
static bool make_folder(struct check *check, int *lock_out, struct error *err)
{
    const char *parent = getenv("TMPDIR");
    char resolved[PATH_MAX];

    parent = parent && *parent ? parent : "/tmp";
    if (!realpath(parent, resolved))
        return error_system(err, "can't make a folder in %s", text_printable(parent).s);
    setenv("TMPDIR", resolved, 1);
    if (!scratch_make_outside(check->arena, "hutch-check-", release_cgroups, &check->folder,
                              lock_out, err))
        return false;
    use_homes_in(check->arena, check->folder);
    return true;
}

/* A signal that is ignored, as under nohup, stays so. */
static sigset_t awaited_signals(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action;
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, endings[i]);
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&set, SIGCHLD);
    return set;
}

bool site_visit(struct check *check, site_work *work, void *context, int *status_out,
                struct error *err)
{
    struct pids spared = watch_children(check->arena, getpid());
    sigset_t signals = awaited_signals();
    sigset_t before;
    AUTO_CLOSE int lock = -1;
    int status = 0;

    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!make_folder(check, &lock, err))
        return false;

    pid_t worker = fork();
    if (worker == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        work_there(check, work, context);
    }
    bool is_fine = worker > 0 || error_system(err, "can't start a process");
    int interruption = is_fine ? await(worker, &signals, &status) : 0;

    is_fine = clear_up(check, &spared, err) && is_fine;
    if (interruption)
        raise(interruption);
    sigprocmask(SIG_SETMASK, &before, NULL);
    *status_out = WEXITSTATUS(status);
    return is_fine &&
           (WIFEXITED(status) ||
            error_set(err, ERROR_FAILED, "the check died of signal %d", WTERMSIG(status)));
}
