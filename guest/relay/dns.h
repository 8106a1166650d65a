/* The little of DNS (RFC 1035) that a stub needs: one question in, and its records out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "guest/relay/link.h"

#define DNS_PACKET_MAX 512

struct dns_query {
    uint8_t packet[DNS_PACKET_MAX];
    size_t size; /* dns_parse() cuts it to the header and the question */
    uint16_t type;
    char name[LINK_NAME_MAX + 1];
};

bool dns_parse(struct dns_query *query);

struct dns_answer {
    enum link_dns_result result;
    const char *records; /* of the query's type, as LINK_RECORDS has them */
    size_t size;
};

/*
 * Writes the reply into OUT, whose ROOM is at least DNS_PACKET_MAX, and returns its size. If the
 * records don't fit, it has none, and says that it was cut.
 */
size_t dns_reply(const struct dns_query *query, const struct dns_answer *answer, uint8_t *out,
                 size_t room);
bool dns_is_cut(const uint8_t *reply);
