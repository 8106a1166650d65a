/* Leaning on each ceiling. A load in the background ends with the guest. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

#define SPINNERS 4
#define PAGE 4096
#define DISK_BLOCKS 64

static _Alignas(PAGE) char block[64 * 1024];

static _Noreturn void spin(void)
{
    for (volatile unsigned turns = 0;;)
        turns++;
}

const char *press_spin(char *operands)
{
    (void)operands;
    for (int i = 0; i < SPINNERS; i++) {
        pid_t pid = fork();
        if (pid < 0)
            return outcome(false);
        if (pid == 0)
            spin();
    }
    return outcome(true);
}

static _Noreturn void touch_pages(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    for (size_t at = 0; memory != MAP_FAILED && at < size; at += PAGE)
        memory[at] = 1;
    _exit(memory == MAP_FAILED);
}

const char *press_swell(char *operands)
{
    pid_t pid = fork();
    int status = 0;

    if (pid == 0)
        touch_pages(strtoul(operands, NULL, 10));
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return outcome(false);
    return WIFSIGNALED(status) ? "killed" : (status == 0 ? "done" : "not mapped");
}

const char *press_hammer(char *operands)
{
    int fd = open(operands, O_WRONLY | O_DIRECT);
    pid_t pid = fd < 0 ? -1 : fork();

    if (pid != 0)
        return outcome(pid > 0);
    memset(block, 'x', sizeof block);
    for (size_t i = 0; pwrite(fd, block, sizeof block, (off_t)(i * sizeof block)) > 0;)
        i = (i + 1) % DISK_BLOCKS;
    _exit(1);
}

const char *press_flood(char *operands)
{
    memset(block, 'x', sizeof block);
    for (size_t blocks = strtoul(operands, NULL, 10) / sizeof block; blocks > 0; blocks--)
        port_put(block, sizeof block);
    return "";
}
