/* The text in a file that a person wrote, however the editor saved it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct text_file {
    struct bytes text;    /* UTF-8, with no byte order mark and no NUL byte; line ends are kept */
    const char *encoding; /* of the file, by iconv's name */
    bool has_mark;        /* the file began with a byte order mark */
};

/*
 * FILE is UTF-8, unless a byte order mark says that it is UTF-16 or UTF-32. Nothing is guessed.
 * Malformed UTF-8 is kept, for the parser to show its place. The text of a UTF-8 file points into
 * FILE; any other is made in ARENA, with a NUL byte after it.
 */
MUST_USE bool text_file_decode(struct arena *arena, struct bytes file, struct text_file *out,
                               struct error *err);

/* The same for a regular file of at most LIMIT bytes. Errors name it. A NUL follows the text. */
MUST_USE bool text_file_load(struct arena *arena, const char *path, uint64_t limit,
                             struct text_file *out, struct error *err);

/* TEXT as a file that is saved the way ORIGINAL was. */
MUST_USE bool text_file_encode(struct arena *arena, const struct text_file *original,
                               struct bytes text, struct bytes *file_out, struct error *err);

/*
 * BYTES past any UTF-8 byte order mark. For what must never be converted: JSON that other programs
 * read too, keys, and files that may not be text.
 */
struct bytes text_file_skip_mark(struct bytes bytes);
