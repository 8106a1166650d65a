/*
 * Tells the host which blocks of a volume are free, so that it can take them off its own disk.
 *
 * After a failed write, as on a full host, ext4 takes blocks for free whose release never reached
 * the journal. Discarding those would destroy what the volume still holds. Its `discard` option
 * does just that, so volumes are mounted without it.
 */
#include <fcntl.h>
#include <linux/fs.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guest/init.h"

/* A huge or busy volume may need longer. The rest is then freed another time. */
#define PATIENCE_MS 3000

/* The empty change makes the sync notice a journal that has failed earlier. */
static bool commit_journal(int folder)
{
    return fchown(folder, (uid_t)-1, (gid_t)-1) == 0 && fsync(folder) == 0;
}

void discard_free_blocks(const int *folders, size_t count)
{
    int ends[2];

    if (count == 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;

    pid_t child = fork();
    for (size_t i = 0; child == 0 && i < count; i++)
        if (commit_journal(folders[i]))
            ioctl(folders[i], (int)FITRIM, &(struct fstrim_range){.len = UINT64_MAX});
    if (child == 0)
        _exit(0);
    close(ends[1]);
    if (child > 0 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PATIENCE_MS) <= 0)
        kill(child, SIGKILL);
    close(ends[0]);
}
