/* What the steps of pip and of npm share. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/hermetic/step.h"
#include "builder/tree/tree.h"

/* Each of these gives STEP the file /in/NAME. */
void installer_add_text(struct arena *arena, struct step *step, const char *name, const char *text);
void installer_add_stored(struct arena *arena, struct step *step, const char *name,
                          const struct digest *digest);

/* Takes the file /NAME out of what a step MADE, and gives its lines. An absent one has none. */
MUST_USE bool installer_take_report(struct tree *made, const char *name, struct strings *lines_out,
                                    struct error *err);

/* Runs STEP. What it writes to /out/refusal, a problem and a remedy, is an error. */
MUST_USE bool installer_run(struct build *build, const struct step *step, struct tree **made_out,
                            struct error *err);

/* Fails, naming WHAT, if the lock pins a kit that can only install wheels and tarballs. */
MUST_USE bool installer_check_kit(const struct kit *kit, const char *what, struct error *err);
