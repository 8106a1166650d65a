/* The Language Server Protocol's framing: a Content-Length header, an empty line, then JSON. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"

/* Room for the largest spec with its escapes. A longer message is skipped without being held. */
#define FRAME_SIZE_MAX (12 * MIB)

/* Starts as {0}. The caller appends what it reads to `input`, and frees that in the end. */
struct frame_reader {
    struct buffer input;
    size_t taken;
    uint64_t to_skip;
};

enum lsp_frame { FRAME_INCOMPLETE, FRAME_MESSAGE, FRAME_TOO_LARGE };

/*
 * Takes the next frame; *BODY_OUT lasts until the next call. A bad header is an error, since
 * nothing tells where the next one begins.
 */
MUST_USE bool frame_take(struct frame_reader *reader, enum lsp_frame *frame_out,
                         struct bytes *body_out, struct error *err);

void frame_append(struct buffer *out, struct bytes body);
