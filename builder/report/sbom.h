/* What an image ships, as a scanner is to see it, whatever the format of its inventory. */
#pragma once

#include "builder/report/contents.h"

/*
 * The inventory in the newest format, with only its packages and its kernel. Of two distributions
 * it has the one that DISTRO names; that may be NULL if there is only one.
 */
MUST_USE bool sbom_make(struct arena *arena, const struct contents *contents, const char *distro,
                        struct inventory *sbom_out, struct error *err);

/* Warns if a scanner would go wrong on INVENTORY as it is stored. */
void sbom_warn_of_stored(struct arena *arena, const struct inventory *inventory);
