/*
 * The stepper: the one application of a build step's microVM. It runs as root, so that it can give
 * the step a root of its own. Nothing here guards the host, which believes none of it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "guest/stepper/records.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* records.c: all of these block, and end the program if they fail. */
void record_send(enum record_kind kind, unsigned number, const char *name, uint64_t content_size);
void record_write(const void *data, size_t size);

/* Reads no byte more than it is asked for. */
void record_read(void *data, size_t size);

/* Sends the last record. */
_Noreturn void record_finish(enum record_kind kind, unsigned number);

/* Ends with "can't WHAT NAME" and errno's text; or at the ceiling, if scratch is full. */
_Noreturn void fail(const char *what, const char *name);
#define need(condition, what, name) ((condition) ? (void)0 : fail((what), (name)))

/* watch.c: what ends a step early. */
void watch_begin(void);
void watch_add(const char *message);

/* Returns only if the step may go on. */
void watch_look(void);

/* files.c: fills the working folder, takes the variables and watches, and returns the line to run.
 */
const char *files_receive(void);

/* Sends all beneath ./out. */
void files_send(void);
