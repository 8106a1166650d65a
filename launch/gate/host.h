/* Host names as the guest gives them, and the patterns that grant them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "guest/relay/link.h"

/* A DNS name in lower case and without its final dot, or an IPv4 address in dotted decimal. */
struct host_name {
    char s[LINK_NAME_MAX + 1];
};

struct destination {
    struct host_name host;
    uint16_t port;
};

/* Refuses all else, such as "0x7f.1", which the host's resolver would read as an address. */
MUST_USE bool host_parse(struct bytes text, struct host_name *host_out);

bool host_is_address(const struct host_name *host);

/* "HOST:PORT" or "HOST", which gives the port 0. */
MUST_USE bool destination_parse(struct bytes text, struct destination *destination_out);

struct destination_text {
    char s[LINK_NAME_MAX + sizeof ":65535"];
};
struct destination_text destination_text(const struct destination *destination);

/* "HOST:PORT", or "*.HOST:PORT" for the names beneath HOST at any depth, but not HOST itself. */
struct destination_pattern {
    struct destination destination;
    bool is_wildcard;
};

MUST_USE bool pattern_parse(const char *text, struct destination_pattern *pattern_out);
bool pattern_matches_host(const struct destination_pattern *pattern, const struct host_name *host);
