/*
 * Keeps the application from running between a checkpoint and the fresh entropy that follows it.
 *
 * A signal would do that, and so would the cgroup freezer, but both wake a process that waits: its
 * write is cut short, or its call fails with EINTR. So init only takes every processor, at a
 * real-time priority. The kernel would still give ordinary processes a turn after a second of that,
 * so they become real-time ones too, of a lower priority.
 */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/init.h"

#define PROCESSORS_MAX 64
#define INIT_PRIORITY 99

/* A pass that changes nothing ends them. More than two are needed only if init had to wait. */
#define PASSES_MAX 8

static cpu_set_t processors;
static pthread_t spinners[PROCESSORS_MAX];
static size_t spinner_count;
static atomic_size_t spinning;
static atomic_bool is_held;

/* musl refuses these calls, since Linux applies them to one thread. That is what is wanted here. */
static bool schedule(pid_t thread, int policy, int priority)
{
    return syscall(SYS_sched_setscheduler, thread, policy, &priority) == 0;
}

/* A held thread's priority notes its own policy, which a child of its therefore gets back too. */
static bool change_thread(pid_t thread, bool holds)
{
    int found = (int)syscall(SYS_sched_getscheduler, thread);
    int flag = found & SCHED_RESET_ON_FORK;
    int policy = found & ~SCHED_RESET_ON_FORK;
    int priority = 0;

    if (found < 0 || holds == (policy == SCHED_FIFO))
        return false;
    if (holds)
        return schedule(thread, SCHED_FIFO | flag, policy + 1);
    return syscall(SYS_sched_getparam, thread, &priority) == 0 &&
           schedule(thread, (priority - 1) | flag, 0);
}

static pid_t next_id(DIR *folder)
{
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    return 0;
}

static bool change_process(pid_t process, bool holds)
{
    char path[32];
    bool has_changed = false;

    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    for (pid_t thread = 0; (thread = next_id(threads));)
        has_changed |= change_thread(thread, holds);
    if (threads)
        closedir(threads);
    return has_changed;
}

/* Only init and the kernel's threads are in no session. */
static void change_all(bool holds)
{
    bool has_changed = true;

    for (int pass = 0; has_changed && pass < PASSES_MAX; pass++) {
        DIR *all = opendir("/proc");

        need(all != NULL, "list the processes");
        has_changed = false;
        for (pid_t process = 0; (process = next_id(all));)
            has_changed |= getsid(process) > 0 && change_process(process, holds);
        closedir(all);
    }
}

static void *spin(void *unused)
{
    spinning++;
    while (is_held)
        continue;
    return unused;
}

static void pin(pthread_t thread, size_t processor)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(processor, &one);
    pthread_setaffinity_np(thread, sizeof one, &one);
}

void hold_begin(void)
{
    is_held = true;
    sched_getaffinity(0, sizeof processors, &processors);
    pin(pthread_self(), 0);
    need(schedule(0, SCHED_FIFO, INIT_PRIORITY), "take the processors");

    /* A guest that has used up its threads keeps the other processors, which is better than its
     * end. */
    for (size_t i = 1; i < PROCESSORS_MAX; i++)
        if (CPU_ISSET(i, &processors) &&
            pthread_create(&spinners[spinner_count], NULL, spin, NULL) == 0)
            pin(spinners[spinner_count++], i);
    while (spinning < spinner_count)
        sched_yield();
    change_all(true);
}

void hold_end(void)
{
    change_all(false);
    is_held = false;
    while (spinner_count > 0)
        pthread_join(spinners[--spinner_count], NULL);
    spinning = 0;
    schedule(0, SCHED_OTHER, 0);
    sched_setaffinity(0, sizeof processors, &processors);
}
