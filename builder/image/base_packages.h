/* The packages of a base image, by the records that dpkg and apk left in it. */
#pragma once

#include "builder/image/inventory.h"

/*
 * Adds them to INVENTORY, and settles its distributions. A package is left out if ROOT, unless that
 * is NULL, has none of its files from the base any more.
 */
MUST_USE bool base_packages_list(struct arena *arena, const struct tree *base,
                                 const struct tree *root, struct inventory *inventory,
                                 struct error *err);
