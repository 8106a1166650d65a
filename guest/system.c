/* What programs expect of a Linux machine before they start. */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "guest/init.h"

#define HOST_NAME "hutch"
#define CGROUPS "/sys/fs/cgroup"

/* Enough for a busy server. The kernel's own ceiling is 4096. */
#define OPEN_FILES_MAX 65536

/* From <linux/random.h>, which musl does not ship. */
#define RNDADDENTROPY _IOW('R', 0x03, int[2])
#define RNDRESEEDCRNG _IO('R', 0x07)

static const struct {
    const char *type, *path, *options;
} kernel_folders[] = {
    {"proc", "/proc", NULL},
    {"sysfs", "/sys", NULL},
    {"devpts", "/dev/pts", "mode=0620,ptmxmode=0666"},
};

static const struct {
    const char *path, *target;
} device_links[] = {
    {"/dev/fd", "/proc/self/fd"},
    {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"},
    {"/dev/stderr", "/proc/self/fd/2"},
};

/* The host's variables come later, and replace these. */
static const struct {
    const char *name, *value;
} default_variables[] = {
    {"HOME", "/home/app"},
    {"LANG", "C.UTF-8"},
    {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
    {"USER", "app"},
};

/* A kernel without sockets has no loopback device, and needs none. */
static void prepare_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = access("/proc/net/route", F_OK) == 0 ? socket(AF_INET, SOCK_DGRAM, 0) : -1;

    if (fd < 0)
        return;
    need(ioctl(fd, SIOCSIFFLAGS, &request) == 0, "bring up the loopback device");
    close(fd);

    fd = open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    need(write(fd, "0", 1) == 1, "open the low ports to the application");
    close(fd);
}

void system_prepare(void)
{
    umask(0);
    need(mkdir("/dev/pts", 0755) == 0, "make /dev/pts");
    for (size_t i = 0; i < COUNT_OF(kernel_folders); i++)
        need(mount(kernel_folders[i].type, kernel_folders[i].path, kernel_folders[i].type,
                   MS_NOSUID | MS_NOEXEC, kernel_folders[i].options) == 0,
             "mount %s", kernel_folders[i].path);
    /* Until this is mounted, /proc/self/cgroup is empty. The ceilings are the host's business. */
    need(access(CGROUPS, F_OK) < 0 ||
             mount("cgroup2", CGROUPS, "cgroup2", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0,
         "mount " CGROUPS);
    for (size_t i = 0; i < COUNT_OF(device_links); i++)
        need(symlink(device_links[i].target, device_links[i].path) == 0, "make %s",
             device_links[i].path);

    clearenv();
    for (size_t i = 0; i < COUNT_OF(default_variables); i++)
        need(setenv(default_variables[i].name, default_variables[i].value, 1) == 0, "set %s",
             default_variables[i].name);

    need(sethostname(HOST_NAME, strlen(HOST_NAME)) == 0, "set the host name");
    need(setrlimit(RLIMIT_NOFILE, &(struct rlimit){OPEN_FILES_MAX, OPEN_FILES_MAX}) == 0,
         "raise the limit on open files");
    prepare_loopback();
}

void system_refresh(const struct wire_fresh *fresh)
{
    struct timespec now = {(time_t)(fresh->nanoseconds / 1000000000),
                           (long)(fresh->nanoseconds % 1000000000)};
    struct {
        int bits, size;
        uint8_t bytes[sizeof fresh->entropy];
    } seed = {8 * sizeof seed.bytes, sizeof seed.bytes, {0}};
    int fd = open("/dev/urandom", O_WRONLY | O_CLOEXEC);

    /* Without the reseed, a restored guest would go on with its snapshot's numbers for a while. */
    memcpy(seed.bytes, fresh->entropy, sizeof seed.bytes);
    need(fd >= 0 && ioctl(fd, RNDADDENTROPY, &seed) == 0 && ioctl(fd, RNDRESEEDCRNG) == 0,
         "seed the random number generator");
    close(fd);
    need(clock_settime(CLOCK_REALTIME, &now) == 0, "set the clock");
}
