/* A guest's disk as pieces of a snapshot. Its bytes are copied, and never understood. */
#pragma once

#include "base/digest.h"
#include "launch/monitor/machine.h"
#include "launch/snapshot/file.h"

/* Puts what is not zero into FILE as PART. The file must stay within SIZE_MAX bytes. */
MUST_USE bool disk_save(const struct disk *disk, uint64_t part, struct snapshot_file *file,
                        uint64_t size_max, struct error *err);

/* Writes a piece into a file that was all zero. */
MUST_USE bool disk_restore(int fd, const struct snapshot_piece *piece, struct error *err);

/* A disk has the digest of its pieces, so it can be compared with a snapshot's. */
void disk_hash_piece(struct hasher *hasher, const struct snapshot_piece *piece);
MUST_USE bool disk_digest(const struct disk *disk, struct digest *digest_out, struct error *err);
