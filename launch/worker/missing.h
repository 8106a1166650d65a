/* From what a failed application missed in its kernel or its root, to the line that supplies it. */
#pragma once

#include "base/buffer.h"

/* Room for an error and a long stack trace after it. */
#define LAST_WORDS_MAX 8192

/* The end of a stream. It starts as zeros. */
struct last_words {
    size_t size;
    char text[LAST_WORDS_MAX];
};

void last_words_add(struct last_words *words, struct bytes more);

/*
 * Appends a line for each thing that CONSOLE shows the application to have missed. Runtimes probe
 * for much that they can do without, so such a thing also needs a sign in ERRORS. Both are the
 * guest's to write: they pick lines from fixed tables, and none of their own text is passed on.
 */
void missing_explain(struct bytes console, const struct last_words *errors, struct buffer *out);
