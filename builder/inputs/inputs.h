/*
 * A spec's outside inputs as trees, for the root to graft. Each call fetches what the store lacks.
 * Nodes have no origin, and keep their setuid bits.
 */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/tree/tree.h"

/*
 * What a `git`, `url` or `image` entry puts at its `to`: the file or folder that `from` names in
 * the source, or else the whole source. `exclude` is left to the caller.
 */
MUST_USE bool inputs_entry(struct build *build, const struct spec_file *file,
                           const struct node **node_out, struct error *err);

/* What a base image says about running it. */
struct image_defaults {
    struct strings command;     /* the entry point, followed by the default arguments */
    struct strings environment; /* NAME=VALUE */
    const char *workdir;        /* NULL if it names none */
};

/* The spec's `base`, with all its layers applied. */
MUST_USE bool inputs_base(struct build *build, struct tree **tree_out,
                          struct image_defaults *defaults_out, struct error *err);

/* Lays the spec's own `files` into TREE, for a project that pip has to build. */
struct own_files {
    bool (*lay)(const void *context, struct tree *tree, struct error *err);
    const void *context;
};

struct pip_result {
    struct tree *tree;        /* to be laid over "/" */
    struct strings displaced; /* the files of a base's own copies of the same projects */
};

/* What the spec's `pip` installs. LOCAL is local_scan()'s tree. */
MUST_USE bool inputs_pip(struct build *build, const struct tree *local, const struct own_files *own,
                         struct pip_result *result_out, struct error *err);

/* What its `npm` installs, to be laid over "/". A step gets the development dependencies. */
MUST_USE bool inputs_npm(struct build *build, const struct tree *local, bool is_for_step,
                         struct tree **tree_out, struct error *err);

/* spec_npm_place(), and failing that "/", where Node looks last. */
const char *inputs_npm_place(struct arena *arena, const struct spec *spec);

/*
 * Fails if ROOT has a package's command that waits for an install script which did not run: one
 * that is no program, or the spec's own COMMAND, which may be NULL.
 */
MUST_USE bool inputs_npm_check_stubs(struct build *build, const struct tree *local,
                                     const struct tree *root, const struct node *command,
                                     struct error *err);
