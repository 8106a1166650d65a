/*
 * The gate's decisions about names, connections and requests. They are pure, and deny by default.
 */
#pragma once

#include "launch/gate/host.h"
#include "launch/gate/path.h"
#include "verify/plan.h"

/* In a set of grants, bit N stands for the plan's grant N. */
#define GRANT_BIT(index) ((uint64_t)1 << (index))

struct egress_rule {
    size_t grant;
    const char *text;
    struct destination_pattern pattern;
};

struct http_rule {
    size_t grant;
    const char *text, *method;
    struct path path;
};

struct rules {
    const struct plan *plan;
    struct LIST_OF(struct egress_rule) egress;
    struct LIST_OF(struct http_rule) requests;
    uint64_t active;            /* the grants in force */
    _Atomic uint64_t *admitted; /* by grant: the requests that have needed it */
};

/* No grant is active at first. The caller sets `admitted`, if some grant has a quota. */
MUST_USE bool rules_compile(struct arena *arena, const struct plan *plan, struct rules *rules,
                            struct error *err);

/* The gate keeps its rules until it exits. Tests, which look for leaks, do not. */
void rules_free(struct rules *rules);

struct verdict {
    bool is_allowed;
    const char *rule;          /* the plan's line that allows it, or the name of the refusal */
    const struct grant *grant; /* the one that allows it, or that would have; or NULL */
    bool has_judged_path;      /* a rule of `requests` had a say */
    uint64_t uses;             /* the grants whose loss must end the connection */
};

static inline struct verdict verdict_refuse(const char *rule, const struct grant *grant)
{
    return (struct verdict){.rule = rule, .grant = grant};
}

/*
 * Of the items that cover a destination, only the most specific have a say: an exact name, or else
 * the longest wildcard. That holds even if they are not in force, so that no loss of a grant widens
 * what may pass. With the port 0, this asks whether the name may be looked up.
 */
struct verdict rules_connect(const struct rules *rules, const struct destination *destination);

/* Appends each port that is granted for HOST, as the link carries them. */
void rules_put_ports(const struct rules *rules, const struct host_name *host, struct buffer *out);

/* The secrets that are meant for DESTINATION, in force or not. */
uint64_t rules_secrets_for(const struct rules *rules, const struct destination *destination);

/* The grant for which a connection that rules_connect() allowed is read as HTTP, or NULL. */
const struct grant *rules_reader(const struct rules *rules, const struct destination *destination);

struct request_facts {
    const char *method;
    const struct path *path;
    uint64_t secrets;      /* those of rules_secrets_for() that it would be given */
    bool is_encrypted;     /* it will travel over TLS */
    bool may_hide_another; /* it overrides its method, or has a body that a server may not expect */
    bool wants_websocket;
};

struct verdict rules_request(const struct rules *rules, const struct destination *destination,
                             const struct request_facts *request);

/*
 * Counts an allowed request against the quota of each grant that it needs. Refuses it after all if
 * a fork's gate has taken the last of one meanwhile.
 */
struct verdict rules_count(const struct rules *rules, struct verdict verdict);
