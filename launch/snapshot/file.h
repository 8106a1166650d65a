/*
 * The file that holds a snapshot: a series of pieces, each compressed, encrypted and authenticated.
 * docs/snapshots.md has the format. A piece is only handed out once it is known to be this host's,
 * from this file and in this place; the file is only known to be whole after PART_END.
 */
#pragma once

#include <sodium.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"

/* The last character is the version of the format. */
#define SNAPSHOT_MAGIC "hutch-snapshot-1"

/* Large enough to compress well, and small enough to stay in a processor's cache. */
#define SNAPSHOT_PIECE_MAX (512 * KIB)

enum snapshot_part {
    PART_END,     /* last, and empty */
    PART_NOTE,    /* first: JSON that describes the run, or what a warm start must know */
    PART_MACHINE, /* what the monitor saved */
    PART_DISKS,   /* plus a disk's number: its ranges that are not all zero */
    PART_MAPPED = PART_DISKS, /* the same of the file that a warm start's monitor maps */
};

struct snapshot_piece {
    uint64_t part, offset;
    struct bytes content; /* from snapshot_next(): lasts until the next call */
};

struct snapshot_key {
    uint8_t bytes[crypto_secretstream_xchacha20poly1305_KEYBYTES];
};

void snapshot_key_wipe(struct snapshot_key *key);
#define AUTO_SNAPSHOT_KEY CLEANUP(snapshot_key_wipe)

/* Starts as {0}. It does not own its descriptor. */
struct snapshot_file {
    int fd;
    uint64_t size; /* written or read so far */
    crypto_secretstream_xchacha20poly1305_state cipher;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    struct buffer sealed, packed, plain;
};

void snapshot_close(struct snapshot_file *file);
#define AUTO_SNAPSHOT_FILE CLEANUP(snapshot_close)

/* The key of the snapshot called NAME on this host, so that no file can stand in for another. */
MUST_USE bool snapshot_key_for(const char *name, struct snapshot_key *key_out, struct error *err);

MUST_USE bool snapshot_create(struct snapshot_file *file, int fd, const struct snapshot_key *key,
                              struct error *err);
MUST_USE bool snapshot_put(struct snapshot_file *file, struct snapshot_piece piece,
                           struct error *err);

/* The two halves of that. Any thread may pack, with a compressor and a buffer of its own. */
MUST_USE bool snapshot_pack(ZSTD_CCtx *compressor, struct snapshot_piece piece,
                            struct buffer *packed_out, struct error *err);
MUST_USE bool snapshot_put_packed(struct snapshot_file *file, struct bytes packed,
                                  struct error *err);

/* Fails once more than SIZE_MAX bytes were written. */
MUST_USE bool snapshot_check_size(const struct snapshot_file *file, uint64_t size_max,
                                  struct error *err);

/* For a file that was altered or cut short, these fail with ERROR_UNTRUSTED. */
MUST_USE bool snapshot_open(struct snapshot_file *file, int fd, const struct snapshot_key *key,
                            struct error *err);
MUST_USE bool snapshot_next(struct snapshot_file *file, struct snapshot_piece *piece_out,
                            struct error *err);

/* The two halves of that. In between, a piece's content is a zstd frame. */
MUST_USE bool snapshot_next_packed(struct snapshot_file *file, struct snapshot_piece *piece_out,
                                   struct error *err);
MUST_USE bool snapshot_unpack(struct snapshot_file *file, struct snapshot_piece *piece,
                              struct error *err);
