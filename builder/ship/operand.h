/* A command's IMAGE operand, which is a folder or an archive. */
#pragma once

#include "builder/ship/unpacked.h"
#include "verify/hold.h"

/* Starts as {0}. An archive is unpacked for as long as this is open. */
struct image_operand {
    const char *path; /* as typed */
    struct image image;
    struct hold hold;
    struct unpacked unpacked;
};

void operand_close(struct image_operand *operand);
#define AUTO_OPERAND CLEANUP(operand_close)

/* Does what hold_image() does, and checks the signatures for minisign too. */
MUST_USE bool operand_open(struct arena *arena, const char *path, struct image_operand *operand,
                           struct error *err);

/* Does what image_sign() does. An archive is written anew, in its place. */
MUST_USE bool operand_sign(const struct image_operand *operand, const struct secret_key *key,
                           enum claim claim, struct error *err);

/* A folder that outlasts this process: PATH itself, or the archive's COPY in the cache. */
MUST_USE bool operand_lasting_folder(struct arena *arena, const char *path, struct unpacked *copy,
                                     const char **folder_out, struct error *err);
