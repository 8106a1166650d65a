/* What git says on stderr, in the C locale. A server wrote some of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Its last lines as one printable line, without progress, and without the logins in addresses. */
const char *git_complaint_summary(struct arena *arena, const char *text);

/* Whether another attempt may end differently. */
bool git_complaint_may_pass(const char *text);

/* What the user can do about it, or NULL. */
const char *git_complaint_help(const char *text);

/* The latest count of objects received; 0 of 0 before there is one. */
void git_complaint_progress(const char *text, uint64_t *done_out, uint64_t *total_out);
