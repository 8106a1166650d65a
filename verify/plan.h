/* The plan: what an image runs, within which limits, and all that it may ever reach. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "verify/limits.h"

/* A plan that uses nothing of format 2 is written in format 1, and so keeps its digest. */
#define PLAN_FORMAT 2
#define PLAN_EXECUTOR_VERSION 1 /* of its calls */
#define PLAN_ARCHITECTURE "amd64"

/* A set of grants is a mask in which bit N stands for plan.grants.items[N]. */
#define PLAN_GRANTS_MAX 64
/* Each volume, and a workspace, takes one of the machine's eight device slots. */
#define PLAN_VOLUMES_MAX 4
/* Twice what Linux takes for a program's arguments and environment by default. */
#define PLAN_SIZE_MAX (4 * MIB)

/* For a plan that does not say, and the most that one may. */
#define PLAN_GRACE_DEFAULT_MS 10000
#define PLAN_GRACE_MAX_MS 60000
#define PLAN_FILES_DEFAULT 10000
#define PLAN_FILES_MAX 1000000

/* A supervisor holds two descriptors for each fork of its own. */
#define PLAN_FORKS_MAX 1000

enum grant_kind {
    GRANT_INPUT,
    GRANT_OUTPUT,
    GRANT_VOLUME,
    GRANT_ENV,
    GRANT_EGRESS,
    GRANT_SECRET,
    GRANT_IDENTITY,
    GRANT_LISTEN,
    GRANT_WORKSPACE, /* since format 2; a plan has at most one */
    GRANT_KIND_COUNT,
};

/* "input", "output", ... */
const char *grant_kind_name(enum grant_kind kind);

/* Fields that the kind does not have are zero. */
struct grant { /* NOLINT(*.Padding): its members are grouped by kind */
    const char *name;
    enum grant_kind kind;

    const char *path; /* input, output, volume, workspace: absolute and normal, in the guest */
    uint64_t size;    /* output, volume, workspace: bytes */
    struct strings include; /* input, workspace: paths in the bound folder, maybe credentials */
    struct strings ignore;  /* workspace: patterns */
    uint64_t files;         /* output: 0 for PLAN_FILES_DEFAULT */
    const char *variable;   /* env, secret: the variable's name in the guest */

    struct strings destinations; /* egress: "api.example.org:443", "*.example.org:443" */
    struct strings requests;     /* egress: "GET /v1/models"; none means that traffic is not read */
    uint64_t rate_count;         /* egress: at most this many in each period; 0 for no rate */
    uint64_t rate_period_ms;
    uint64_t quota;      /* egress: the most requests of a run; 0 for any number */
    bool is_passthrough; /* egress: the gate does not read HTTP */

    const char *egress; /* secret: the name of the egress grant that it is for */
    const char *header,
        *query;         /* secret: the one place where it is filled in; at most one is set */
    const char *prefix; /* secret: of its placeholder, or NULL */

    const char *audience; /* identity */
    uint64_t ttl_ms;

    uint64_t port; /* listen: in the guest, from 1 to 65535 */
};

static inline uint64_t plan_files(const struct grant *output)
{
    return output->files ? output->files : PLAN_FILES_DEFAULT;
}

struct band {
    const char *name;
    struct strings grants; /* by name */
};

struct plan {
    const char *name;
    const char *architecture;
    struct strings command; /* never empty */
    bool takes_arguments;   /* whether a launch may append to the command */
    bool has_executor;      /* the command is one, and so takes calls on its stdin */
    struct strings env;     /* "NAME=value" */
    const char *workdir;
    struct strings writable;    /* absolute and normal; since format 2 */
    const char *kernel_profile; /* the kernel's two fields only serve messages */
    struct strings kernel_features;
    struct limits limits;
    uint64_t grace_ms; /* 0 for PLAN_GRACE_DEFAULT_MS */
    uint64_t forks;    /* that may be alive at once */
    struct LIST_OF(struct grant) grants;
    struct LIST_OF(struct band) bands; /* the first is the default; with none, all grants hold */
};

/*
 * Reads a plan and checks all that the comments above promise, and that names are unique, refer to
 * grants that exist, and hold only letters, digits, ".", "_" and "-" with a letter or digit first.
 * The syntax of destinations and requests is left to the gate, which matches them.
 */
MUST_USE bool plan_parse(struct arena *arena, struct bytes text, struct plan *plan_out,
                         struct error *err);

/* Appends the plan's bytes. It checks nothing: image_describe() reads them back. */
void plan_write(const struct plan *plan, struct buffer *out);

/* NULL if there is none of that name. */
const struct grant *plan_grant(const struct plan *plan, const char *name);
const struct band *plan_band(const struct plan *plan, const char *name);

/* NULL if it has none. */
const struct grant *plan_workspace(const struct plan *plan);

static inline uint64_t plan_grace(const struct plan *plan)
{
    return plan->grace_ms ? plan->grace_ms : PLAN_GRACE_DEFAULT_MS;
}

/* Whether the gate must read the egress grant's HTTP, for its rules, its quota or a secret. */
bool plan_needs_reading(const struct plan *plan, const struct grant *egress);

/* The rule for names above. They are at most 64 bytes, and safe as file names. */
bool plan_name_is_valid(const char *name);

/* An executor's arguments are "python", and then the modules that it preloads. */
static inline bool plan_preloads(const struct plan *plan)
{
    return plan->has_executor && plan->command.count > 2;
}
