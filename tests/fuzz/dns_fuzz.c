/* The guest's stub resolver survives any query, and its reply fits in a packet. */
#include <string.h>

/* The relay is in no library of the host's. */
#include "guest/relay/dns.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dns_query query = {.size = size};

    if (size > sizeof query.packet)
        return 0;
    memcpy(query.packet, data, size);
    if (dns_parse(&query)) {
        fuzz_require(query.size <= size && strlen(query.name) <= LINK_NAME_MAX);

        /* What follows the question serves as the gate's records. */
        const struct dns_answer answer = {LINK_DNS_FOUND, (const char *)data + query.size,
                                          size - query.size};
        struct dns_query reply = {0};
        reply.size = dns_reply(&query, &answer, reply.packet, sizeof reply.packet);
        fuzz_require(reply.size <= sizeof reply.packet && !dns_parse(&reply));
        fuzz_require(!dns_is_cut(reply.packet) || reply.size == query.size);
    }
    return 0;
}
