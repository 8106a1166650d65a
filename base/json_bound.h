/* A bound on the memory that parsing a large JSON document takes. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Fails if TEXT has more than LIMIT values; it parses nothing. A value takes about 100 bytes once
 * parsed and may take two in the text, so a limit on the text's size is not enough.
 */
MUST_USE bool json_check_bound(struct bytes text, uint64_t limit, struct error *err);
