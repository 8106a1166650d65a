/* The steps in which the locked pip runs, and the one that asks it what suits a Python. */
#pragma once

#include "builder/inputs/runtime.h"
#include "builder/inputs/wheel.h"
#include "spec/pins/python_list.h"

/*
 * Makes STEP, which has its name and title, run steps/pip_TASK.py with RUNTIME's Python. FILES may
 * be NULL. A step that COMPILES gets the packages that the spec's `pip` names.
 */
MUST_USE bool pip_step_prepare(struct build *build, const struct runtime *runtime, const char *task,
                               struct tree *files, bool compiles, struct step *step,
                               struct error *err);

struct pip_survey {
    struct runtime runtime;
    struct wheel_target target;
    struct requirements requirements; /* all of them, whatever the format of the file */
    struct map true_markers;
};

/* PATH is the spec's `pip`. The survey lives in the build's arena. */
MUST_USE bool pip_survey_take(struct build *build, const struct pins_reader *reader,
                              const char *path, struct pip_survey *survey_out, struct error *err);

/* Whether REQUIREMENT's marker holds. */
bool pip_survey_needs(const struct pip_survey *survey, const struct requirement *requirement);
