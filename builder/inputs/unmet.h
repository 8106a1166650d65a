/* What installed wheels ask for and did not get, as the pip step reports it. */
#pragma once

#include "builder/hermetic/context.h"
#include "spec/pins/requirements.h"

/*
 * LINES are the step's report. A project that the requirements file omits is an error. One that
 * it pins to another version, or rules out by a marker, was overridden, and gets a warning.
 */
MUST_USE bool unmet_judge(const struct build *build, const struct requirements *requirements,
                          const struct strings *lines, struct error *err);
