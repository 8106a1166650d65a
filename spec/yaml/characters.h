/* Characters that a reader and a reviewer would see differently. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether CODE may be written only as an escape, even within quotes. */
bool character_needs_escape(uint32_t code);

/* Whether it is invisible, or passes for a space, and so may stand only within quotes. */
bool character_needs_quotes(uint32_t code);
