/* SHA-1. */
#include "guest/relay/sha1.h"

#include <string.h>

enum { BLOCK_SIZE = 64, LENGTH_SIZE = 8, ROUNDS = 80, STATE_WORDS = 5 };

static uint32_t rotated(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static void take_block(uint32_t state[STATE_WORDS], const uint8_t *block)
{
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    uint32_t words[ROUNDS];

    for (size_t i = 0; i < ROUNDS; i++) {
        if (i < BLOCK_SIZE / 4) {
            memcpy(&words[i], block + 4 * i, 4);
            words[i] = __builtin_bswap32(words[i]);
        } else {
            words[i] = rotated(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
        }
        uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                         : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                         : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                                  : (b ^ c ^ d) + 0xca62c1d6;
        uint32_t next = rotated(a, 5) + mixed + e + words[i];
        e = d;
        d = c;
        c = rotated(b, 30);
        b = a;
        a = next;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
}

void sha1_of(const uint8_t *data, size_t size, uint8_t out[SHA1_SIZE])
{
    uint32_t state[STATE_WORDS] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    uint64_t bits = __builtin_bswap64((uint64_t)size * 8);
    uint8_t last[2 * BLOCK_SIZE] = {0};
    size_t rest = size % BLOCK_SIZE;
    size_t last_size = rest + 1 + LENGTH_SIZE > BLOCK_SIZE ? 2 * BLOCK_SIZE : BLOCK_SIZE;

    for (size_t at = 0; at < size - rest; at += BLOCK_SIZE)
        take_block(state, data + at);
    memcpy(last, data + size - rest, rest);
    last[rest] = 0x80;
    memcpy(last + last_size - LENGTH_SIZE, &bits, LENGTH_SIZE);
    for (size_t at = 0; at < last_size; at += BLOCK_SIZE)
        take_block(state, last + at);
    for (size_t i = 0; i < SHA1_SIZE; i++)
        out[i] = (uint8_t)(state[i / 4] >> (24 - 8 * (i % 4)));
}
