/*
 * An image's sources in a registry. Each file that the lock pins is a blob of the repository, and
 * is fetched by its digest alone. Manifests only keep the registry from collecting those blobs:
 * each part names some of them. Each has a tag, sha256-HEX.sources-N, because clean-ups of what has
 * no tag often take the members of an index too.
 */
#pragma once

#include "builder/ship/upload.h"
#include "verify/image.h"

#define SOURCES_PART_FORMAT 1

/* The text of the part that names FILES. */
struct bytes push_sources_part(struct arena *arena, const struct lock_files *files);

/* Fetches what both the registry and the store lack. *COUNT_OUT is the number of files in all. */
MUST_USE bool push_sources(struct upload *upload, const struct image *image, uint64_t *count_out,
                           struct error *err);
