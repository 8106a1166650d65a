/* Lets the executor import its modules before anything of a run has come, and later hands that
 * over. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/init.h"

/* From <linux/mount.h>, which musl does not ship. */
#define MOUNT_FOLLOWS_NO_LINKS 0x200000
#define MOUNT_AND_BENEATH 0x8000

static int questions, answers;

static void follow_links(const char *mount, unsigned flags, bool follows)
{
    const uint64_t set_and_cleared[4] = {follows ? 0 : MOUNT_FOLLOWS_NO_LINKS,
                                         follows ? MOUNT_FOLLOWS_NO_LINKS : 0};

    need(syscall(SYS_mount_setattr, AT_FDCWD, mount, flags, set_and_cleared,
                 sizeof set_and_cleared) == 0,
         "change how %s is mounted", mount);
}

/* The executor answers with a NUL byte, or else says what went wrong and ends. */
static void await_executor(void)
{
    char answer[512] = "the executor ended while it preloaded";

    ssize_t size = read(answers, answer, sizeof answer - 1);
    if (size > 0)
        answer[size] = '\0';
    if (*answer)
        port_finish(&(struct wire_exit){.kind = WIRE_EXIT_FAILED}, answer);
}

struct application preload_start(char **arguments, const char *workdir,
                                 const struct wire_start *start)
{
    int down[2], up[2];

    need(pipe2(down, O_CLOEXEC) == 0 && pipe2(up, O_CLOEXEC) == 0, "make a pipe");
    questions = down[1];
    answers = up[0];

    /* A grant's folder may not be there yet. */
    struct application application = application_start(
        arguments, access(workdir, F_OK) == 0 ? workdir : "/", start, (int[]){down[0], up[1]});
    close(down[0]);
    close(up[1]);
    await_executor();

    /* Init has yet to mount the grants, and the modules may have left links where those belong. */
    follow_links("/", MOUNT_AND_BENEATH, false);
    follow_links("/", 0, true);
    follow_links("/proc", 0, true);
    return application;
}

void preload_finish(const char *workdir)
{
    FILE *out = fdopen(questions, "w");

    follow_links("/", MOUNT_AND_BENEATH, true);
    need(out != NULL, "reach the executor");
    fwrite(workdir, 1, strlen(workdir) + 1, out);
    for (char **variable = environ; *variable; variable++)
        fwrite(*variable, 1, strlen(*variable) + 1, out);
    need(fclose(out) == 0, "reach the executor");
    await_executor();
    close(answers);
}
