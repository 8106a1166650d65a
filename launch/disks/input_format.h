/* The part of EROFS that the input disk uses, for its writer and its reader. */
#pragma once

#include <stdint.h>

#define BLOCK_BITS 12
#define BLOCK_SIZE (1U << BLOCK_BITS)
#define SUPERBLOCK_OFFSET 1024
#define MAGIC 0xE0F5E1E2
#define INODE_UNIT 32 /* an inode is known by its offset in these units */

struct input_superblock {
    uint32_t magic, checksum, features;
    uint8_t block_bits, extra_slots;
    uint16_t root;
    uint64_t inode_count, time;
    uint32_t time_nanoseconds, block_count, inode_block, unused[21];
};

struct input_inode {
    uint16_t format, attribute_count, mode, reserved;
    uint64_t size;
    uint32_t block, number, user, group;
    uint64_t time;
    uint32_t time_nanoseconds, link_count, unused[4];
};

struct __attribute__((packed)) input_directory_entry {
    uint64_t inode;
    uint16_t name_offset;
    uint8_t type, reserved;
};

enum { FORMAT_EXTENDED = 1, TYPE_FILE = 1, TYPE_FOLDER = 2, TYPE_LINK = 7 };
