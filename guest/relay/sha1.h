/* SHA-1 (FIPS 180-4), which Java's key stores have for a checksum. The guest links no library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SHA1_SIZE 20

void sha1_of(const uint8_t *data, size_t size, uint8_t out[SHA1_SIZE]);
