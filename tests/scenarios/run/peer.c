/*
 * Stands in for QEMU inside the real jail, as a guest that owns its kernel would. It plays a script
 * of steps onto the wire. The script is the "firmware", the one file that a test can hand it.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "guest/wire.h"
#include "launch/monitor/machine.h"

#define REPEATS_MAX 10000000

/* A larger read can take a whole window of stdin as it arrives, and leave nothing for the next. */
#define READ_MAX (WIRE_WINDOW / 8)

static char data[4 * MIB];

static bool put(int fd, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, data + done, size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool play(uint32_t action, size_t size)
{
    switch (action) {
    case 'w':
        return put(MACHINE_FD_WIRE, size);
    case 'c':
        return put(MACHINE_FD_CONSOLE, size);
    case 'f':
        for (int i = 0; i < REPEATS_MAX && put(MACHINE_FD_WIRE, size); i++)
            continue;
        return true;
    case 'r':
        return read(MACHINE_FD_WIRE, data, READ_MAX) > 0;
    default:
        return false;
    }
}

int main(int argc, char **argv)
{
    static FILE *script; /* open until the end */
    uint32_t step[2];

    for (int i = 1; i + 1 < argc && !script; i++)
        if (strcmp(argv[i], "-bios") == 0)
            script = fopen(argv[i + 1], "rbe");
    while (script && fread(step, sizeof step, 1, script) == 1)
        if (step[1] > sizeof data || fread(data, 1, step[1], script) != step[1] ||
            !play(step[0], step[1]))
            return 1;
    /* Silence, for longer than any test waits. */
    sleep(300);
    return 0;
}
