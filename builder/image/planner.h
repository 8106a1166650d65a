/* From a spec to its plan: the part of it that the launcher enforces. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/root/root.h"
#include "verify/plan.h"

/* ROOT gives the command, the environment and the folder, since a base image has a say in them. */
struct plan plan_for(const struct build *build, const struct root *root);

/* Whether any grant needs the relay in the guest. */
bool spec_needs_relay(const struct spec *spec);
