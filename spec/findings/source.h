/* The text of a file as UTF-8, however it was saved, and places in it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/text_file.h"

/* Byte offsets into a source's text; `end` is the first byte beyond. */
struct range {
    uint32_t start, end;
};

/* All count from 0. */
struct position {
    uint32_t offset, line;
    uint32_t column;       /* in characters */
    uint32_t utf16_column; /* as editors count */
};

struct yaml_source {
    const char *text; /* has no byte order mark, and is followed by a NUL byte */
    uint32_t size;
    struct text_file file; /* how it was saved */
    struct LIST_OF(uint32_t) line_starts;
    struct position last; /* many places on one long line are found in one pass */
};

/* Takes what text_file_decode() does, of less than 1 GiB. After an error the source is empty. */
MUST_USE bool source_decode(struct arena *arena, struct bytes file, struct yaml_source *source_out,
                            struct error *err);

struct position source_position(struct yaml_source *source, uint32_t offset);

/* The inverse. A place beyond the end of its line, or of the text, is taken as that end. */
uint32_t source_offset(const struct yaml_source *source, uint64_t line, uint64_t utf16_column);

/* A line without its line end, which is LF, CRLF or CR. */
struct range source_line(const struct yaml_source *source, uint32_t line);
uint32_t source_line_at(const struct yaml_source *source, uint32_t offset);

/* The line end that the text uses. */
const char *source_newline(const struct yaml_source *source);

const char *source_copy(struct arena *arena, const struct yaml_source *source, struct range range);
