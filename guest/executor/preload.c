/*
 * Has the interpreter import modules before the run is known, so that a warm snapshot holds them.
 * Init waits meanwhile. It then sends the run's folder and variables, each ended by a NUL byte.
 */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/executor/executor.h"

_Noreturn __attribute__((format(printf, 1, 2))) static void give_up(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vdprintf(PRELOAD_FD_TO_INIT, format, arguments);
    va_end(arguments);
    exit(1);
}

static void answer(void)
{
    if (write(PRELOAD_FD_TO_INIT, "", 1) != 1)
        exit(1);
}

/* What modules print as they load belongs to no call. The end of stderr may explain a death. */
static char last_words[256];

static void drop_output(void)
{
    const size_t kept = sizeof last_words - 1;
    char text[sizeof last_words + 4096];

    while (read(interpreter.sources[SOURCE_STDOUT], text, sizeof text) > 0)
        continue;
    for (;;) {
        size_t size = (size_t)(stpcpy(text, last_words) - text);
        ssize_t count = read(interpreter.sources[SOURCE_STDERR], text + size, sizeof text - size);

        if (count <= 0)
            return;
        size += (size_t)count;
        snprintf(last_words, sizeof last_words, "%.*s", (int)SMALLER(size, kept),
                 text + size - SMALLER(size, kept));
    }
}

/* It says in one write that it is ready, or why it is not. */
static void await_interpreter(void)
{
    struct pollfd watches[SOURCES];
    struct {
        struct wire_header header;
        char text[400];
    } result = {0};

    for (size_t i = 0; i < SOURCES; i++)
        watches[i] = (struct pollfd){interpreter.sources[i], POLLIN, 0};
    while (!watches[SOURCE_RESULTS].revents) {
        poll(watches, SOURCES, -1);
        drop_output();
    }
    if (read(watches[SOURCE_RESULTS].fd, &result, sizeof result - 1) > 0) {
        if (result.header.type != CALL_READING)
            give_up("can't preload %s", result.text);
        return;
    }
    waitpid(interpreter.pid, &interpreter.status, 0);
    drop_output();
    give_up("%s while it preloaded%s%s", python_describe_end(),
            *last_words ? "; it last said: " : "", last_words);
}

static char *receive_run(uint32_t *size_out)
{
    char *texts = NULL;
    size_t size = 0;
    FILE *gathered = open_memstream(&texts, &size);
    char piece[4096];

    for (ssize_t count = 0;
         gathered && (count = read(PRELOAD_FD_FROM_INIT, piece, sizeof piece)) > 0;)
        fwrite(piece, 1, (size_t)count, gathered);
    if (!gathered || fclose(gathered) != 0)
        give_up("the guest has no memory left for the run's variables");
    *size_out = (uint32_t)size;
    return texts;
}

static void tell_interpreter(const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        poll(&(struct pollfd){interpreter.input, POLLOUT, 0}, 1, -1);

        ssize_t count = write(interpreter.input, (const char *)data + done, size - done);
        if (count < 0 && errno != EAGAIN)
            give_up("Python ended after it had preloaded");
        done += count > 0 ? (size_t)count : 0;
    }
}

/* The interpreter says again that it is ready once it has taken the run, as after a plain start. */
void preload(void)
{
    uint32_t size = 0;

    if (interpreter.pid == 0)
        give_up("the guest can't start a process for Python");
    await_interpreter();
    answer();

    char *folder = receive_run(&size);
    if (chdir(folder) < 0)
        give_up("can't enter %s: %s", folder, strerror(errno));
    for (char *text = folder; (text += strlen(text) + 1) < folder + size;)
        putenv(text);
    tell_interpreter(&size, sizeof size);
    tell_interpreter(folder, size);
    answer();
    close(PRELOAD_FD_FROM_INIT);
    close(PRELOAD_FD_TO_INIT);
}
