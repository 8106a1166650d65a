/*
 * The project around a spec: where it ends, and what it leaves out of a folder in `files`. The
 * linter and the build both ask here. docs/root.md has the rules.
 */
#pragma once

#include "spec/project/ignore.h"
#include "spec/spec.h"

struct project {
    struct arena *arena;
    const char *folder;     /* the spec's; like all paths here, real and absolute */
    const char *checkout;   /* the top of the git checkout that it is part of, or NULL */
    const char *npm_folder; /* where `npm` installs, or NULL */
};

/* A local path of the spec. */
struct project_path {
    const struct project *project;
    const char *real;
    const char *base; /* the spec's folder, or the one above it that the path climbs to */
    bool is_folder;
    bool is_direct;          /* its last name is no link */
    bool is_escaped;         /* a link on the way leads out of the project, or into .git */
    struct ignores *ignores; /* NULL if it is ignored itself: then all that it holds is taken */
};

enum project_verdict {
    PROJECT_TAKES,
    PROJECT_IGNORES,

    /*
     * By a file above the path's base. An export can't know that it is part of such a folder, so
     * the rule holds only for what git does not track, which no export has.
     */
    PROJECT_IGNORES_UNTRACKED,

    PROJECT_INSTALLS, /* a node_modules folder, which comes from the lock */
};

MUST_USE bool project_open(struct arena *arena, const struct spec *spec, struct project *project,
                           struct error *err);

/* FROM is relative to the spec's folder. */
MUST_USE bool project_locate(const struct project *project, const char *from,
                             struct project_path *path_out, struct error *err);

/* Fails if PATH is escaped. The project's author must not get to name the builder's own files. */
MUST_USE bool project_check_inside(const struct project_path *path, struct error *err);

/* About RELATIVE, within the folder PATH. The folders above RELATIVE must have been taken. */
MUST_USE bool project_judge(const struct project_path *path, const char *relative, bool is_folder,
                            enum project_verdict *verdict_out, struct error *err);

/* Whether naming PATH in `from` vouches for it as a credential: no link or ".." leads astray. */
bool project_vouches_for(const struct project_path *path);

/* The path in a git address with no host, or in oci:PATH[:TAG] or docker-archive:PATH[:NAME]; else
 * NULL. */
const char *project_repository_path(const char *address);
const char *project_image_path(struct arena *arena, const char *name);

/* Fails if the image NAME means Docker Hub, but is also the path of a local image in FOLDER. */
MUST_USE bool project_check_image_name(const char *folder, const char *name, struct error *err);

/* As project_check_inside(), for each repository and image that SPEC has a relative path for. */
MUST_USE bool project_check_sources(const struct project *project, const struct spec *spec,
                                    struct error *err);
