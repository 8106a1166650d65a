/*
 * The source blob: all that an image follows from, apart from what its lock pins. It is a tar of
 *
 *   source.json   the format, and each local file with its digest
 *   spec.json     the canonical spec
 *   hutch.lock
 *   kit
 *   files/HEX     the content of each local file that the root does not hold
 */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/tree/content.h"
#include "verify/layout.h"

#define SOURCE_FORMAT 1

/* Starts as SOURCE_INIT. The content of local files can be read until it is closed. */
struct image_source {
    struct spec spec;
    struct lock lock;
    struct kit kit; /* the one that the lock pins; whether to trust it is the caller's question */

    /*
     * The local files, as local_scan() gives them. A file that the root holds has no content here,
     * and `held_at` maps its path to its path in the root.
     */
    struct tree *local;
    struct map held_at;

    struct spool spool;
};

#define SOURCE_INIT {.spool.fd = -1}

void source_close(struct image_source *source);
#define AUTO_SOURCE CLEANUP(source_close)

MUST_USE bool source_write(const struct build *build, const struct tree *local,
                           const struct tree *root, int fd, struct error *err);

/* Checks the blob against the manifest, and reads it. */
MUST_USE bool source_read(struct arena *arena, const struct layout *layout,
                          struct image_source *source, struct error *err);

/* Reads the text of source.json into `local` and `held_at`. */
MUST_USE bool source_parse_index(struct arena *arena, struct bytes text,
                                 struct image_source *source, struct error *err);
