/* Fills a vault from a source of pieces, compressing several at once. Their order is kept. */
#pragma once

#include "launch/snapshot/vault.h"

/*
 * Gives the next piece, or an empty one at the end. ROOM has VAULT_PIECE_MAX bytes for its content.
 * Threads call this by turns.
 */
typedef bool pour_source(void *context, char *room, struct vault_piece *piece_out,
                         struct error *err);

/* VAULT must stay within SIZE_MAX bytes. */
MUST_USE bool pour(pour_source *source, void *context, struct vault *vault, uint64_t size_max,
                   struct error *err);
