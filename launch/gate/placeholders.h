/* Finds the placeholders in a request: those that are filled in, and those that stay as they are.
 */
#pragma once

#include "launch/gate/secret.h"

/* Servers may ignore a longer name of a field or a parameter, and so may a hint. */
#define STRAY_NAME_MAX 64

/* A placeholder that goes to the server unchanged, of which the operator should hear. */
struct stray {
    const char *rule; /* NULL if there is none */
    size_t secret;
    char name[STRAY_NAME_MAX + 1]; /* of the field or parameter */
};

/* The caller fills in the first two members, and zeroes the rest. */
struct placeholders {
    const struct secrets *secrets;
    uint64_t here; /* rules_secrets_for() */

    uint64_t filled; /* in this request */
    uint64_t strayed;
    struct stray stray; /* the first; the caller clears it */
    struct buffer body; /* its last bytes */
};

/* This one begins a request. */
void placeholders_read_target(struct placeholders *found, const char *target);
void placeholders_read_field(struct placeholders *found, const char *name, const char *value);
void placeholders_read_body(struct placeholders *found, struct bytes piece);
