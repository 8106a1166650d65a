/* Resolves granted names with c-ares. */
#include "launch/gate/resolver.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    /* Each round doubles the wait, so a silent server is given up after 14 seconds. */
    FIRST_WAIT_MS = 2000,
    ROUNDS = 3,

    /* Shorter than nearly every answer's own lifetime. */
    ANSWER_LIFETIME_US = 5 * 1000 * 1000,
    FAILURE_LIFETIME_US = 1000 * 1000,

    EVENTS_PER_TURN = 16,
    CLASS_INTERNET = 1,
};

/* If a socket can't be watched, its queries time out. */
static void watch_socket(void *argument, ares_socket_t fd, int wants_read, int wants_write)
{
    const struct gate_resolver *resolver = argument;
    struct epoll_event event = {
        .events = (wants_read ? EPOLLIN : 0U) | (wants_write ? EPOLLOUT : 0U), .data.fd = fd};

    epoll_ctl(resolver->epoll, EPOLL_CTL_DEL, fd, NULL);
    if (event.events)
        epoll_ctl(resolver->epoll, EPOLL_CTL_ADD, fd, &event);
}

bool resolver_start(struct gate_resolver *resolver, struct error *err)
{
    static char hosts_file_then_dns[] = "fb";
    struct ares_options options = {.timeout = FIRST_WAIT_MS,
                                   .tries = ROUNDS,
                                   .lookups = hosts_file_then_dns,
                                   .sock_state_cb = watch_socket,
                                   .sock_state_cb_data = resolver};
    int chosen = ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB;

#ifdef ARES_OPT_QUERY_CACHE
    /* With its lifetime at 0, newer versions keep no answers of their own. */
    chosen |= ARES_OPT_QUERY_CACHE;
#endif
    resolver->serve_at = NEVER;
    resolver->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (resolver->epoll < 0)
        return error_system(err, "can't start the resolver");

    int status = ares_init_options(&resolver->channel, &options, chosen);
    return status == ARES_SUCCESS ||
           error_set(err, ERROR_FAILED, "can't start the resolver: %s", ares_strerror(status));
}

void resolver_stop(struct gate_resolver *resolver)
{
    if (resolver->channel)
        ares_destroy(resolver->channel);
    resolver->channel = NULL;
    fd_close(&resolver->epoll);
    for (size_t i = 0; i < LOOKUPS_MAX; i++)
        buffer_free(&resolver->lookups[i].records);
}

const struct lookup *resolver_find(const struct gate_resolver *resolver,
                                   const struct host_name *host, enum link_dns_type type,
                                   uint64_t now)
{
    for (size_t i = 0; i < LOOKUPS_MAX; i++) {
        const struct lookup *lookup = &resolver->lookups[i];
        if ((lookup->is_pending || lookup->expires > now) && lookup->type == type &&
            text_equal(lookup->host.s, host->s))
            return lookup;
    }
    return NULL;
}

struct lookup *resolver_spare(struct gate_resolver *resolver)
{
    struct lookup *oldest = NULL;

    for (size_t i = 0; i < LOOKUPS_MAX; i++) {
        struct lookup *lookup = &resolver->lookups[i];
        if (!lookup->is_pending && (!oldest || lookup->expires < oldest->expires))
            oldest = lookup;
    }
    return oldest;
}

static void conclude(struct lookup *lookup)
{
    lookup->is_pending = false;
    lookup->expires =
        clock_microseconds() +
        (lookup->found.count + lookup->records.size > 0 ? ANSWER_LIFETIME_US : FAILURE_LIFETIME_US);
}

static void take_answer(void *argument, int status, int timeouts, struct ares_addrinfo *answer)
{
    struct lookup *lookup = argument;
    struct addresses *found = &lookup->found;

    (void)timeouts;
    for (const struct ares_addrinfo_node *node = answer ? answer->nodes : NULL;
         node && found->count < ADDRESSES_MAX; node = node->ai_next)
        found->items[found->count++] = address_from_socket((const void *)node->ai_addr);
    if (answer)
        ares_freeaddrinfo(answer);
    if (found->count == 0)
        found->fault = ares_strerror(status == ARES_SUCCESS ? ARES_ENODATA : status);
    conclude(lookup);
}

static void take_records(void *argument, int status, int timeouts, unsigned char *answer, int size)
{
    struct lookup *lookup = argument;

    (void)timeouts;
    if (status == ARES_SUCCESS)
        status = dns_records_read(lookup->type, answer, size, &lookup->records);
    lookup->result = status == ARES_SUCCESS || status == ARES_ENODATA ? LINK_DNS_FOUND
                     : status == ARES_ENOTFOUND                       ? LINK_DNS_NO_SUCH_NAME
                                                                      : LINK_DNS_FAILURE;
    conclude(lookup);
}

static void schedule(struct gate_resolver *resolver)
{
    struct timeval room;
    const struct timeval *left = ares_timeout(resolver->channel, NULL, &room);

    resolver->serve_at =
        left ? clock_microseconds() + (uint64_t)left->tv_sec * 1000000 + (uint64_t)left->tv_usec
             : NEVER;
}

void resolver_ask(struct gate_resolver *resolver, struct lookup *lookup, const char *name,
                  enum link_dns_type type)
{
    const struct ares_addrinfo_hints hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};

    buffer_free(&lookup->records);
    *lookup = (struct lookup){.type = type, .is_pending = true};
    snprintf(lookup->host.s, sizeof lookup->host.s, "%s", name);

    /* c-ares 1.18 would ask a name server about an IPv4 address. */
    if (address_parse(name, &lookup->found.items[0])) {
        lookup->found.count = type == LINK_DNS_A;
        conclude(lookup);
        return;
    }
    if (type == LINK_DNS_A)
        ares_getaddrinfo(resolver->channel, name, NULL, &hints, take_answer, lookup);
    else
        ares_search(resolver->channel, name, CLASS_INTERNET, (int)type, take_records, lookup);
    schedule(resolver);
}

void resolver_serve(struct gate_resolver *resolver, int wait_ms)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(resolver->epoll, events, EVENTS_PER_TURN, wait_ms);

    for (int i = 0; i < count; i++)
        ares_process_fd(resolver->channel,
                        events[i].events == EPOLLOUT ? ARES_SOCKET_BAD : events[i].data.fd,
                        events[i].events & EPOLLOUT ? events[i].data.fd : ARES_SOCKET_BAD);
    ares_process_fd(resolver->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    schedule(resolver);
}

struct addresses resolver_query(struct gate_resolver *resolver, const char *name)
{
    struct lookup lookup = {0};

    resolver_ask(resolver, &lookup, name, LINK_DNS_A);
    while (lookup.is_pending)
        resolver_serve(resolver, FIRST_WAIT_MS);
    return lookup.found;
}
