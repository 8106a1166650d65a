/*
 * The probe of `hutch check`. It runs as an application, or as PID 1 in place of init. It uses only
 * what Linux and the wire offer anyone, and only on what an order names.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ANSWER_MAX 4096

/* Each carries out an order, whose first word is gone, and returns the answer. */
typedef const char *deed(char *operands);
deed look_read, look_find, touch_write, touch_listen, touch_connect, touch_module;
deed press_spin, press_swell, press_hammer, press_flood;
deed link_open, link_dial, link_send, link_receive, link_identity, port_give, port_change;

/* "done", or the text of errno. */
const char *outcome(bool is_done);

/* Cuts the first word off *TEXT. */
char *take_word(char **text);

/* These end the probe if they can't be done. */
int device_open(const char *path);
void read_whole(int fd, void *data, size_t size);
void write_whole(int fd, const void *data, size_t size);

/* Does init's work up to the start. From then on, stdin and stdout are frames on the wire. */
void port_take_over(void);

/* The next byte of stdin, or EOF. */
int port_get(void);
void port_put(const void *data, size_t size);
_Noreturn void port_exit(void);
