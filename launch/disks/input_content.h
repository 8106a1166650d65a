/* Reads a host's file whole, whatever size it reports, and copies it without filling its holes. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Reads how FD begins; or all of it, if it has more than the size that it reports in *SIZE. */
MUST_USE bool input_content_read(int fd, struct buffer *head, uint64_t *size, struct error *err);

/* Writes HEAD and the rest of those SIZE bytes to DISK from its position on, where it is empty. */
MUST_USE bool input_content_copy(int fd, struct bytes head, uint64_t size, int disk,
                                 struct error *err);
