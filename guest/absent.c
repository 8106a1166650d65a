/*
 * What a failed application looked for in vain. Nothing watches it while it runs: the kernel's
 * cache of names also remembers those that were not found, and can be asked afterwards.
 */
#include "guest/absent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/init.h"

#define NAME_OF(name, signs, remedy) name,
static const char *const expected[] = {ABSENT_FROM_ROOT(NAME_OF)};
static const char *const kernel_files[] = {ABSENT_KERNEL_FILES};

/* A name that nobody has asked for is not in the cache, and gives EAGAIN. */
static bool was_sought(int folder, const char *name)
{
    struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_CACHED};
    int fd = (int)syscall(SYS_openat2, folder, name, &how, sizeof how);

    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == ENOENT;
}

/* Not every base has merged the two folders, so a program may be in just one. */
static bool was_missed(int bin, int usr_bin, const char *name)
{
    return (was_sought(bin, name) || was_sought(usr_bin, name)) &&
           faccessat(bin, name, F_OK, 0) < 0 && faccessat(usr_bin, name, F_OK, 0) < 0;
}

/* The kernel limits the rate of lines for each open file. */
static void tell(const char *name)
{
    int fd = open("/dev/kmsg", O_WRONLY);

    dprintf(fd, "<3>" ABSENT_PREFIX "%s\n", name);
    close(fd);
}

void absent_report(void)
{
    int bin = open("/bin", O_PATH), usr_bin = open("/usr/bin", O_PATH);

    for (size_t i = 0; i < COUNT_OF(expected); i++)
        if (was_missed(bin, usr_bin, expected[i]))
            tell(expected[i]);
    for (size_t i = 0; i < COUNT_OF(kernel_files); i++)
        if (access(kernel_files[i], F_OK) < 0)
            tell(kernel_files[i]);
    close(bin);
    close(usr_bin);
}
