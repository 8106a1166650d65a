/* From what a sample run used to what its spec could do without. It only decides. */
#pragma once

#include "builder/tree/tree.h"
#include "builder/trim/observation.h"
#include "builder/trim/trim.h"

/*
 * Fills in PROPOSAL's removals, exclusions and sizes. ROOT is that of the spec as it is, without
 * the observer, and FILES are that spec's.
 */
MUST_USE bool propose_removals(struct arena *arena, const struct tree *root,
                               const struct spec_files *files, const struct observation *seen,
                               const struct trim_options *options, struct proposal *proposal,
                               struct error *err);

/* Fills in PROPOSAL's kernel. Only features that the standard profile brought are ever dropped. */
void propose_kernel(struct arena *arena, const struct spec_kernel *kernel,
                    const struct observation *seen, struct proposal *proposal);
