/* Fills a file from a source of pieces, compressing several at once. Their order is kept. */
#pragma once

#include "launch/snapshot/file.h"

/*
 * Gives the next piece, or an empty one at the end. ROOM has SNAPSHOT_PIECE_MAX bytes for its
 * content. Threads call this by turns.
 */
typedef bool piece_source(void *context, char *room, struct snapshot_piece *piece_out,
                          struct error *err);

/* FILE must stay within SIZE_MAX bytes. */
MUST_USE bool snapshot_fill(piece_source *source, void *context, struct snapshot_file *file,
                            uint64_t size_max, struct error *err);
