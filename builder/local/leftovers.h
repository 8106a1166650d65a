/* What hutch itself leaves in a checkout. A build that took it in would change the next one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

/* The first member of a sources bundle, by which one is recognised. */
#define SOURCES_HEADER_NAME "sources.json"

struct file_identity {
    dev_t device;
    ino_t inode;
};

struct file_identities LIST_OF(struct file_identity);

struct leftovers {
    struct file_identities named;
    struct file_identities destinations; /* the folders that hold those, or are about to */
};

/* Counts PATH as one. It need not exist yet. */
void leftovers_add(struct arena *arena, struct leftovers *leftovers, const char *path);

/* Whether a name in the path RELATIVE is one that only hutch gives. */
bool leftovers_match_name(const char *relative);

/* Whether PATH was added, or is an image, an export, or a folder that serves only to hold such. */
bool leftovers_include(const struct leftovers *leftovers, const char *path);
