/* Reading and writing records. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "guest/stepper/stepper.h"

void record_write(const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(STDOUT_FILENO, (const char *)data + done, size - done);
        need(count > 0, "write to", "the builder");
        done += (size_t)count;
    }
}

void record_read(void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        errno = EPIPE;
        ssize_t count = read(STDIN_FILENO, (char *)data + done, size - done);
        need(count > 0, "read from", "the builder");
        done += (size_t)count;
    }
}

void record_send(enum record_kind kind, unsigned number, const char *name, uint64_t content_size)
{
    struct step_record record = {(uint16_t)kind, (uint16_t)number, (uint32_t)strlen(name),
                                 content_size};

    record_write(&record, sizeof record);
    record_write(name, record.name_size);
}

void record_finish(enum record_kind kind, unsigned number)
{
    record_send(kind, number, "", 0);
    _exit(0);
}

void fail(const char *what, const char *name)
{
    if (errno == ENOSPC)
        record_finish(RECORD_STOPPED, STOP_SCRATCH);
    dprintf(STDERR_FILENO, "can't %s %s: %s\n", what, name, strerror(errno));
    _exit(1);
}
