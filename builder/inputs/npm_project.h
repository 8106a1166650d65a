/* The project whose package-lock.json a spec's `npm` names. */
#pragma once

#include "builder/inputs/runtime.h"
#include "spec/pins/package_lock.h"

struct npm_project {
    const struct lock_input *input;
    struct bytes text;
    struct package_lock lock;
    struct runtime runtime;
    const char *place; /* of its folder, in the root */
};

/* LOCAL is local_scan()'s tree. The project lives in the build's arena. */
MUST_USE bool npm_project_open(struct build *build, const struct tree *local, bool has_dev,
                               struct npm_project *project_out, struct error *err);

/* npm_scripts.c: runs those that the spec names. *MODULES is laid out from the project's folder. */
MUST_USE bool npm_scripts_run(struct build *build, const struct npm_project *project,
                              struct tree **modules, struct error *err);
