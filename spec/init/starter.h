/* A first spec for a folder. */
#pragma once

#include "spec/init/outline.h"

/* The folder's own name, cut down to what a spec's `name` may hold. */
const char *starter_name(struct arena *arena, const char *folder);

/* Whether a file of that NAME, such as uv.lock, tells a project's language. */
bool starter_reads(const char *name);

/*
 * Outlines the project in the folder, or else a script that it holds, or else a greeting. CHOSEN is
 * NULL, or a name for which starter_reads() holds.
 */
void starter_survey(struct outline *outline, const char *chosen);

/* Says which of the folder's locks and manifests the outline does not follow. */
void starter_name_unused(struct outline *outline);
