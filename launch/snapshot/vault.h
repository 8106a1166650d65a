/*
 * The file that holds a snapshot: a series of pieces, each compressed, encrypted and authenticated.
 * docs/snapshots.md has the format. A piece is only handed out once it is known to be this host's,
 * from this file and in this place; the file is only known to be whole after VAULT_END.
 */
#pragma once

#include <sodium.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"

/* The last character is the version of the format. */
#define VAULT_MAGIC "hutch-snapshot-1"

/* Large enough to compress well, and small enough to stay in a processor's cache. */
#define VAULT_PIECE_MAX (512 * KIB)

enum vault_part {
    VAULT_END,     /* last, and empty */
    VAULT_NOTE,    /* first: JSON that describes the run, or the digest of a warm low memory */
    VAULT_MACHINE, /* QEMU's migration stream */
    VAULT_DISKS,   /* plus a disk's number: its ranges that are not all zero */
    VAULT_LOW_MEMORY = VAULT_DISKS, /* the same in a warm snapshot, which has no disks */
};

struct vault_piece {
    uint64_t part, offset;
    struct bytes content; /* from vault_next(): lasts until the next call */
};

struct vault_key {
    uint8_t bytes[crypto_secretstream_xchacha20poly1305_KEYBYTES];
};

void vault_key_wipe(struct vault_key *key);
#define AUTO_VAULT_KEY CLEANUP(vault_key_wipe)

/* Starts as {0}. It does not own its descriptor. */
struct vault {
    int fd;
    uint64_t size; /* written or read so far */
    crypto_secretstream_xchacha20poly1305_state cipher;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    struct buffer sealed, packed, plain;
};

void vault_close(struct vault *vault);
#define AUTO_VAULT CLEANUP(vault_close)

/* The key of the snapshot called NAME on this host, so that no file can stand in for another. */
MUST_USE bool vault_key_for(const char *name, struct vault_key *key_out, struct error *err);

MUST_USE bool vault_create(struct vault *vault, int fd, const struct vault_key *key,
                           struct error *err);
MUST_USE bool vault_put(struct vault *vault, struct vault_piece piece, struct error *err);

/* The two halves of that. Any thread may pack, with a compressor and a buffer of its own. */
MUST_USE bool vault_pack(ZSTD_CCtx *compressor, struct vault_piece piece, struct buffer *packed_out,
                         struct error *err);
MUST_USE bool vault_put_packed(struct vault *vault, struct bytes packed, struct error *err);

/* Fails once more than SIZE_MAX bytes were written. */
MUST_USE bool vault_check_size(const struct vault *vault, uint64_t size_max, struct error *err);

/* For a file that was altered or cut short, these fail with ERROR_UNTRUSTED. */
MUST_USE bool vault_open(struct vault *vault, int fd, const struct vault_key *key,
                         struct error *err);
MUST_USE bool vault_next(struct vault *vault, struct vault_piece *piece_out, struct error *err);

/* The two halves of that. In between, a piece's content is a zstd frame. */
MUST_USE bool vault_next_packed(struct vault *vault, struct vault_piece *piece_out,
                                struct error *err);
MUST_USE bool vault_unpack(struct vault *vault, struct vault_piece *piece, struct error *err);
