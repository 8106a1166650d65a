/*
 * Memory for init's last work. Outputs lie in RAM that no process holds, so killing the application
 * may free none, and the kernel panics when it needs a page and has nothing left to kill. So a
 * child of init's sleeps on a reserve, and is the last that the kernel would kill.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest/init.h"

/* A process that is being killed may take half a MiB more than the kernel has to spare. */
#define RESERVE_SIZE (1536UL * 1024)

/* With less, the eight pages in a row that the port's driver asks for may not be found. */
#define TIGHT_KIB 8192

#define LAST_TO_BE_KILLED "-999"

/* From the linker. */
extern char __executable_start[], edata[]; /* NOLINT(*reserved-identifier, cert-dcl*) */

static pid_t keeper;

static bool set(const char *path, const char *value)
{
    int fd = open(path, O_WRONLY);

    return write(fd, value, strlen(value)) > 0 && close(fd) == 0;
}

/* The pages stay zero, so a snapshot does not hold them. */
_Noreturn static void keep(int ready)
{
    if (!set("/proc/self/oom_score_adj", LAST_TO_BE_KILLED) ||
        mmap(NULL, RESERVE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
             -1, 0) == MAP_FAILED ||
        write(ready, "", 1) < 0)
        _exit(1);
    for (;;)
        pause();
}

void reserve_prepare(void)
{
    int ready[2];
    char byte = 0;

    /* Once memory is fragmented, the kernel would otherwise keep 4 MiB more from everyone. */
    set("/proc/sys/vm/watermark_boost_factor", "0");

    /* A guest that thrashes would drop init's code too, just when it has to end the application. */
    mlock(__executable_start, (size_t)(edata - __executable_start));
    need(pipe(ready) == 0 && (keeper = fork()) >= 0, "set memory aside");
    if (keeper == 0)
        keep(ready[1]);
    close(ready[1]);
    need(read(ready[0], &byte, 1) == 1, "set memory aside");
    close(ready[0]);
}

static bool is_tight(void)
{
    static const char label[] = "MemAvailable:";
    char text[256] = "";
    int fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
    const char *line = read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;

    close(fd);
    return !line || strtoul(line + strlen(label), NULL, 10) < TIGHT_KIB;
}

void reserve_release(void)
{
    kill(keeper, SIGKILL);
    if (is_tight())
        port_write_single_pages();
}
