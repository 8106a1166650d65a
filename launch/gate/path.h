/* The paths of HTTP requests: their normal form, and matching them against a rule. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/*
 * Servers disagree on what a path means, so a rule must hold for two readings of it. Starts as {0}.
 */
struct path {
    /* By RFC 3986: unreserved characters decoded and dot segments removed. This one is sent. */
    struct buffer normal;

    /* As the loosest server reads that: decoded again and again, "\" for "/", "//" as one. */
    struct buffer loose;

    /* The loose reading still climbs, as "..%2f" and "..;" do, or holds a control character. */
    bool is_ambiguous;
};

/* TEXT starts with "/" and has no query. False for a bad escape or a byte that no URL holds. */
MUST_USE bool path_parse(struct bytes text, struct path *path);
void path_free(struct path *path);

/* Appends TEXT with all but the unreserved characters of RFC 3986 as %XX. */
void path_escape(const char *text, struct buffer *out);

/* In PATTERN, a final "*" stands for anything, and any other for anything within a segment. */
bool path_matches(const struct path *pattern, const struct path *path);
