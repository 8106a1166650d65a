/* Carries a change set out, in the bound folder or on a new branch. Neither runs any program. */
#pragma once

#include "workspace/selection.h"

/* apply.c: refuses the changes that FOLDER, the open bound folder, makes unsafe. It comes first. */
MUST_USE bool apply_check_places(struct change_set *set, int folder, struct error *err);

/*
 * Changes nothing unless each selected path is as the run found it, or as the run left it. So after
 * a kill or a failure, the same call does the rest.
 */
MUST_USE bool apply_to_folder(const struct change_set *set, const struct selection *selection,
                              int folder, struct error *err);

/* branch.c: commits on top of the HEAD that went in, in each checkout that has changes. */
MUST_USE bool apply_to_branch(const struct change_set *set, const struct selection *selection,
                              const char *branch, struct error *err);
