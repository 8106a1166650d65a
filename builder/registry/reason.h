/* Why a registry or its token service said no, in its own words. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"

/* One printable line from the body of a refusal, or NULL if it says nothing that can be shown. */
const char *reason_of(struct arena *arena, struct bytes body);

/* Whether the body's first error has this code of the distribution spec, such as "DENIED". */
bool reason_has_code(struct bytes body, const char *code);
