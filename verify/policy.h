/*
 * The host's policy: whose images may boot, and the most that any run may have. It is the system's
 * /etc/hutch/policy.json, narrowed by the user's own policy.json. docs/policy.md lists the fields.
 */
#pragma once

#include "base/digest.h"
#include "verify/address.h"
#include "verify/amendment.h"
#include "verify/key.h"
#include "verify/limits.h"
#include "verify/monitor_choice.h"

#define POLICY_FORMAT 1
#define POLICY_SYSTEM_PATH "/etc/hutch/policy.json"

/* Caps on the sum over all runs on this host. */
struct node_caps {
    uint64_t runs;
    uint64_t millicpus;
    uint64_t memory; /* bytes */
    uint64_t io;     /* bytes a second */
};

struct traffic_caps {
    uint64_t connections; /* open at one time */
    uint64_t rate;        /* connections and requests a second */
    uint64_t bandwidth;   /* bytes a second, both ways together */
    uint64_t bytes;       /* in all, both ways together; only for a run */
};

/* Starts as policy_default(). Every cap is LIMIT_NONE unless a policy sets it. */
struct policy { /* NOLINT(*.Padding): there is one, and its members are grouped for the reader */
    /* Whose images may boot. */
    struct public_keys keys;
    uint64_t require;             /* how many of `keys` must have signed; 0 if no policy says */
    bool uses_default_rule;       /* the user's own key, or else two of `keys` */
    struct public_keys own_keys;  /* the user's, if it has been made */
    struct public_keys host_keys; /* these never count, and nor do the revoked */
    struct public_keys revoked_keys;
    struct LIST_OF(struct digest) revoked_images;

    /* What a run may have. */
    struct LIST_OF(struct amendment) amendments;
    bool allows_emulation, allows_executors;
    bool allows_host_steps; /* a spec's own code may run on the host's kernel, to build it */
    const char *monitor;    /* the name of the one for every guest, or NULL */
    struct limits run_caps; /* a cap on time also forbids "time: none" */
    struct node_caps node_caps;
    uint64_t run_checkpoints, kept_checkpoints; /* bytes: of each run, and of all that are kept */
    uint64_t workspace_size, kept_changes;      /* bytes: of each disk, and of all change sets */

    /*
     * The ceilings that may be enforced in a weaker way where no cgroup can be had: "cpus" and
     * "memory".
     */
    struct strings fallbacks;

    /* What a run's gate may do. */
    struct LIST_OF(struct address_range) private_ranges; /* that granted names may resolve to */
    const char *proxy;   /* "http://HOST:PORT" to connect through, or NULL */
    bool proxy_resolves; /* the proxy gets names, and the checks of addresses are left to it */
    struct traffic_caps run_traffic;         /* for each run */
    struct traffic_caps destination_traffic; /* for each name and port, over all runs */

    /* Which lists the file has. One that it lacks narrows nothing; an empty one does. */
    bool lists_keys, lists_fallbacks, lists_private_ranges, lists_amendments;

    /*
     * For the record: the SHA-256 of the system's file and the user's, each followed by a NUL byte.
     */
    struct digest digest;
    bool has_system_policy;
};

/* One cap: "caps": {GROUP: {NAME: "..."}} in the file, and a uint64_t in struct policy. */
struct cap_field {
    const char *group, *name; /* a NULL group ends the table */
    enum unit unit;
    size_t offset;
};

extern const struct cap_field cap_fields[];
uint64_t policy_cap(const struct policy *policy, const struct cap_field *field);

/* What holds where there is no policy file. */
struct policy policy_default(void);

/* Reads one policy file's text. Text with no `data`, for an absent file, gives the default. */
MUST_USE bool policy_parse(struct arena *arena, struct bytes text, struct policy *policy_out,
                           struct error *err);

/* Narrows POLICY by USER. The result allows nothing that POLICY did not. */
void policy_narrow(struct arena *arena, struct policy *policy, const struct policy *user);

/* The text of the policy file at PATH; `data` is NULL if there is none. */
MUST_USE bool policy_read(struct arena *arena, const char *path, struct bytes *text_out,
                          struct error *err);

/* The policy in force. An absent file is fine; one that can't be read or parsed is an error. */
MUST_USE bool policy_load(struct arena *arena, struct policy *policy_out, struct error *err);

/* A plan's limits, as the policy lowers them. */
static inline struct limits policy_cap_limits(const struct policy *policy,
                                              const struct limits *limits)
{
    struct limits capped;

    for (size_t i = 0; i < LIMIT_COUNT; i++)
        capped.value[i] = SMALLER(limits->value[i], policy->run_caps.value[i]);
    return capped;
}
