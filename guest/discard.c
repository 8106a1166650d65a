/* Tells the host which blocks of a volume are free, so that it can take them off its own disk. */
#include <fcntl.h>
#include <linux/fs.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guest/init.h"

/* A huge or busy volume may need longer. Its `discard` option then goes on with the work. */
#define PATIENCE_MS 3000

void discard_free_blocks(const int *folders, size_t count)
{
    int ends[2];

    if (count == 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;

    pid_t child = fork();
    for (size_t i = 0; child == 0 && i < count; i++) {
        /* Blocks are free once the journal has their release, and a folder's sync writes that. */
        fsync(folders[i]);
        ioctl(folders[i], (int)FITRIM, &(struct fstrim_range){.len = UINT64_MAX});
    }
    if (child == 0)
        _exit(0);
    close(ends[1]);
    if (child > 0 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PATIENCE_MS) <= 0)
        kill(child, SIGKILL);
    close(ends[0]);
}
