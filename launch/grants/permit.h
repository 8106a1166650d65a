/* What a run may do: the signed plan, narrowed by the host's policy and by the launch's flags. */
#pragma once

#include "verify/plan.h"
#include "verify/policy.h"

/* A parent's or a checkpoint's limits, which are the most that a run from it gets. */
struct inherited_limits {
    struct limits limits;
    uint64_t grace_ms, forks;
};

/* The flags of a launch, as they were typed. */
struct launch_flags {
    struct strings limits;  /* "KEY=VALUE" */
    struct strings binds;   /* "GRANT=VALUE" */
    struct strings sources; /* "GRANT=env:NAME" or "GRANT=file:PATH" */
    struct strings without; /* grants */
    const char *band;       /* NULL for the plan's first */
    const char *monitor;    /* NULL if none is named */
    struct strings arguments;
    bool emulate;
    const struct inherited_limits *inherited; /* NULL unless it is a fork, or resumed */
};

struct binding {
    const struct grant *grant;
    const char *value; /* from --bind; NULL if the kind takes none, or the grant can't be used */
    bool is_source;    /* a variable's `value` says where it is, until variables_read() */
    bool is_active;    /* in the band, and neither gone nor withheld */
    bool is_gone;      /* dropped at launch or revoked since; it never comes back */
};

struct permit {
    const struct plan *plan;
    struct limits limits;
    uint64_t grace_ms, forks;
    uint64_t withheld; /* in a fork, a bit for each grant that its parent does not have in force */
    struct strings command;                  /* the plan's, and the launch's arguments */
    const struct band *band;                 /* NULL if the plan has no bands */
    struct LIST_OF(struct binding) bindings; /* one for each of the plan's grants, in its order */
};

/*
 * Pure. Each grant of the starting band that takes a value must be bound or dropped. One outside
 * that band may be bound for a later move, and is gone if it is not. Values are only checked by
 * whoever uses them.
 */
MUST_USE bool permit_narrow(struct arena *arena, const struct plan *plan,
                            const struct policy *policy, const struct launch_flags *flags,
                            struct permit *permit_out, struct error *err);

/* "active", "waiting" or "dropped". */
const char *binding_state(const struct binding *binding);

/* Its value for a record: a secret's should only say where it is, but nothing has checked that. */
const char *binding_shown_value(const struct binding *binding);

/* A bit for each grant that is in force; and for each that is gone. */
uint64_t permit_active(const struct permit *permit);
uint64_t permit_gone(const struct permit *permit);

/* The guest has had these since its start, and the host can't take them back or add them. */
bool permit_is_fixed(const struct grant *grant);

/* These three change only PERMIT. The caller records that, and tells the worker and the gate. */
MUST_USE bool permit_revoke(struct permit *permit, const char *grant, struct error *err);
void permit_move(struct permit *permit, const struct band *band);
void permit_withhold(struct permit *permit, uint64_t grants);

/* The band with that name, if the run can move to it. */
MUST_USE bool permit_find_band(const struct permit *permit, const char *name,
                               const struct band **band_out, struct error *err);
