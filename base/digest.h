/* SHA-256, the name of all content. */
#pragma once

#include <stdint.h>

#include <openssl/sha.h>

#include "base/buffer.h"
#include "base/error.h"

struct digest {
    uint8_t bytes[32];
};

struct digest_text {
    char s[sizeof "sha256:" + 64];
};

/* "sha256:HEX", and HEX alone. The parsers take exactly these forms, in lower case. */
struct digest_text digest_text(const struct digest *digest);
struct digest_text digest_hex(const struct digest *digest);
MUST_USE bool digest_parse(const char *text, struct digest *digest_out);
MUST_USE bool digest_parse_hex(const char *hex, struct digest *digest_out);

bool digest_equal(const struct digest *a, const struct digest *b);

struct digest digest_of(struct bytes content);

/* Hashes a whole regular file, whatever the descriptor's position. */
MUST_USE bool digest_fd(int fd, struct digest *digest_out, struct error *err);
MUST_USE bool digest_range(int fd, uint64_t offset, uint64_t size, struct digest *digest_out,
                           struct error *err);

/* For content that comes in pieces. It holds no resources. */
struct hasher {
    SHA256_CTX state;
};

struct hasher hasher_start(void);
void hasher_add(struct hasher *hasher, const void *data, size_t size);

/* Adds TEXT with its NUL byte, so that a series of texts can be told from any other. */
void hasher_add_text(struct hasher *hasher, const char *text);
MUST_USE bool hasher_add_range(struct hasher *hasher, int fd, uint64_t offset, uint64_t size,
                               struct error *err);
struct digest hasher_finish(struct hasher *hasher);

/* All that SHA-256 keeps of SIZE bytes, but for their number. SIZE is a multiple of its block. */
struct midstate {
    uint32_t words[8];
};

struct midstate hasher_midstate(const struct hasher *hasher);
struct hasher hasher_resume(const struct midstate *midstate, uint64_t size);
