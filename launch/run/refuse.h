/* For a run that `hutch run` refuses before there is a launcher. */
#pragma once

#include "launch/run/run.h"

/*
 * Prints WHY, and leaves a log and a result as the launcher would. Returns the exit status. IMAGE
 * is {0} unless its layout could be opened.
 */
int run_refuse(struct arena *arena, const struct run_request *request, const struct image *image,
               const struct error *why);
