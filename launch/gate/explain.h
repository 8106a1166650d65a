/* Puts refusals, failures and what happened to secrets into words, with what would change them. */
#pragma once

#include "base/buffer.h"
#include "launch/gate/event.h"

/* "denied WHAT: WHY [RULE]", and further lines of help where there is any. */
void explain_event(const struct gate_event *event, struct buffer *out);

/* The WHY alone, for a rule's name. */
const char *explain_rule(const char *rule);
