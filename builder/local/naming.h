/* Many paths in one line of a message. */
#pragma once

#include "base/arena.h"

/* "a, b, c, d, e, and 7 more", made printable. */
const char *naming_some(struct arena *arena, const struct strings *names);
