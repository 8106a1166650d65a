/* Taking what a step left in /out. */
#pragma once

#include "builder/hermetic/step.h"

/* Hashes FILE, which lies in FOLDER, and meanwhile has it checked and sent to the disk. */
MUST_USE bool result_examine(const char *folder, struct step_file *file, struct error *err);

/* Writes all beneath FOLDER as a pack at PATH. */
MUST_USE bool result_pack(const char *folder, const char *path, struct error *err);
