/*
 * SHA-256 from OpenSSL, which uses the CPU's SHA instructions. Its low-level calls are used since
 * they can't fail, allocate nothing, and load no configuration file or provider into the process.
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "base/digest.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define PREFIX "sha256:"

struct digest_text digest_hex(const struct digest *digest)
{
    struct digest_text text;

    sodium_bin2hex(text.s, sizeof text.s, digest->bytes, sizeof digest->bytes);
    return text;
}

struct digest_text digest_text(const struct digest *digest)
{
    struct digest_text text;

    snprintf(text.s, sizeof text.s, PREFIX "%.64s", digest_hex(digest).s);
    return text;
}

bool digest_parse_hex(const char *hex, struct digest *digest_out)
{
    size_t length = 2 * sizeof digest_out->bytes;

    return strspn(hex, "0123456789abcdef") == length && !hex[length] &&
           sodium_hex2bin(digest_out->bytes, length / 2, hex, length, NULL, NULL, NULL) == 0;
}

bool digest_parse(const char *text, struct digest *digest_out)
{
    return text_starts_with(text, PREFIX) && digest_parse_hex(text + strlen(PREFIX), digest_out);
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct hasher hasher_start(void)
{
    struct hasher hasher;

    SHA256_Init(&hasher.state);
    return hasher;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size)
{
    SHA256_Update(&hasher->state, data, size);
}

void hasher_add_text(struct hasher *hasher, const char *text)
{
    hasher_add(hasher, text, strlen(text) + 1);
}

bool hasher_add_range(struct hasher *hasher, int fd, uint64_t offset, uint64_t size,
                      struct error *err)
{
    char chunk[64 << 10];

    for (uint64_t done = 0; done < size; done += sizeof chunk) {
        size_t count = SMALLER(size - done, sizeof chunk);
        if (!fd_read_at(fd, chunk, count, offset + done, err))
            return false;
        hasher_add(hasher, chunk, count);
    }
    return true;
}

struct midstate hasher_midstate(const struct hasher *hasher)
{
    struct midstate midstate;

    memcpy(midstate.words, hasher->state.h, sizeof midstate.words);
    return midstate;
}

struct hasher hasher_resume(const struct midstate *midstate, uint64_t size)
{
    struct hasher hasher = hasher_start();
    uint64_t bits = 8 * size;

    memcpy(hasher.state.h, midstate->words, sizeof midstate->words);
    hasher.state.Nl = (uint32_t)bits;
    hasher.state.Nh = (uint32_t)(bits >> 32);
    return hasher;
}

struct digest hasher_finish(struct hasher *hasher)
{
    struct digest digest;

    SHA256_Final(digest.bytes, &hasher->state);
    return digest;
}

struct digest digest_of(struct bytes content)
{
    struct hasher hasher = hasher_start();

    hasher_add(&hasher, content.data, content.size);
    return hasher_finish(&hasher);
}

bool digest_range(int fd, uint64_t offset, uint64_t size, struct digest *digest_out,
                  struct error *err)
{
    struct hasher hasher = hasher_start();

    if (!hasher_add_range(&hasher, fd, offset, size, err))
        return false;
    *digest_out = hasher_finish(&hasher);
    return true;
}

bool digest_fd(int fd, struct digest *digest_out, struct error *err)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return error_system(err, "can't read");
    return digest_range(fd, 0, (uint64_t)status.st_size, digest_out, err);
}
