/* Debian packages as trees: unpacked in parallel, once each, and merged as dpkg would lay them. */
#pragma once

#include "builder/store/store.h"
#include "builder/tree/tree.h"
#include "spec/lock.h"

struct package_file {
    const char *name;
    const char *path;          /* of the .deb */
    struct digest digest;      /* of the .deb */
    const struct store *store; /* checks the .deb if it has to be read; NULL if the caller did */

    /* packages_unpack() sets these. */
    const struct origin *origin;
    const struct node *files;   /* the folder of all that it ships */
    const struct node *control; /* the folder of its control files */
};

struct package_files LIST_OF(struct package_file);

struct package_file package_in_store(struct arena *arena, const struct store *store,
                                     const struct lock_package *package);

/* Gives each package its trees. Unpacked packages are kept beneath the folder CACHE. */
MUST_USE bool packages_unpack(struct arena *arena, const char *cache,
                              struct package_files *packages, struct error *err);

/*
 * Unpacks PACKAGES, lays them into TREE over a merged /usr, and adds the links that their
 * maintainer scripts would have made, alternatives among them. That is enough for a toolchain.
 */
MUST_USE bool packages_install(struct tree *tree, const char *cache, struct package_files *packages,
                               struct error *err);

/* The text of a control file such as "postinst", or "" if the package has none. */
MUST_USE bool package_control_text(struct arena *arena, const struct package_file *package,
                                   const char *name, const char **text_out, struct error *err);
