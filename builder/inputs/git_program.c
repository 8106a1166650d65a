/* Running the user's own git. */
#include "builder/inputs/git_program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/text.h"
#include "builder/fetch/download.h"
#include "builder/fetch/retry.h"
#include "builder/inputs/git_complaint.h"
#include "verify/signer.h"

#define OUTPUT_SIZE_MAX (16 * MIB) /* hutch asks for a few refs or settings */
#define COMPLAINT_SIZE_MAX (8 * KIB)
#define SILENT_ATTEMPTS 2

void git_program_export(struct git_program *git, const char *name, const char *value)
{
    const char *prefix = arena_printf(git->arena, "%s=", name);
    size_t kept = 0;

    LIST_EACH (variable, &git->environment)
        if (!text_starts_with(*variable, prefix))
            git->environment.items[kept++] = *variable;
    git->environment.count = kept;
    if (value)
        *list_push(git->arena, &git->environment) = arena_printf(git->arena, "%s%s", prefix, value);
}

void git_program_set(struct git_program *git, const char *key, const char *value)
{
    struct arena *arena = git->arena;
    uint64_t index = git->setting_count++;

    git_program_export(git, arena_printf(arena, "GIT_CONFIG_KEY_%" PRIu64, index), key);
    git_program_export(git, arena_printf(arena, "GIT_CONFIG_VALUE_%" PRIu64, index), value);
    git_program_export(git, "GIT_CONFIG_COUNT", arena_printf(arena, "%" PRIu64, index + 1));
}

bool git_program_open(struct arena *arena, struct git_program *git_out, struct error *err)
{
    /* Those without a value point into another repository when hutch runs from one of its hooks. */
    static const char *const variables[][2] = {
        {"GIT_ALTERNATE_OBJECT_DIRECTORIES"},
        {"GIT_COMMON_DIR"},
        {"GIT_CONFIG"},
        {"GIT_DIR"},
        {"GIT_GRAFT_FILE"},
        {"GIT_INDEX_FILE"},
        {"GIT_NAMESPACE"},
        {"GIT_OBJECT_DIRECTORY"},
        {"GIT_QUARANTINE_PATH"},
        {"GIT_SHALLOW_FILE"},
        {"GIT_WORK_TREE"},
        {"GCM_INTERACTIVE", "never"},
        {"GIT_NO_LAZY_FETCH", "1"}, /* a partial clone would run what its own settings name */
        {"GIT_NO_REPLACE_OBJECTS", "1"},
        {"GIT_TERMINAL_PROMPT", "0"},
        {"LC_ALL", "C"},
    };
    const char *count = getenv("GIT_CONFIG_COUNT");

    *git_out = (struct git_program){.arena = arena, .path = process_find(arena, "git")};
    if (!git_out->path) {
        error_set(err, ERROR_FAILED, "git is not installed");
        return error_help(err, "install it, or give a bundle with --sources");
    }
    if (count && count[0] && !text_to_number(count, &git_out->setting_count))
        return error_set(err, ERROR_FAILED, "GIT_CONFIG_COUNT is \"%s\", which is no number",
                         text_printable(count).s);
    for (char **each = environ; *each; each++)
        if (!signer_owns_variable(arena_copy(arena, *each, strcspn(*each, "="))))
            *list_push(arena, &git_out->environment) = *each;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        git_program_export(git_out, variables[i][0], variables[i][1]);
    if (!getenv("SSH_ASKPASS_REQUIRE"))
        git_program_export(git_out, "SSH_ASKPASS_REQUIRE", "never");
    return true;
}

static void kill_own_group(int number)
{
    (void)number;
    kill(0, SIGKILL);
}

/*
 * Runs in a child of hutch, and gives git's status. It leads a session, which has no terminal for
 * ssh to ask on, and it stays so that git's own children end too when hutch is killed.
 */
static int keep_git(const char *path, const struct process_plan *plan, pid_t parent)
{
    struct rlimit size;
    int status = 0;

    if (setsid() < 0 || signal(SIGTERM, kill_own_group) == SIG_ERR ||
        prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent ||
        !process_place_fds(plan->fds, plan->fd_count, open("/dev/null", O_RDWR | O_CLOEXEC)) ||
        getrlimit(RLIMIT_FSIZE, &size) < 0)
        return 126;
    size.rlim_cur = SMALLER(size.rlim_cur, DOWNLOAD_SIZE_MAX);

    pid_t pid = setrlimit(RLIMIT_FSIZE, &size) < 0 ? -1 : fork();
    if (pid == 0)
        execve(path, (char *const *)plan->arguments, (char *const *)plan->environment);
    if (pid <= 0 || close_range(0, ~0U, 0) < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return 126;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static bool start(const struct git_program *git, const char *const *arguments, const int fds[3],
                  pid_t *pid_out, struct error *err)
{
    /* As arguments, these outrank every other setting. */
    static const char *const settings[] = {
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "fetch.unpackLimit=1", /* so that all is one file, and under the limit on its size */
        "maintenance.auto=false",
    };
    AUTO_ARENA struct arena arena = {0};
    struct strings words = {0}, environment = {0};
    pid_t parent = getpid();

    *list_push(&arena, &words) = "git";
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        *list_push(&arena, &words) = "-c";
        *list_push(&arena, &words) = settings[i];
    }
    for (; *arguments; arguments++)
        *list_push(&arena, &words) = *arguments;
    *list_push(&arena, &words) = NULL;
    LIST_EACH (variable, &git->environment)
        *list_push(&arena, &environment) = *variable;
    *list_push(&arena, &environment) = NULL;

    if ((*pid_out = fork()) == 0)
        _exit(keep_git(git->path, &(struct process_plan){words.items, environment.items, fds, 3},
                       parent));
    return *pid_out > 0 || error_system(err, "can't start git");
}

bool git_program_start(const struct git_program *git, const char *const *arguments, int socket,
                       pid_t *pid_out, struct error *err)
{
    return start(git, arguments, (int[]){socket, socket, -1}, pid_out, err);
}

void git_program_end(pid_t pid)
{
    /* Itself first, since it may be about to make the group. */
    kill(pid, SIGKILL);
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

struct git_attempt {
    struct buffer printed, complaint;
    struct progress *progress;
    bool is_silent;
    int status;
};

static void git_attempt_free(struct git_attempt *attempt)
{
    buffer_free(&attempt->printed);
    buffer_free(&attempt->complaint);
}

static void take_ready(struct pollfd *pipe, struct buffer *into)
{
    if (!pipe->revents)
        return;
    ssize_t count = TEMP_FAILURE_RETRY(read(pipe->fd, buffer_reserve(into, 4 * KIB), 4 * KIB));
    if (count > 0)
        buffer_commit(into, (size_t)count);
    else
        pipe->fd = -1;
}

/* Drops whole lines, since half of an address would not be known for one. */
static void shorten(struct buffer *complaint)
{
    while (complaint->size > COMPLAINT_SIZE_MAX)
        buffer_consume(complaint, SMALLER(strcspn(complaint->data, "\r\n") + 1, complaint->size));
}

/*
 * Reads until git has ended or is silent. The pipes may stay open for longer, in a shared ssh
 * connection. Seconds are counted one by one, so that a suspended hutch does not blame the server.
 */
static bool listen_to(pid_t pid, int printed, int complaint, struct git_attempt *attempt,
                      struct error *err)
{
    AUTO_CLOSE int end = pidfd_open(pid, 0);
    struct pollfd fds[] = {{printed, POLLIN, 0}, {complaint, POLLIN, 0}, {end, POLLIN, 0}};
    uint64_t done = 0, total = 0;

    if (end < 0)
        return error_system(err, "can't watch git");
    for (unsigned quiet = 0; quiet < GIT_SILENCE_SECONDS;) {
        long ready = TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), 1000));
        if (ready < 0)
            return error_system(err, "can't watch git");
        if (fds[2].revents && poll(fds, 2, 0) == 0)
            return true;
        quiet = ready ? 0 : quiet + 1;
        take_ready(&fds[0], &attempt->printed);
        take_ready(&fds[1], &attempt->complaint);
        if (attempt->printed.size > OUTPUT_SIZE_MAX)
            return error_set(err, ERROR_FAILED, "git printed more than %s",
                             units_size(OUTPUT_SIZE_MAX).s);
        shorten(&attempt->complaint);
        git_complaint_progress(buffer_text(&attempt->complaint), &done, &total);
        progress_update(attempt->progress, done, total);
    }
    attempt->is_silent = true;
    return true;
}

static bool make_attempt(const struct git_program *git, const char *const *arguments,
                         struct git_attempt *attempt, struct error *err)
{
    AUTO_CLOSE int printed = -1;
    AUTO_CLOSE int complaint = -1;
    AUTO_CLOSE int its_stdout = -1;
    AUTO_CLOSE int its_stderr = -1;
    pid_t pid = -1;

    if (!process_pipe(&printed, &its_stdout, err) || !process_pipe(&complaint, &its_stderr, err) ||
        !start(git, arguments, (int[]){-1, its_stdout, its_stderr}, &pid, err))
        return false;

    bool has_listened = listen_to(pid, printed, complaint, attempt, err);
    if (has_listened && !attempt->is_silent)
        return process_wait(pid, &attempt->status, err);
    git_program_end(pid);
    return has_listened;
}

static bool explain(struct git_program *git, const struct git_attempt *attempt, struct error *err)
{
    const char *said = git_complaint_summary(git->arena, buffer_text(&attempt->complaint));
    const char *help = git_complaint_help(buffer_text(&attempt->complaint));

    git->has_met_silence = attempt->is_silent;
    if (attempt->is_silent) {
        error_set(err, ERROR_FAILED, "git made no progress for %d seconds", GIT_SILENCE_SECONDS);
        return error_help(err, "see whether `git ls-remote` reaches it without asking anything");
    }
    if (said[0])
        error_set(err, ERROR_FAILED, "git says: %s", said);
    else
        error_set(err, ERROR_FAILED, "git ended with status %d", attempt->status);
    return help && error_help(err, "%s", help);
}

static bool run(struct git_program *git, const char *const *arguments, struct progress *progress,
                struct bytes *out, struct error *err)
{
    for (unsigned attempts = 1, silences = 0;; attempts++) {
        CLEANUP(git_attempt_free) struct git_attempt attempt = {.progress = progress};

        if (!make_attempt(git, arguments, &attempt, err))
            return false;
        if (!attempt.is_silent && attempt.status == 0) {
            *out = (struct bytes){
                arena_copy(git->arena, buffer_text(&attempt.printed), attempt.printed.size),
                attempt.printed.size};
            return true;
        }
        bool may_pass = attempt.is_silent ? ++silences < SILENT_ATTEMPTS
                                          : git_complaint_may_pass(buffer_text(&attempt.complaint));
        struct retry_case failure = {may_pass ? RETRY_FAULT : RETRY_NEVER, .attempts = attempts};
        uint64_t delay_ms = 0;

        if (!retry_decide(&failure, &delay_ms))
            return explain(git, &attempt, err);
        poll(NULL, 0, (int)delay_ms);
    }
}

bool git_program_run(struct git_program *git, const char *const *arguments, struct bytes *out,
                     struct error *err)
{
    struct progress progress = progress_start("downloading a git repository");
    struct bytes ignored;

    git->has_met_silence = false;
    bool is_fine = run(git, arguments, &progress, out ? out : &ignored, err);
    progress_finish(&progress, is_fine);
    return is_fine;
}
