/* A git commit's tree as a tar, read from the objects with no checkout, filter or hook. */
#pragma once

#include "builder/inputs/git_program.h"
#include "builder/tree/tree.h"

/* COMMIT is a whole id, in the repository that GIT is set to. */
MUST_USE bool git_export(const struct git_program *git, const char *commit, int fd,
                         struct error *err);

/*
 * Fails if FILE, from such a tar, only stands for content that is elsewhere: a submodule, or LFS.
 */
MUST_USE bool git_check_not_pointer(const struct node *file, struct error *err);

#define GIT_ID_SIZE_MAX 32

struct git_entry {
    uint32_t mode;
    const char *name;
    char id[2 * GIT_ID_SIZE_MAX + 1];
};

/* Takes the first entry off the content of a tree object, whose ids have ID_SIZE bytes. */
MUST_USE bool git_take_entry(struct bytes *tree, size_t id_size, struct git_entry *entry_out);
