/* A toolchain: one of the lock's package sets, as the root that a hermetic step sees. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/tree/tree.h"

/* Covers the set's packages and the rules by which they are laid out. Reads no file. */
MUST_USE bool toolchain_digest(const struct lock *lock, const char *name, struct digest *digest_out,
                               struct error *err);

/* Lays the toolchain into TREE, after fetching whatever the store lacks. */
MUST_USE bool toolchain_install(struct build *build, const char *name, struct tree *tree,
                                struct error *err);

/* The same as a folder in the build cache, which steps share and must not write to. */
MUST_USE bool toolchain_folder(struct build *build, const char *name, const char **path_out,
                               struct error *err);
