/* What stays out of an input: hutch's own folders, and credentials that were not asked for. */
#pragma once

#include "base/credential.h"
#include "base/digest.h"
#include "base/map.h"
#include "launch/disks/reserved.h"

/* How many of each kind are named. Only a count is kept of the rest. */
#define INPUT_NAMED_MAX 100

struct withheld_files {
    uint64_t count;
    struct LIST_OF(struct withheld_file {
        const char *path; /* within the bound folder */
        const char *what;
    }) named;
};

struct input_choice {
    size_t position; /* from 0 up, with no gaps */
    bool is_tracked; /* by git, so that the history would give it away anyway */
};

/* The caller fills in the members before `found`, and zeroes the rest. */
struct input {
    const char *path;
    struct strings include; /* files and folders in it that go in whatever they look like */

    /* For a workspace, of which a disk has at most one; else NULL. */
    const struct map *chosen; /* a struct input_choice for each path in it that may go in */
    const char *aside;        /* a folder of hutch's own making, which goes in beside it */

    struct input_findings {
        struct withheld_files own, credentials;
        struct withheld_files keys; /* private ones, under names that don't say so */
    } found;
    struct digest digest; /* of a workspace's copy; see hash_chosen() in input.c */
};

struct inputs LIST_OF(struct input);

struct input_screen {
    struct arena *arena;
    struct reserved_places own;
    struct input *input;
    const char *real, *given; /* the input's path with its links followed, and without */

    /* Files that a link with a credential's name leads to, by their paths or their inodes. */
    struct map linked;
    bool has_new_links; /* so one of those may have been copied */
};

/* Turns to INPUT, which must not be one of hutch's own places. */
MUST_USE bool input_screen_begin(struct input_screen *screen, struct input *input,
                                 struct error *err);

/*
 * Whether what is at PATH in the bound folder goes in, for all that can be told without its
 * content, and then by how a file begins. A NUL byte follows HEAD.
 */
bool input_screen_name(struct input_screen *screen, const char *path, const struct stat *status);
bool input_screen_content(struct input_screen *screen, const char *path, struct bytes head);

/* Prints a detail of a message for each. */
void input_name_withheld(const struct input *input, const struct withheld_files *files);
