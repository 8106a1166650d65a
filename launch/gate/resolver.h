/* Resolves granted names with c-ares, which never blocks, and remembers answers briefly. */
#pragma once

#include "launch/gate/address.h"
#include "launch/gate/dns_records.h"
#include "launch/gate/host.h"

/* A time that does not come. */
#define NEVER UINT64_MAX

/* Trying more than these would take longer than any client waits. */
#define ADDRESSES_MAX 8

/* Different names that can be in flight or remembered at one time. */
#define LOOKUPS_MAX 128

struct addresses {
    struct address items[ADDRESSES_MAX];
    size_t count;
    const char *fault; /* why there are none */
};

struct lookup {
    struct host_name host;
    enum link_dns_type type; /* A stands for addresses of both families */
    bool is_pending;
    uint64_t expires;
    struct addresses found;

    /* For other types. */
    enum link_dns_result result;
    struct buffer records; /* as LINK_RECORDS has them */
};

struct gate_resolver {
    struct lookup lookups[LOOKUPS_MAX];
    ares_channel channel;
    int epoll;         /* over the channel's sockets */
    uint64_t serve_at; /* a query times out, or NEVER */
};

/* Reads /etc/resolv.conf. Lookups read no file but /etc/hosts. RESOLVER must not move afterwards.
 */
MUST_USE bool resolver_start(struct gate_resolver *resolver, struct error *err);
void resolver_stop(struct gate_resolver *resolver);

/* Waits for the answer. */
struct addresses resolver_query(struct gate_resolver *resolver, const char *name);

/* HOST's lookup, pending or fresh, or NULL. Times are clock_microseconds(). */
const struct lookup *resolver_find(const struct gate_resolver *resolver,
                                   const struct host_name *host, enum link_dns_type type,
                                   uint64_t now);

/* A lookup that resolver_ask() may use, or NULL while all are pending. */
struct lookup *resolver_spare(struct gate_resolver *resolver);

/* LOOKUP may have its answer at once. */
void resolver_ask(struct gate_resolver *resolver, struct lookup *lookup, const char *name,
                  enum link_dns_type type);

/* Call when `epoll` is readable, and at `serve_at`. */
void resolver_serve(struct gate_resolver *resolver, int wait_ms);
