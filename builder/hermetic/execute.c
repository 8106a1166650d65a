/* Running a step's program to its end. */
#include "builder/hermetic/execute.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/progress.h"

#define FEED_PIPE_SIZE (1 << 20) /* the most that Linux gives an ordinary user */
#define REDRAW_MS 250

struct feeder {
    const struct step_feed *feed;
    int fd;
    bool has_failed;
    struct error err;
};

static void *run_feeder(void *argument)
{
    struct feeder *feeder = argument;
    sigset_t broken_pipe;

    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);

    /* A step may stop reading; its exit status says whether that was a failure. */
    if (feeder->feed->write &&
        !feeder->feed->write(feeder->feed->context, feeder->fd, &feeder->err))
        feeder->has_failed = feeder->err.system_errno != EPIPE;
    fd_close(&feeder->fd);
    return NULL;
}

static bool start(const struct execution *execution, int *input_out, int *output_out,
                  pid_t *pid_out, struct error *err)
{
    AUTO_CLOSE int its_input = -1;
    AUTO_CLOSE int its_output = -1;

    if (!process_pipe(&its_input, input_out, err) || !process_pipe(output_out, &its_output, err))
        return false;
    fcntl(its_input, F_SETPIPE_SZ, FEED_PIPE_SIZE);

    int fds[] = {its_input, its_output, execution->errors < 0 ? its_output : execution->errors};
    struct process_plan plan = {execution->arguments, execution->environment, fds, COUNT_OF(fds)};
    return process_start(&plan, pid_out, err);
}

/* Keeps PROGRESS moving even while nothing comes. */
static bool follow(const struct execution *execution, int from, const struct step_log *log,
                   struct progress *progress, struct error *err)
{
    struct pollfd readable = {.fd = from, .events = POLLIN};
    char piece[64 * KIB];

    for (;;) {
        progress_update(progress, log->done, log->total);
        if (poll(&readable, 1, REDRAW_MS) <= 0)
            continue;

        ssize_t size = TEMP_FAILURE_RETRY(read(from, piece, sizeof piece));
        if (size <= 0)
            return size == 0 || error_system(err, "can't read its output");
        if (!execution->read(execution->reader, piece, (size_t)size, err))
            return false;
    }
}

bool execution_run(const struct execution *execution, const struct step_log *log, int *status_out,
                   struct error *err)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int output = -1;
    struct error unreported;
    pthread_t thread;
    pid_t pid;

    if (!start(execution, &input, &output, &pid, err))
        return false;

    struct progress progress = progress_start(execution->title);
    struct feeder feeder = {.feed = &execution->feed, .fd = take_fd(&input)};
    errno = pthread_create(&thread, NULL, run_feeder, &feeder);
    bool has_thread = errno == 0 || error_system(err, "can't start a thread");
    bool is_fine = has_thread && follow(execution, output, log, &progress, err);

    if (!is_fine)
        kill(pid, SIGKILL);
    is_fine = process_wait(pid, status_out, is_fine ? err : &unreported) && is_fine;
    if (has_thread)
        pthread_join(thread, NULL);
    fd_close(&feeder.fd);

    /* Whatever the step made of half its input, the cause is the feed's. */
    if (is_fine && feeder.has_failed) {
        *err = feeder.err;
        is_fine = false;
    }
    progress_finish(&progress,
                    is_fine && *status_out == 0 &&
                        (!execution->has_succeeded || execution->has_succeeded(execution->reader)));
    return is_fine;
}
