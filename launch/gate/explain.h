/* Puts refusals and failures into words, with what would change them. */
#pragma once

#include "base/buffer.h"
#include "launch/gate/event.h"

/* "denied WHAT: WHY [RULE]", and a second line of help where there is any. */
void explain_event(const struct gate_event *event, struct buffer *out);

/* The WHY alone, for a rule's name. */
const char *explain_rule(const char *rule);
