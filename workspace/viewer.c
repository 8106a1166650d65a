/* Both sides of the viewer's jail. Inside are two files to read, and nothing to open. */
#include "workspace/viewer.h"

#include <errno.h>
#include <fcntl.h>
#include <git2.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/process.h"
#include "launch/confine/jail.h"
#include "workspace/review.h"

enum { VIEWER_FD_SUMMARY = 3, VIEWER_FD_RECORDS, VIEWER_FD_COUNT };

/* The most records, and the comparison of two texts. The records themselves are only mapped. */
#define MEMORY_MAX (2 * GIB)

static struct filter_rule viewer_calls[] = {
    {.calls = "write newfstatat fstat close brk munmap mremap madvise futex getrandom exit_group"},
    {"mmap", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
#ifdef HUTCH_SANITIZE
    {.calls = "sigaltstack"},
#endif
};

bool viewer_show(int summary, int records, const char *format, int out, int *status_out,
                 struct error *err)
{
    AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    AUTO_JAILED struct jailed viewer = {0};
    struct jail_facts facts;

    if (!jail_find_facts(true, &facts, err))
        return false;

    const struct jail_plan plan = jail_plan_own("viewer", &facts);
    const struct jail_command command = {
        .arguments = (const char *[]){VIEWER_NAME, format, NULL},
        .program = program,
        .fds = (int[]){-1, out, STDERR_FILENO, summary, records},
        .fd_count = VIEWER_FD_COUNT,
        .cgroup = &(struct cgroup){0},
    };
    if (!jail_start(&plan, &command, &viewer, err) || !process_wait(viewer.pid, status_out, err))
        return false;
    close(viewer.pidfd);
    viewer = (struct jailed){0};
    return *status_out <= STATUS_FAILED ||
           error_set(err, ERROR_FAILED, "the viewer of the changes ended with status %d",
                     *status_out);
}

static bool view(struct arena *arena, const char *format, bool *is_whole_out, struct error *err)
{
    AUTO_BUFFER struct buffer summary = {0};
    struct change_set set = {.arena = arena};
    const struct jail_rights rights = {
        .calls = {viewer_calls, .count = COUNT_OF(viewer_calls)},
#ifndef HUTCH_SANITIZE /* the sanitizers reserve far more */
        .memory_max = MEMORY_MAX,
#endif
        .leaves_root = true,
    };

    prctl(PR_SET_NAME, VIEWER_NAME);
    git_libgit2_init();
    return fd_read_all(VIEWER_FD_SUMMARY, CHANGE_SUMMARY_SIZE_MAX, &summary, err) &&
           change_summary_parse(arena, buffer_bytes(&summary), &set.summary, err) &&
           (jail_close(&rights, err) || error_wrap(err, "can't build the viewer's jail")) &&
           change_set_read(&set, VIEWER_FD_RECORDS, err) &&
           review_write(stdout, format, &set, is_whole_out, err);
}

/* Exit handlers would need system calls that are gone. */
int viewer_main(const char *format)
{
    static struct arena arena;
    bool is_whole = false;
    struct error err = {0};

    if (getpid() != 1) {
        fputs(VIEWER_NAME " is started by hutch changes\n", stderr);
        return STATUS_FAILED;
    }
    if (view(&arena, format, &is_whole, &err))
        _exit(is_whole ? STATUS_FINE : STATUS_NO);

    /* The first process of a namespace does not die of SIGPIPE, as others would. */
    if (err.system_errno != EPIPE)
        error_print(&err);
    _exit(STATUS_FAILED);
}
