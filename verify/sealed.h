/* Sealed memory files, which can't change after they were checked, and which launchers share. */
#pragma once

#include "verify/layout.h"

#define ALL_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

/* Fills and seals FD if IS_NEW. Either way, succeeds only if FD then holds what is wanted. */
typedef bool sealed_judge(void *context, int fd, bool is_new, struct error *err);

/*
 * Gives a sealed file of SIZE bytes that JUDGE has passed. Close *SEALED_OUT after a failure too.
 *
 * SHELF, unless it is NULL, is a folder of this process's own. A link there called NAME offers the
 * file to other processes, and one that a folder beside it offers is tried before a new one.
 */
MUST_USE bool sealed_obtain(const char *shelf, const char *name, uint64_t size, sealed_judge *judge,
                            void *context, int *sealed_out, struct error *err);

/* The same for a copy of a blob, which is hashed after it was sealed, whoever made it. */
MUST_USE bool sealed_copy(const struct layout *layout, enum blob_role role, const char *shelf,
                          int *sealed_out, struct error *err);

/* For a judge of a file that has SIZE bytes: the digest of its pieces' digests, made on every core.
 */
MUST_USE bool sealed_digest(int fd, uint64_t size, struct digest *digest_out, struct error *err);
