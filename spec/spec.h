/*
 * A spec as the rest of hutch sees it: valid, with every default filled in, and free of whatever
 * does not change its meaning (comments, key order, line ends, the spelling of units).
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* The value of the `hutch` field, which is also the version of the canonical form. */
#define SPEC_FORMAT 1

/* The word in `packages` that stands for a shell and the usual commands. Debian has no such name.
 */
#define SPEC_SHELL_TOOLS "shell-tools"

enum spec_source { SOURCE_LOCAL, SOURCE_GIT, SOURCE_URL, SOURCE_IMAGE };

/*
 * An entry of `files`. Text that was not given is NULL, here and below. Paths hold no empty or "."
 * parts and end in no slash; only a local `from` may begin with "..", or be "." itself.
 */
struct spec_file {
    enum spec_source source;
    const char *from; /* local: relative to the spec's folder; else absolute within the source */
    const char *git, *ref;
    const char *url;
    bool unpack;
    const char *image;
    const char *to;         /* absolute: what `from` becomes, be it a file or a folder */
    struct strings exclude; /* for glob_excludes(), with paths relative to `from` */
};

struct spec_files LIST_OF(struct spec_file);

struct spec_step {
    struct strings packages; /* sorted */
    struct spec_files files;
    struct strings uses; /* "npm", "pip"; sorted */
    const char *run;     /* a script for sh */
};

struct spec_variable {
    const char *name, *value;
};

struct spec_kernel {
    const char *profile;     /* "minimal", "standard" or "full" */
    struct strings features; /* sorted */
};

struct spec_limits {
    uint64_t cpus;                    /* in thousandths */
    uint64_t memory, scratch, output; /* in bytes */
    uint64_t time;                    /* in milliseconds; 0 for `time: none` */
    uint64_t io;                      /* in bytes a second */
    uint64_t grace;                   /* in milliseconds; 0 if not given */
    uint64_t forks;
};

enum spec_grant_kind {
    SPEC_GRANT_INPUT,
    SPEC_GRANT_OUTPUT,
    SPEC_GRANT_VOLUME,
    SPEC_GRANT_ENV,
    SPEC_GRANT_EGRESS,
    SPEC_GRANT_SECRET,
    SPEC_GRANT_IDENTITY,
    SPEC_GRANT_LISTEN,
    SPEC_GRANT_WORKSPACE,
};

/* Members that do not belong to the grant's kind are zero. */
struct spec_grant {
    const char *name;
    enum spec_grant_kind kind;
    const char *path;        /* input, output, volume, workspace: where the guest sees it */
    uint64_t size;           /* output, volume, workspace: in bytes */
    struct strings include;  /* input, workspace: the credentials that may go in; sorted */
    struct strings ignore;   /* workspace: patterns, as for glob_excludes(); sorted */
    uint64_t files;          /* output: 0 if not given */
    const char *variable;    /* env, secret: its name in the guest's environment */
    struct strings egress;   /* "api.example.org:443", "*.example.org:80"; lower case, sorted */
    struct strings requests; /* egress: "GET /v1/..."; sorted; empty if any traffic may pass */
    uint64_t rate;           /* egress: how many an hour (10/s is 36000); 0 if not given */
    uint64_t quota;          /* egress: the most requests of a run; 0 if not given */
    bool passthrough;        /* egress */
    const char *for_grant;   /* secret: the name of an egress grant */
    const char *header, *query, *prefix; /* secret */
    const char *audience;                /* identity */
    uint64_t ttl;                        /* identity: in milliseconds */
    uint64_t port;                       /* listen */
};

struct spec_band {
    const char *name;
    struct strings grants; /* sorted; each is declared */
};

/* Each record that may be empty begins with whether it is there. */
struct spec_executor {
    bool is_given;
    struct spec_interpreter {
        bool is_given;
        struct strings preload;
    } python;
};

struct spec {
    const char *path, *folder; /* where it was read; NULL after spec_from_canonical() */

    uint64_t format;
    const char *name;
    const char *base;
    struct strings packages;     /* sorted */
    struct spec_files files;     /* in the order written */
    const char *pip, *npm;       /* relative to the spec's folder */
    struct strings pip_packages; /* Debian's, to build source distributions with; sorted */
    bool npm_dev;
    struct strings npm_scripts; /* the packages whose install scripts run; sorted */
    struct LIST_OF(struct spec_step) build;
    struct strings remove;  /* for glob_matches(); absolute, sorted */
    struct strings allow;   /* "override", "package-manager", "shell"; sorted */
    struct strings command; /* empty only if `base` is to supply it, or with an executor */
    struct spec_executor executor;
    bool arguments;
    struct LIST_OF(struct spec_variable) env; /* sorted by name */
    const char *workdir;                      /* NULL means the base's, or else "/" */
    struct strings writable;                  /* absolute, sorted */
    struct spec_kernel kernel;
    struct spec_limits limits;
    struct LIST_OF(struct spec_grant) grants; /* sorted by name */
    struct LIST_OF(struct spec_band) bands;   /* the default first, the rest sorted by name */
};

/* A spec's lock sits beside it, with the same stem: hutch.lock for hutch.yaml. */
const char *spec_lock_path(struct arena *arena, const char *spec_path);

/*
 * Whether `pip`, or `npm`, is for the base's Python or Node, if it has one. That holds unless
 * `packages` names Debian's.
 */
bool spec_prefers_base_python(const struct spec *spec);
bool spec_prefers_base_node(const struct spec *spec);

/* Whether the root or a build step gets npm's development dependencies. */
bool spec_needs_npm_dev(const struct spec *spec);

/* STEP's `packages`, and the Python or Node that its `uses` calls for; sorted. */
struct strings spec_step_packages(struct arena *arena, const struct spec *spec,
                                  const struct spec_step *step);

/* Where FILES put PATH, which is from the spec's folder; or NULL. */
const char *spec_files_place(struct arena *arena, const struct spec_files *files, const char *path);
