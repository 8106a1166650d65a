/* Which addresses a granted name may lead to. The ranges are IANA's special-purpose ones. */
#include "launch/gate/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define V4(a, b, c, d, length) \
    {.address = {[10] = 0xff, 0xff, (a), (b), (c), (d)}, .prefix_length = 96 + (length)}
#define V6(length, ...) {.address = {__VA_ARGS__}, .prefix_length = (length)}

static const struct address_range all_of_ipv4 = V4(0, 0, 0, 0, 0);

/* The first range that holds an address decides. What none holds is private. */
static const struct {
    struct address_range range;
    enum address_class class;
} classes[] = {
    {V4(0, 0, 0, 0, 8), ADDRESS_FORBIDDEN},          /* "this host" */
    {V4(169, 254, 0, 0, 16), ADDRESS_FORBIDDEN},     /* link-local, with most clouds' metadata */
    {V4(100, 100, 100, 200, 32), ADDRESS_FORBIDDEN}, /* Alibaba's metadata */
    {V4(168, 63, 129, 16, 32), ADDRESS_FORBIDDEN},   /* Azure's host agent */
    {V4(192, 0, 0, 192, 32), ADDRESS_FORBIDDEN},     /* Oracle's metadata */
    {V4(224, 0, 0, 0, 3), ADDRESS_FORBIDDEN},        /* multicast, reserved and broadcast */
    {V4(10, 0, 0, 0, 8), ADDRESS_PRIVATE},
    {V4(100, 64, 0, 0, 10), ADDRESS_PRIVATE}, /* carriers' NAT */
    {V4(127, 0, 0, 0, 8), ADDRESS_PRIVATE},
    {V4(172, 16, 0, 0, 12), ADDRESS_PRIVATE},
    {V4(192, 0, 0, 0, 24), ADDRESS_PRIVATE}, /* protocol assignments */
    {V4(192, 0, 2, 0, 24), ADDRESS_PRIVATE}, /* documentation */
    {V4(192, 168, 0, 0, 16), ADDRESS_PRIVATE},
    {V4(198, 18, 0, 0, 15), ADDRESS_PRIVATE},   /* benchmarking */
    {V4(198, 51, 100, 0, 24), ADDRESS_PRIVATE}, /* documentation */
    {V4(203, 0, 113, 0, 24), ADDRESS_PRIVATE},  /* documentation */
    {V4(0, 0, 0, 0, 0), ADDRESS_PUBLIC},

    {V6(128, [15] = 1), ADDRESS_PRIVATE},                /* loopback */
    {V6(96, 0), ADDRESS_FORBIDDEN},                      /* unspecified, and IPv4-compatible */
    {V6(96, [8] = 0xff, 0xff), ADDRESS_FORBIDDEN},       /* IPv4-translated */
    {V6(10, 0xfe, 0x80), ADDRESS_FORBIDDEN},             /* link-local */
    {V6(8, 0xff), ADDRESS_FORBIDDEN},                    /* multicast */
    {V6(32, 0xfd, 0x00, 0x0e, 0xc2), ADDRESS_FORBIDDEN}, /* Amazon's metadata */
    {V6(32, 0xfd, 0x20, 0x00, 0xce), ADDRESS_FORBIDDEN}, /* Google's metadata */
    {V6(32, 0xfd, 0x00, 0x00, 0xc1), ADDRESS_FORBIDDEN}, /* Oracle's metadata */
    {V6(32, 0x20, 0x01, 0x00, 0x00), ADDRESS_FORBIDDEN}, /* Teredo, which carries two addresses */
    {V6(23, 0x20, 0x01, 0x00), ADDRESS_PRIVATE},         /* protocol assignments */
    {V6(32, 0x20, 0x01, 0x0d, 0xb8), ADDRESS_PRIVATE},   /* documentation */
    {V6(20, 0x3f, 0xff, 0x00), ADDRESS_PRIVATE},         /* documentation */
    {V6(96, 0x00, 0x64, 0xff, 0x9b), ADDRESS_PUBLIC},    /* NAT64 */
    {V6(3, 0x20), ADDRESS_PUBLIC},
};

/* IPv6 ranges that lead to the IPv4 address at OFFSET. */
static const struct {
    struct address_range range;
    size_t offset;
} carriers[] = {
    {V6(32, 0x00, 0x64, 0xff, 0x9b), 12}, /* NAT64, well-known and local */
    {V6(16, 0x20, 0x02), 2},              /* 6to4 */
};

static struct address of_ipv4(const void *bytes)
{
    struct address address = {{[10] = 0xff, 0xff}};

    memcpy(address.bytes + 12, bytes, 4);
    return address;
}

static bool is_ipv4(const struct address *address)
{
    return address_range_contains(&all_of_ipv4, address->bytes);
}

static enum address_class look_up_class(const struct address *address)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (address_range_contains(&classes[i].range, address->bytes))
            return classes[i].class;
    return ADDRESS_PRIVATE;
}

enum address_class address_classify(const struct address *address)
{
    enum address_class class = look_up_class(address);

    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        if (address_range_contains(&carriers[i].range, address->bytes)) {
            struct address carried = of_ipv4(address->bytes + carriers[i].offset);
            return LARGER(class, look_up_class(&carried));
        }
    }
    return class;
}

const char *address_refusal(const struct policy *policy, const struct address *address)
{
    enum address_class class = address_classify(address);

    if (class != ADDRESS_PRIVATE)
        return class == ADDRESS_PUBLIC ? NULL : "forbidden-address";
    LIST_EACH (range, &policy->private_ranges)
        if (address_range_contains(range, address->bytes))
            return NULL;
    return "private-address";
}

bool address_parse(const char *text, struct address *address_out)
{
    struct in_addr v4;

    if (inet_pton(AF_INET, text, &v4) != 1)
        return inet_pton(AF_INET6, text, address_out->bytes) == 1;
    *address_out = of_ipv4(&v4);
    return true;
}

struct address_text address_text(const struct address *address, uint16_t port)
{
    char bare[INET6_ADDRSTRLEN] = "";
    struct address_text text;

    if (is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + 12, bare, sizeof bare);
    else
        inet_ntop(AF_INET6, address->bytes, bare, sizeof bare);
    if (port == 0)
        snprintf(text.s, sizeof text.s, "%s", bare);
    else
        snprintf(text.s, sizeof text.s, is_ipv4(address) ? "%s:%u" : "[%s]:%u", bare, port);
    return text;
}

union socket_address address_to_socket(const struct address *address, uint16_t port)
{
    union socket_address to;

    memset(&to, 0, sizeof to);
    if (is_ipv4(address)) {
        to.v4.sin_family = AF_INET;
        to.v4.sin_port = htons(port);
        memcpy(&to.v4.sin_addr, address->bytes + 12, sizeof to.v4.sin_addr);
    } else {
        to.v6.sin6_family = AF_INET6;
        to.v6.sin6_port = htons(port);
        memcpy(&to.v6.sin6_addr, address->bytes, sizeof to.v6.sin6_addr);
    }
    return to;
}

struct address address_from_socket(const union socket_address *from)
{
    struct address address;

    if (from->any.sa_family == AF_INET)
        return of_ipv4(&from->v4.sin_addr);
    memcpy(address.bytes, &from->v6.sin6_addr, sizeof address.bytes);
    return address;
}
