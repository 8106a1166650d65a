/* The files that a step gets beside its toolchain: its script, the kit's files and its inputs. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/hermetic/step.h"
#include "builder/tree/tree.h"

/* Adds them to the empty tree STAGE, at the paths where the step sees them. */
MUST_USE bool stage_fill(struct tree *stage, const struct build *build, const struct step *step,
                         struct error *err);

/* Hashes the inputs that come from the store, which stage_fill() takes on trust. */
MUST_USE bool stage_check(const struct build *build, const struct step *step, struct error *err);
