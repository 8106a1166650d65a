/* One jailed QEMU: its sockets, the end of its console, and what its disks have done. */
#include "launch/monitor/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* Room for a panic's report, or for the kernel's note on who it killed for memory. */
#define CONSOLE_KEPT (8 * KIB)
/* Reading costs the host time outside the run's cgroup, so a flood is left unread. */
#define CONSOLE_READ_MAX (4 * MIB)

/* A shorter span could be all burst. Above this share of a limit, throttling sets the pace. */
#define DISK_SPAN_MS 500
#define DISK_REACHED_PERCENT 80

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
    return (ftruncate(*fd_out, MACHINE_LOW_MEMORY) == 0 &&
            fcntl(*fd_out, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW) == 0) ||
           error_system(err, "can't make the guest's memory");
}

bool monitor_start(struct arena *arena, const struct monitor_plan *plan, struct monitor *monitor,
                   struct error *err)
{
    const struct disks *disks = plan->machine.disks;
    AUTO_CLOSE int console = -1;
    AUTO_CLOSE int wire = -1;
    AUTO_CLOSE int qmp = -1;

    if ((monitor->memory_fd < 0 && !make_low_memory(&monitor->memory_fd, err)) ||
        !connect_pair(&monitor->console_fd, &console, err) ||
        !connect_pair(&monitor->wire_fd, &wire, err) || !connect_pair(&monitor->qmp.fd, &qmp, err))
        return false;

    int fds[MACHINE_FD_DISKS + MACHINE_DISKS_MAX] = {
        -1,
        console,
        console,
        [MACHINE_FD_CONSOLE] = console,
        [MACHINE_FD_WIRE] = wire,
        [MACHINE_FD_QMP] = qmp,
        [MACHINE_FD_NETWORK] = plan->machine.has_network ? plan->network_fd : -1,
        [MACHINE_FD_KERNEL] = plan->image->kernel_fd,
        [MACHINE_FD_ROOT] = plan->image->root_fd,
        [MACHINE_FD_MEMORY] = monitor->memory_fd,
    };
    for (size_t i = 0; i < disks->count; i++)
        fds[MACHINE_FD_DISKS + i] = disks->items[i].fd;

    struct jail_command command = {machine_arguments(arena, &plan->machine), fds,
                                   MACHINE_FD_DISKS + disks->count, plan->ceilings};
    monitor->disk_usage.sampled_at = clock_milliseconds();
    return jail_start(plan->jail, &command, &monitor->jailed, err);
}

void monitor_read_console(struct monitor *monitor)
{
    struct buffer *console = &monitor->console;

    while (monitor->console_fd >= 0) {
        ssize_t count = recv(monitor->console_fd, buffer_reserve(console, CONSOLE_KEPT),
                             CONSOLE_KEPT, MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN)
            return;
        buffer_commit(console, (size_t)LARGER(count, 0));
        buffer_consume(console, console->size - SMALLER(console->size, CONSOLE_KEPT));
        monitor->console_total += (uint64_t)LARGER(count, 0);
        if (count <= 0 || monitor->console_total > CONSOLE_READ_MAX)
            fd_close(&monitor->console_fd);
    }
}

static uint64_t add_counts(uint64_t sum, const cJSON *stats, const char *reads, const char *writes)
{
    uint64_t read = 0;
    uint64_t written = 0;
    struct error ignored;

    if (json_need_number(stats, reads, &read, &ignored) &&
        json_need_number(stats, writes, &written, &ignored))
        sum += read + written;
    return SMALLER(sum, UNITS_MAX);
}

static bool is_near(uint64_t before, uint64_t after, uint64_t milliseconds, uint64_t limit)
{
    double rate = 1000 * ((double)after - (double)before) / (double)milliseconds;
    return 100 * rate >= DISK_REACHED_PERCENT * (double)limit;
}

void monitor_sample_disks(struct monitor *monitor, const struct limits *limits)
{
    AUTO_ARENA struct arena arena = {0};
    const struct disk_usage before = monitor->disk_usage;
    struct disk_usage after = {0};
    const cJSON *devices = NULL;
    struct error ignored;

    /* The figures only inform. The limit holds whether or not the monitor gives them. */
    if (!qmp_call(&arena, &monitor->qmp, "query-blockstats", &devices, &ignored))
        return;
    JSON_EACH (device, devices) {
        const cJSON *stats = json_get(device, "stats");
        if (text_equal(json_text(device, "node-name"), "root"))
            continue;
        after.bytes = add_counts(after.bytes, stats, "rd_bytes", "wr_bytes");
        after.operations = add_counts(after.operations, stats, "rd_operations", "wr_operations");
    }
    after.sampled_at = clock_milliseconds();
    uint64_t span = after.sampled_at - before.sampled_at;
    after.is_limit_reached =
        before.is_limit_reached ||
        (span >= DISK_SPAN_MS &&
         (is_near(before.bytes, after.bytes, span, limits->io) ||
          is_near(before.operations, after.operations, span, machine_operations_limit(limits))));
    monitor->disk_usage = after;
}

void monitor_close(struct monitor *monitor)
{
    jail_end(&monitor->jailed);
    fd_close(&monitor->wire_fd);
    fd_close(&monitor->console_fd);
    fd_close(&monitor->memory_fd);
    fd_close(&monitor->qmp.fd);
    buffer_free(&monitor->qmp.received);
    buffer_free(&monitor->console);
    monitor->qmp.is_broken = false;
    monitor->disk_usage =
        (struct disk_usage){.is_limit_reached = monitor->disk_usage.is_limit_reached};
}
