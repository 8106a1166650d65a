/* Chooses what goes into a workspace, and writes what goes in beside it. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"

struct survey_request {
    const char *folder; /* real */
    const char *aside;
    struct strings ignore, include;
    FILE *out; /* for the paths, as launch/disks/workspace_choice.h has them */
};

MUST_USE bool survey_folder(const struct survey_request *request, struct error *err);
