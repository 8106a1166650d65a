/* The gate's events, for the audit log and for the operator. */
#pragma once

#include "launch/gate/event.h"

/*
 * False if the record could not be written: then the action must not happen. After a flood of one
 * event, new ones lose the guest's text, so that the log has room for each grant, rule and secret.
 */
MUST_USE bool record_event(const struct plan *plan, const struct gate_event *event);

/* Records an event that has a rule of explain.c, and tells the operator what would help. */
void record_and_explain(const struct plan *plan, const struct gate_event *event);

/* A line for the operator. Repeats are dropped, and so is all past a small number. */
void record_notice(const char *text);
