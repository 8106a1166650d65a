/* The input disk: one EROFS file system that holds a copy of each bound file or folder. */
#pragma once

#include "launch/disks/input_screen.h"

/* Each entry takes 64 bytes of memory, and each level a descriptor. */
#define INPUT_ENTRIES_MAX 1000000
#define INPUT_DEPTH_MAX 256

/* For a file that does not tell its size, as in /proc. Some of those have no end. */
#define INPUT_UNSIZED_MAX (64 * MIB)

/* The guest's application. */
#define INPUT_OWNER 1000

/* Whoever chooses the files can tell the numbers of their inodes, as git's index needs them. */
#define INPUT_FIRST_CHOSEN 2
#define INPUT_CHOSEN_INODE(position) (2 * (INPUT_FIRST_CHOSEN + (position)))

/*
 * Writes it to DISK, an empty file. Input number N is copied to the name "N", unless its path is
 * NULL. A path may be a link; links beneath it are copied as links, and never followed on the host.
 * What is withheld is noted in each input, in ARENA.
 */
MUST_USE bool input_disk_write(struct arena *arena, struct inputs *inputs, int disk,
                               struct error *err);
