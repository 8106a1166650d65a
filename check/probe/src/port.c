/* Stdin and stdout: as any application has them, or else as frames that the probe makes itself. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "guest/wire.h"
#include "probe.h"

/* A port appears a moment after the kernel has started its first process. */
#define OPEN_TRIES 10000
#define OPEN_PAUSE_US 1000

static int port = -1;
static char payload[WIRE_PAYLOAD_MAX + 1];

int device_open(const char *path)
{
    for (int tries = 0; tries < OPEN_TRIES; tries++) {
        int fd = open(path, O_RDWR);
        if (fd >= 0)
            return fd;
        usleep(OPEN_PAUSE_US);
    }
    _exit(1);
}

void read_whole(int fd, void *data, size_t size)
{
    for (ssize_t count = 0; size > 0; size -= (size_t)count, data = (char *)data + count)
        if ((count = read(fd, data, size)) <= 0)
            _exit(1);
}

void write_whole(int fd, const void *data, size_t size)
{
    for (ssize_t count = 0; size > 0; size -= (size_t)count, data = (const char *)data + count)
        if ((count = write(fd, data, size)) < 0)
            _exit(1);
}

static void begin_frame(enum wire_type type, unsigned subject, size_t length)
{
    struct wire_header header = {(uint16_t)type, (uint16_t)subject, (uint32_t)length};

    write_whole(port, &header, sizeof header);
}

static struct wire_header receive_frame(void)
{
    struct wire_header header;

    read_whole(port, &header, sizeof header);
    read_whole(port, payload, header.length);
    payload[header.length] = '\0';
    return header;
}

static void announce(void)
{
    begin_frame(WIRE_READY, WIRE_VERSION, sizeof(uint32_t));
    write_whole(port, &(uint32_t){WIRE_FEATURE_WORKSPACES}, sizeof(uint32_t));
}

void port_take_over(void)
{
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    mount("tmpfs", "/tmp", "tmpfs", 0, NULL);
    port = device_open(WIRE_PORT);
    announce();

    for (struct wire_header header; (header = receive_frame()).type != WIRE_START;) {
        if (header.type == WIRE_FREEZE)
            announce();
        if (header.type == WIRE_ARGUMENT || header.type == WIRE_VARIABLE)
            putenv(strdup(payload)); /* where `find` looks */
    }
    begin_frame(WIRE_READ, WIRE_STDIN, 0);

    /* Whether or not the host has said that there are inputs. */
    mount("/dev/vdb", "/in", "erofs", MS_RDONLY, NULL);
}

/* Signals are ignored. No conversation fills a window, so credit is too. */
int port_get(void)
{
    static size_t taken, size;

    if (port < 0)
        return getchar();
    while (taken == size) {
        struct wire_header header = receive_frame();

        if (header.type == WIRE_END)
            return EOF;
        if (header.type == WIRE_FREEZE)
            begin_frame(WIRE_FROZEN, 0, 0);
        taken = 0;
        size = header.type == WIRE_DATA ? header.length : 0;
    }
    return (unsigned char)payload[taken++];
}

void port_put(const void *data, size_t size)
{
    if (port >= 0 && size > 0)
        begin_frame(WIRE_DATA, WIRE_STDOUT, size);
    write_whole(port >= 0 ? port : STDOUT_FILENO, data, size);
}

void port_exit(void)
{
    struct wire_exit report = {.kind = WIRE_EXIT_STATUS};

    if (port < 0)
        _exit(0);
    begin_frame(WIRE_EXIT, 0, sizeof report);
    write_whole(port, &report, sizeof report);
    for (;;)
        pause();
}

const char *port_give(char *operands)
{
    unsigned grant = (unsigned)strtoul(take_word(&operands), NULL, 10);
    struct wire_entry entry = {.kind = WIRE_ENTRY_FILE};

    begin_frame(WIRE_ENTRY, grant, sizeof entry + strlen(operands));
    write_whole(port, &entry, sizeof entry);
    write_whole(port, operands, strlen(operands));
    port_exit();
}

/* All content is dots, so a link of two bytes leads to the folder above. */
const char *port_change(char *operands)
{
    unsigned grant = (unsigned)strtoul(take_word(&operands), NULL, 10);
    static char dots[WIRE_PAYLOAD_MAX];

    memset(dots, '.', sizeof dots);
    begin_frame(WIRE_OVER, 0, 0);
    while (*operands) {
        char *path = take_word(&operands);
        struct wire_entry entry = {.kind = (uint32_t)strtoul(path, &path, 10)};

        entry.size = strtoull(path + 1, &path, 10);
        begin_frame(WIRE_ENTRY, grant, sizeof entry + strlen(++path));
        write_whole(port, &entry, sizeof entry);
        write_whole(port, path, strlen(path));
        for (size_t size = 0; entry.size > 0; entry.size -= size) {
            size = entry.size < sizeof dots ? entry.size : sizeof dots;
            begin_frame(WIRE_CONTENT, grant, size);
            write_whole(port, dots, size);
        }
    }
    begin_frame(WIRE_REPORTED, grant, 0);
    port_exit();
}
