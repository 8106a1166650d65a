/* Which libraries pip and npm installed. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/tree/tree.h"

/* Whether FOLDER is one in which Python finds installed projects. */
bool installed_is_site(const struct node *folder);

/* These add to the build's `libraries`. MADE is what the step left for INPUT. */
void installed_list_wheels(struct build *build, const struct lock_input *input,
                           const struct tree *made);
MUST_USE bool installed_list_packages(struct build *build, const struct lock_input *input,
                                      const struct tree *made, struct error *err);

/* Adds to LIBRARIES only those npm packages that came inside another's tarball. */
MUST_USE bool installed_list_bundled(struct arena *arena, const struct lock_input *input,
                                     const struct tree *made, struct libraries *libraries,
                                     struct error *err);
