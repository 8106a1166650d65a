/* Values that stay off the command line, which names them as env:NAME or file:PATH. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

bool value_source_is_valid(const char *source);

/* Whether the variable is set, or the file is there. */
bool value_source_exists(const char *source);

/*
 * Appends what the valid SOURCE holds, up to MAX bytes, to CONTENT. A file may be a pipe, and
 * block. No message repeats a source that was not found, since a stray $ makes it the value itself.
 */
MUST_USE bool value_source_read(const char *source, size_t max, struct buffer *content,
                                struct error *err);

/* The same, as the value of a guest's variable, which none of hutch's own files may be. */
MUST_USE bool value_source_read_variable(struct arena *arena, const char *source,
                                         const char **value_out, struct error *err);
