/* What a check prints. */
#pragma once

#include "check/check.h"

/* Text comes a property at a time, and ends with the summary. */
void verdicts_put_property(const struct assessment *assessment, bool in_colour, struct buffer *out);
void verdicts_put_summary(const struct check *check, const struct assessments *assessments,
                          bool in_colour, struct buffer *out);

void verdicts_put_json(const struct check *check, const struct assessments *assessments,
                       struct buffer *out);
