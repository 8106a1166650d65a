/* The flags that a run needs in order to go on from another's guest. */
#pragma once

#include "launch/run/run.h"

/* Whether one of FLAGS is "KEY" or "KEY=VALUE". */
bool inherit_is_named(const struct strings *flags, const char *key);

/*
 * Gives REQUEST the note's band, monitor and terminal, its fixed grants, and none that it had lost.
 * SOURCE is for messages: "checkpoint".
 */
MUST_USE bool inherit_note(struct arena *arena, const struct checkpoint_note *note,
                           const char *source, struct run_request *request, struct error *err);
