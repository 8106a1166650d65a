/* Lets the executor import its modules before anything of a run has come, and later hands that
 * over. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "guest/init.h"

static int questions, answers;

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
    return application;
}

void preload_finish(const char *workdir)
{
    FILE *out = fdopen(questions, "w");

    need(out != NULL, "reach the executor");
    fwrite(workdir, 1, strlen(workdir) + 1, out);
    for (char **variable = environ; *variable; variable++)
        fwrite(*variable, 1, strlen(*variable) + 1, out);
    need(fclose(out) == 0, "reach the executor");
    await_executor();
    close(answers);
}
