/* Puts secrets' values in place of their placeholders, where credentials go and nowhere else. */
#pragma once

#include "launch/gate/mask.h"
#include "launch/gate/rules.h"

/* By the grant's index. Starts as {0}. */
struct secrets {
    const struct grant *grants;
    const char *placeholders[PLAN_GRANTS_MAX];
    const char *values[PLAN_GRANTS_MAX]; /* NULL if the grant is not bound */
    uint64_t bound;
    struct mask mask;
};

/* Refuses a VALUE that a header field can't hold, or that can't be masked, without showing it. */
MUST_USE bool secrets_bind(struct arena *arena, struct secrets *secrets, size_t grant,
                           const char *value, struct error *err);

/* Those among AMONG that go into the header field NAME. */
uint64_t secrets_for_field(const struct secrets *secrets, uint64_t among, const char *name);

/* Those among AMONG whose placeholder is in TEXT. */
uint64_t secrets_find(const struct secrets *secrets, uint64_t among, struct bytes text);

/* The same for a field's VALUE, with the credentials of "Basic BASE64". */
uint64_t secrets_find_in_field(const struct secrets *secrets, uint64_t among, const char *value);

/* Appends a field's VALUE with those of CHOSEN filled in. */
void secrets_fill_field(const struct secrets *secrets, uint64_t chosen, const char *value,
                        struct buffer *out);

/* The one among AMONG, or none, for which PARAMETER is "NAME=PLACEHOLDER" with its own name. */
uint64_t secrets_for_parameter(const struct secrets *secrets, uint64_t among,
                               struct bytes parameter);

/* Appends QUERY, which is empty or starts with "?", with those of CHOSEN filled in. */
void secrets_fill_query(const struct secrets *secrets, uint64_t chosen, const char *query,
                        struct buffer *out);

/* Takes the next of a query's parameters, after the "?" or "&" at *REST. */
struct bytes query_take_parameter(const char **rest);
