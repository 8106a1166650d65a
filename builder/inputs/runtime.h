/* The Python or Node for which `pip` or `npm` installs: a base's own, or else Debian's. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/hermetic/step.h"

struct runtime {
    const struct tree *base; /* NULL for Debian's, and then so is the rest */
    const char *program;     /* "/usr/local/bin/python3" */
    const char *path;        /* the base's PATH, followed by a step's usual one */
    bool is_musl;
    bool suits_toolchains; /* it is their Debian release, so what they compile runs on it */
};

/* KIND is LOCK_INPUT_PIP or _NPM. */
MUST_USE bool runtime_find(struct build *build, enum lock_input_kind kind,
                           struct runtime *runtime_out, struct error *err);

/*
 * With a base's runtime, has STEP run in that base, as foreign code. STEP must have `files`. It
 * keeps its toolchain only if it WANTS_TOOLCHAIN, and that suits the base.
 */
MUST_USE bool runtime_enter(struct arena *arena, const struct runtime *runtime,
                            bool wants_toolchain, struct step *step, struct error *err);
