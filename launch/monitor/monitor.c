/* Starts and ends a jailed monitor of any kind, and judges what its disks have done. */
#include "launch/monitor/monitor.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/processor.h"
#include "base/text.h"
#include "launch/monitor/greeter.h"

/* A shorter span could be all burst. Above this share of a limit, throttling sets the pace. */
#define DISK_SPAN_MS 500
#define DISK_REACHED_PERCENT 80

/* Room for one side to go on while the other works on a piece. */
#define PIPE_SIZE MIB

const struct monitor_kind *monitor_named(const char *name)
{
    static const struct monitor_kind *const kinds[] = {&monitor_qemu, &monitor_builtin};

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i]->name, name))
            return kinds[i];
    return NULL;
}

struct jail_plan monitor_plan_jail(struct arena *arena, const struct monitor_kind *kind,
                                   const struct host *host, const struct jail_facts *facts)
{
    struct filter_rules calls = kind->list_calls(arena, facts->uses_kvm);

    return kind->is_bare ? jail_plan_bare(facts, calls)
                         : jail_plan_monitor(arena, host, facts, calls);
}

bool monitor_make_pipe(int ours, int *ours_out, int *theirs_out, struct error *err)
{
    int ends[2];

    if (!process_pipe(&ends[0], &ends[1], err))
        return false;
    *ours_out = ends[ours];
    *theirs_out = ends[!ours];
    fcntl(*ours_out, F_SETPIPE_SZ, PIPE_SIZE);
    fcntl(*ours_out, F_SETFL, O_NONBLOCK);
    return true;
}

static bool connect_pair(int *ours, int *theirs, struct error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't make a socket for the monitor");
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

static bool make_low_memory(int *fd_out, struct error *err)
{
    *fd_out = memfd_create("memory", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return (*fd_out >= 0 && ftruncate(*fd_out, MACHINE_LOW_MEMORY) == 0 &&
            fcntl(*fd_out, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW) == 0) ||
           error_system(err, "can't make the guest's memory");
}

/* Opening it has brought down a host whose CPU can't virtualize. */
static bool open_kvm(int *fd_out, struct error *err)
{
    if (!processor_can_virtualize())
        return error_set(err, ERROR_FAILED, "this CPU can't virtualize");
    *fd_out = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    return *fd_out >= 0 || error_system(err, "can't use /dev/kvm");
}

static bool start(const struct monitor_plan *plan, int kernel, int root, struct monitor *monitor,
                  struct error *err)
{
    const struct disks *disks = plan->machine.disks;
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int console = -1;
    AUTO_CLOSE int wire = -1;
    AUTO_CLOSE int control = -1;
    AUTO_CLOSE int link = -1;
    AUTO_CLOSE int kvm = -1;

    if ((monitor->kind->is_bare && !open_kvm(&kvm, err)) ||
        (!monitor->kind->maps_state && monitor->memory_fd < 0 &&
         !make_low_memory(&monitor->memory_fd, err)) ||
        !connect_pair(&monitor->console_fd, &console, err) ||
        !connect_pair(&monitor->wire_fd, &wire, err) ||
        !connect_pair(&monitor->control.fd, &control, err) ||
        (plan->machine.has_network && !connect_pair(&monitor->link_fd, &link, err)))
        return false;

    int fds[MACHINE_FD_DISKS + MACHINE_DISKS_MAX] = {
        -1,
        console,
        console,
        [MACHINE_FD_CONSOLE] = console,
        [MACHINE_FD_WIRE] = wire,
        [MACHINE_FD_CONTROL] = control,
        [MACHINE_FD_NETWORK] = link,
        [MACHINE_FD_KERNEL] = kernel,
        [MACHINE_FD_ROOT] = root,
        [MACHINE_FD_MEMORY] = monitor->memory_fd,
        [MACHINE_FD_KVM] = kvm,
    };
    for (size_t i = 0; i < disks->count; i++)
        fds[MACHINE_FD_DISKS + i] = disks->items[i].fd;

    struct jail_command command = {.arguments = monitor->kind->arguments(&arena, &plan->machine),
                                   .program = host_find(plan->machine.host, "monitor")->fd,
                                   .fds = fds,
                                   .fd_count = MACHINE_FD_DISKS + disks->count,
                                   .cgroup = plan->cgroup};
    return jail_start(&plan->jail, &command, &monitor->jailed, err);
}

bool monitor_start(const struct monitor_plan *plan, struct monitor *monitor, struct error *err)
{
    return start(plan, plan->image->kernel_fd, plan->image->root_fd, monitor, err);
}

/* Whatever else comes is the monitor's complaint. */
static bool await_greeting(int console, struct error *err)
{
    char said[sizeof(struct printable)] = "";
    size_t size = 0;

    while (!strchr(said, GREETER_BYTE)) {
        ssize_t count = fd_await(console, POLLIN, MONITOR_PATIENCE_SECONDS)
                            ? read(console, said + size, sizeof said - 1 - size)
                            : 0;
        if (count <= 0)
            return error_set(err, ERROR_FAILED, "the monitor runs no guest%s%s", size ? ": " : "",
                             said);
        size += (size_t)count;
    }
    return true;
}

bool monitor_try(const struct monitor_kind *kind, const struct monitor_plan *plan,
                 struct error *err)
{
    CLEANUP(monitor_close) struct monitor monitor = MONITOR_INIT(kind);
    AUTO_CLOSE int kernel = memfd_create("kernel", MFD_CLOEXEC);
    AUTO_CLOSE int root = memfd_create("root", MFD_CLOEXEC);
    struct bytes greeter = greeter_kernel();

    if (kernel < 0 || root < 0 || ftruncate(root, MIB) < 0)
        return error_system(err, "can't make a guest's files");
    return fd_write(kernel, greeter.data, greeter.size, err) &&
           start(plan, kernel, root, &monitor, err) && await_greeting(monitor.console_fd, err) &&
           kind->pause(&monitor.control, err);
}

void monitor_close(struct monitor *monitor)
{
    jail_end(&monitor->jailed);
    fd_close(&monitor->wire_fd);
    fd_close(&monitor->console_fd);
    fd_close(&monitor->link_fd);
    fd_close(&monitor->memory_fd);
    fd_close(&monitor->control.fd);
    buffer_free(&monitor->control.received);
    monitor->control.questions = monitor->control.answers = 0;
}

static bool is_near(uint64_t before, uint64_t after, uint64_t milliseconds, uint64_t limit)
{
    double rate = 1000 * ((double)after - (double)before) / (double)milliseconds;
    return 100 * rate >= DISK_REACHED_PERCENT * (double)limit;
}

void disk_usage_update(struct disk_usage *usage, const struct disk_counts *counts, uint64_t now,
                       const struct limits *limits)
{
    const struct disk_counts *before = &usage->counts;
    uint64_t span = now - usage->sampled_at;

    usage->is_limit_reached |=
        span >= DISK_SPAN_MS &&
        (is_near(before->bytes, counts->bytes, span, limits->io) ||
         is_near(before->operations, counts->operations, span, machine_operations_limit(limits)));
    usage->counts = *counts;
    usage->sampled_at = now;
}
