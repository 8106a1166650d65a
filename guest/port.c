/* Frames to and from the host. The host always reads, so a write that blocks is soon over. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <time.h>
#include <unistd.h>

#include "guest/init.h"

/* The driver adds the port a moment after the device: ten seconds of short naps cover any load. */
#define OPEN_NAP_NANOSECONDS 200000
#define OPEN_TRIES 50000

/* The driver sends 32 KiB at a time, so frames that fill whole pieces take the fewest. */
#define FRAME_SIZE_MAX (128 * 1024)

/* A write costs the same for a few bytes as for a piece, so gathered frames wait for this many. */
#define GATHERED_MAX (32 * 1024)

int port = -1;

static char queue[FRAME_SIZE_MAX];
static size_t queued;
static bool gathers;
static size_t write_max = FRAME_SIZE_MAX;

void port_open(void)
{
    for (int tries = 0; (port = open(WIRE_PORT, O_RDWR | O_CLOEXEC)) < 0; tries++) {
        need(tries < OPEN_TRIES, "open " WIRE_PORT);
        nanosleep(&(struct timespec){.tv_nsec = OPEN_NAP_NANOSECONDS}, NULL);
    }
}

void port_read(void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(port, (char *)data + done, size - done);
        need(count > 0, "read from the host");
        done += (size_t)count;
    }
}

char *port_read_text(size_t size)
{
    char *text = malloc(size + 1);

    need(text != NULL, "hold what the host sent");
    port_read(text, size);
    text[size] = '\0';
    return text;
}

static void port_write(const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(port, (const char *)data + done, SMALLER(size - done, write_max));
        if (count < 0 && errno == ENOMEM)
            continue; /* the kernel is about to end whoever took the memory */
        if (count < 0) {
            perror("init: can't write to the host");
            reboot(RB_AUTOBOOT);
        }
        done += (size_t)count;
    }
}

static char *payload(void)
{
    return queue + queued + sizeof(struct wire_header);
}

static size_t payload_room(void)
{
    return sizeof queue - queued - sizeof(struct wire_header);
}

static void send_frame(enum wire_type type, unsigned subject, size_t length)
{
    struct wire_header header = {(uint16_t)type, (uint16_t)subject, (uint32_t)length};

    memcpy(queue + queued, &header, sizeof header);
    queued += sizeof header + length;
    gathers &= type != WIRE_REPORTED;
    if (!gathers || type == WIRE_EXIT || queued >= GATHERED_MAX) {
        port_write(queue, queued);
        queued = 0;
    }
}

void port_write_single_pages(void)
{
    write_max = (size_t)getpagesize();
}

void port_gather(void)
{
    gathers = true;
}

void port_send(enum wire_type type, unsigned subject, const void *fixed, size_t size,
               const char *text)
{
    size_t text_size = text ? strnlen(text, payload_room() - size) : 0;

    if (fixed)
        memcpy(payload(), fixed, size);
    if (text)
        memcpy(payload() + size, text, text_size);
    send_frame(type, subject, size + text_size);
}

ssize_t port_forward(enum wire_type type, unsigned subject, int fd, size_t limit)
{
    ssize_t count = read(fd, payload(), SMALLER(limit, payload_room()));

    if (count > 0)
        send_frame(type, subject, (size_t)count);
    return count;
}

void port_finish(const struct wire_exit *report, const char *reason)
{
    if (port >= 0) {
        port_send(WIRE_EXIT, 0, report, sizeof *report, reason);
        /* A reset could overtake the frame, so the host is left to end the machine. */
        while (read(port, queue, sizeof queue) > 0)
            continue;
    } else {
        fprintf(stderr, "init: %s\n", reason);
    }
    reboot(RB_AUTOBOOT);
    _exit(1);
}

void fail(const char *what, ...)
{
    const char *cause = strerror(errno);
    char action[512];
    char reason[sizeof action + 128];
    va_list arguments;

    va_start(arguments, what);
    vsnprintf(action, sizeof action, what, arguments);
    va_end(arguments);
    snprintf(reason, sizeof reason, "can't %s: %s", action, cause);
    port_finish(&(struct wire_exit){.kind = WIRE_EXIT_FAILED}, reason);
}
