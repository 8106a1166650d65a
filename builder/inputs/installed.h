/* Which libraries pip and npm installed. Each of these adds to the build's `libraries`. */
#pragma once

#include "builder/context.h"
#include "builder/tree/tree.h"

/* MADE is what the step left for INPUT. */
void installed_list_wheels(struct build *build, const struct lock_input *input,
                           const struct tree *made);
MUST_USE bool installed_list_packages(struct build *build, const struct lock_input *input,
                                      const struct tree *made, struct error *err);
