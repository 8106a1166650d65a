/*
 * What stands in for maintainer scripts. None runs: each is read for the few commands that make a
 * shipped file appear under another name. Such a command counts only if that file is in the tree,
 * and it never replaces anything, so it does no harm to read a branch that would not have run.
 */
#pragma once

#include "builder/dpkg/packages.h"

/* PACKAGES are in TREE already. */
MUST_USE bool maintainer_apply(struct tree *tree, const struct package_files *packages,
                               struct error *err);

/* Whether the text of a preinst script moves other packages' PATH out of the way. */
bool maintainer_diverts(const char *preinst, const char *path);
