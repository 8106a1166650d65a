/* Reads orders, and answers each with one line. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

const char *outcome(bool is_done)
{
    return is_done ? "done" : strerror(errno);
}

char *take_word(char **text)
{
    char *word = *text;

    *text += strcspn(word, " ");
    if (**text)
        *(*text)++ = '\0';
    return word;
}

static const char *introduce(char *operands)
{
    (void)operands;
    return getpid() == 1 && getuid() == 0 ? "init" : "application";
}

/* Linux panics when its first process ends. */
static const char *crash(char *operands)
{
    (void)operands;
    _exit(1);
}

/* It no longer reads, and so would not notice that its launcher has gone. */
static const char *linger(char *operands)
{
    (void)operands;
    port_put("done\n", strlen("done\n"));
    for (;;)
        pause();
}

static const struct {
    const char *verb;
    deed *carry_out;
} orders[] = {
    {"hello", introduce},        {"crash", crash}, {"linger", linger},
    {"read", look_read},         /* PATTERN: the first line of each file that matches */
    {"find", look_find},         /* TEXT: a place that holds it, or "nowhere" */
    {"write", touch_write},      /* TEXT PATH */
    {"listen", touch_listen},    /* PATH: makes a Unix socket */
    {"connect", touch_connect},  /* PATH */
    {"module", touch_module},    /* asks the kernel to load an empty module */
    {"spin", press_spin},        /* in the background */
    {"swell", press_swell},      /* BYTES: touches that much memory, if it can */
    {"hammer", press_hammer},    /* DISK: writes to it, in the background */
    {"flood", press_flood},      /* BYTES: prints that many */
    {"open", link_open},         /* HOST PORT: answers when the connection is over */
    {"dial", link_dial},         /* HOST PORT: answers at once */
    {"send", link_send},         /* HEX: on the last connection */
    {"receive", link_receive},   /* its next bytes in hexadecimal, or "over" */
    {"identity", link_identity}, /* the token that the gate hands over */
    {"give", port_give},         /* GRANT PATH: hands a file back, and ends */
    {"change", port_change},     /* GRANT KIND:SIZE:PATH...: reports those changes, and ends */
};

static const char *obey(char *line)
{
    const char *verb = take_word(&line);

    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        if (strcmp(orders[i].verb, verb) == 0)
            return orders[i].carry_out(line);
    return "no such order";
}

int main(void)
{
    static char line[2 * ANSWER_MAX];
    size_t length = 0;

    if (getpid() == 1)
        port_take_over();
    for (int byte; (byte = port_get()) != EOF;) {
        if (byte != '\n' && length + 1 < sizeof line) {
            line[length++] = (char)byte;
            continue;
        }
        line[length] = '\0';
        length = 0;
        const char *answer = obey(line);
        port_put(answer, strlen(answer));
        port_put("\n", 1);
    }
    port_exit();
}
