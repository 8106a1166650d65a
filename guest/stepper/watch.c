/*
 * Stopping a step as soon as it meets something that it would not meet on a roomy host. One that
 * went on past a failed write, a killed process or a missing call might leave other bytes.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "guest/stepper/stepper.h"

static struct {
    const char *text;
    enum record_stop reason;
} watches[64] = {{"Killed process", STOP_MEMORY}};
static size_t watch_count = 1;

static int kernel_messages;

void watch_begin(void)
{
    kernel_messages = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    need(kernel_messages >= 0 && lseek(kernel_messages, 0, SEEK_END) >= 0, "read", "/dev/kmsg");
}

void watch_add(const char *message)
{
    need(watch_count < COUNT_OF(watches), "watch for", message);
    watches[watch_count].text = strdup(message);
    need(watches[watch_count].text != NULL, "watch for", message);
    watches[watch_count++].reason = STOP_WATCHED;
}

_Noreturn static void stop(enum record_stop reason)
{
    kill(-1, SIGKILL);
    record_finish(RECORD_STOPPED, reason);
}

static void read_kernel_messages(void)
{
    char message[8192];
    ssize_t size = 0;

    /* EPIPE says that some were overwritten, and the next read goes on with the rest. */
    while ((size = read(kernel_messages, message, sizeof message)) > 0 || errno == EPIPE)
        for (size_t i = 0; size > 0 && i < watch_count; i++)
            if (memmem(message, (size_t)size, watches[i].text, strlen(watches[i].text)))
                stop(watches[i].reason);
}

void watch_look(void)
{
    struct sysinfo system = {0};
    struct statfs scratch = {0};

    need(sysinfo(&system) == 0 && statfs(".", &scratch) == 0, "measure", "the step");
    if (system.procs > STEP_PROCESSES_MAX)
        stop(STOP_PROCESSES);
    if (scratch.f_bavail == 0 || scratch.f_ffree == 0)
        stop(STOP_SCRATCH);
    read_kernel_messages();
}
