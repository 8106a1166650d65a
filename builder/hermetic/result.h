/* Taking what a step left in /out. */
#pragma once

#include "builder/hermetic/step.h"

/* Hashes FILE in FOLDER and adds it to HASHED; meanwhile it is checked, and sent to the disk. */
MUST_USE bool result_examine(const char *folder, const struct step_file *file, struct tree *hashed,
                             struct error *err);

/* Writes all beneath FOLDER as a pack at PATH. */
MUST_USE bool result_pack(const char *folder, const char *path, struct error *err);
