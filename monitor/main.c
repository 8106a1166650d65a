/* hutch-monitor: a KVM monitor for exactly hutch's machine. The supervisor starts it, in a jail. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/version.h"
#include "monitor/vm.h"

/* The least is where a kernel is loaded. With the most, a page's number has 32 bits. */
#define RAM_MIN ((uint64_t)16 << 20)
#define RAM_MAX ((uint64_t)8 << 40)

static bool read_number(const char *text, const char *name, uint64_t least, uint64_t most,
                        uint64_t *number_out, struct error *err)
{
    char *end = NULL;

    *number_out = strtoull(text, &end, 10);
    return (!*end && *number_out >= least && *number_out <= most) ||
           error_set(err, ERROR_USAGE, "the machine's %s must be from %" PRIu64 " to %" PRIu64,
                     name, least, most);
}

static bool read_arguments(struct vm *vm, char **words, struct error *err)
{
    uint64_t ram = 0, cpus = 0, ports = 0;

    if (!read_number(words[MONITOR_ARGUMENT_RAM], "RAM", RAM_MIN, RAM_MAX, &ram, err) ||
        !read_number(words[MONITOR_ARGUMENT_CPUS], "vCPUs", 1, MACHINE_CPUS_MAX, &cpus, err) ||
        !read_number(words[MONITOR_ARGUMENT_PORTS], "ports", 1, PORTS_MAX, &ports, err) ||
        !read_number(words[MONITOR_ARGUMENT_BYTES_PER_SECOND], "bytes a second", 1, UINT64_MAX,
                     &vm->throttle.bytes_per_second, err) ||
        !read_number(words[MONITOR_ARGUMENT_OPERATIONS_PER_SECOND], "operations a second", 1,
                     UINT64_MAX, &vm->throttle.operations_per_second, err))
        return false;
    vm->bus.memory.size = ram / PAGE_BYTES * PAGE_BYTES;
    vm->cpu_count = (unsigned)cpus;
    return sockets_open(vm, (unsigned)ports, err) &&
           disks_open(vm, words[MONITOR_ARGUMENT_DISKS], err);
}

/* After this, the guest can run. */
static bool close_jail(struct vm *vm, struct error *err)
{
    close(MACHINE_FD_KVM);
    close(MACHINE_FD_KERNEL);
    if (!threads_start(vm, err) || !filter_close(err))
        return false;
    threads_resume(vm);
    return true;
}

static bool boot(struct vm *vm, char **words, struct error *err)
{
    return read_arguments(vm, words, err) && vm_create(vm, err) &&
           vm_boot(vm, words[MONITOR_ARGUMENT_KERNEL], err) && close_jail(vm, err);
}

/* Nobody reads the console yet, so a failure is the answer to the supervisor's request. */
static bool restore(struct vm *vm, char **words, struct error *err)
{
    struct monitor_request request;
    int layers[MONITOR_LAYERS_MAX];
    bool is_made = read_arguments(vm, words, err) && vm_create(vm, err);

    control_await_start(vm, is_made ? "" : err->message, layers, &request);

    bool is_running = is_made && snapshot_restore(vm, layers, err) && close_jail(vm, err);
    control_answer(vm, &request, is_running ? "" : err->message);
    return is_running;
}

int main(int count, char **words)
{
    static struct vm vm = {
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .resumed = PTHREAD_COND_INITIALIZER,
        .stood_still = PTHREAD_COND_INITIALIZER,
        .disks_called = PTHREAD_COND_INITIALIZER,
    };
    struct error err;

    if (count == 2 && strcmp(words[1], "--version") == 0)
        return puts("hutch-monitor " HUTCH_VERSION) < 0;
    if (count != MONITOR_ARGUMENT_COUNT ||
        strcmp(words[MONITOR_ARGUMENT_PROTOCOL], MONITOR_PROTOCOL) != 0) {
        error_set(&err, ERROR_USAGE,
                  "only hutch " HUTCH_VERSION
                  " can start this, with `hutch run --monitor builtin`");
        threads_fail(&err);
    }

    /* Some kernels name a program for the descriptor that it was started from. */
    prctl(PR_SET_NAME, "hutch-monitor");
    if (!(strcmp(words[MONITOR_ARGUMENT_START], "boot") == 0 ? boot : restore)(&vm, words, &err))
        threads_fail(&err);
    for (;;) {
        sockets_serve(&vm);
        control_serve(&vm);
    }
}
