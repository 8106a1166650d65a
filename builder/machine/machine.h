/*
 * The microVM in which a step runs whose code a spec chose. It is an image like any other, booted
 * by hutch's launcher with no grant. The step's files go in on stdin, and /out comes back on
 * stdout.
 */
#pragma once

#include "builder/hermetic/runner.h"

/* Settings with the default limits, under which a step can reach a microVM. */
struct step_settings machine_settings(enum step_place place);
