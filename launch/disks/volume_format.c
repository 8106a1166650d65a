/* Makes an empty volume, or the disk of a workspace. */
#include "launch/disks/volume_format.h"

#include <unistd.h>

#include "base/process.h"
#include "base/units.h"

/* The features are named, so that the host's mke2fs.conf can't add one that guests lack. */
static bool format(int fd, uint64_t size, const char *inode_ratio, struct error *err)
{
    static const char features[] = "none,has_journal,extent,filetype,dir_index,dir_nlink,"
                                   "sparse_super,large_file,huge_file,flex_bg,extra_isize";
    const char *const arguments[] = {"mke2fs",
                                     "-q",
                                     "-b4096",
                                     "-I256",
                                     "-m0",
                                     "-O",
                                     features,
                                     "-Eassume_storage_prezeroed=1",
                                     inode_ratio ? inode_ratio
                                                 : "-q", /* else mke2fs goes by the size */
                                     "/proc/self/fd/3",
                                     NULL};
    struct process_plan plan = {arguments, NULL, (int[]){-1, -1, STDERR_FILENO, fd}, 4};
    pid_t pid = -1;
    int status = 0;

    if (ftruncate(fd, (off_t)(size - size % (4 * KIB))) < 0)
        return error_system(err, "can't make a disk of %s", units_size(size).s);
    if (!process_start(&plan, &pid, err))
        return error_help(err, "volumes and workspaces need the package e2fsprogs");
    return process_wait(pid, &status, err) &&
           (status == 0 || error_set(err, ERROR_FAILED, "mke2fs ended with status %d", status));
}

bool volume_format(int fd, uint64_t size, struct error *err)
{
    return format(fd, size, NULL, err);
}

/* Trees of packages have many small files, so there is an inode for each two blocks. */
bool volume_format_workspace(int fd, uint64_t size, struct error *err)
{
    return format(fd, size, "-i8192", err);
}
