/* The launcher survives any answer of a monitor that a guest has taken over. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/monitor/monitor.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct monitor monitor = MONITOR_INIT(&monitor_qemu);
    struct disk_counts counts = {0};
    struct error err;
    int ends[2];

    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    AUTO_CLOSE int theirs = ends[1];
    fuzz_require(send(theirs, data, size, MSG_DONTWAIT) >= 0 && shutdown(theirs, SHUT_WR) == 0);

    monitor.control.fd = ends[0];
    for (int i = 0; i < 2; i++)
        if (monitor_qemu.count_disks(&monitor.control, 1, &counts, &err))
            fuzz_require(counts.bytes <= UNITS_MAX && counts.failed_writes <= UNITS_MAX);
    monitor_close(&monitor);
    return 0;
}
