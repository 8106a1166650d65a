/* Gives granted names addresses, and listens on them. */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "guest/relay/relay.h"

enum {
    /* Pairs of name and port. Past that, as under a wildcard, the oldest name's route closes. */
    ROUTES_MAX = 1024,

    LOOPBACK_INTERFACE = 1,
};

static struct relay_route {
    int fd;
    uint32_t address;
    uint16_t port;
    bool is_public;
    char host[LINK_NAME_MAX + 1];
} routes[ROUTES_MAX];

static size_t route_count;

/* ip route add local default dev lo */
static bool make_all_addresses_local(void)
{
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        uint32_t interface;
    } request = {
        .header = {sizeof request, RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK, 0, 0},
        .route = {.rtm_family = AF_INET,
                  .rtm_table = RT_TABLE_MAIN,
                  .rtm_protocol = RTPROT_BOOT,
                  .rtm_scope = RT_SCOPE_HOST,
                  .rtm_type = RTN_LOCAL},
        .attribute = {RTA_LENGTH(sizeof request.interface), RTA_OIF},
        .interface = LOOPBACK_INTERFACE,
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } answer = {0};
    int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);

    if (send(fd, &request, sizeof request, 0) < 0 || recv(fd, &answer, sizeof answer, 0) < 0)
        return false;
    close(fd);
    errno = -answer.result.error;
    return errno == 0;
}

void routes_start(void)
{
    relay_need(make_all_addresses_local(), "add its route");
}

/* The address that programs use for HOST without asking the resolver, or 0. */
static uint32_t fixed_address(const char *host)
{
    struct in_addr address;

    if (strcmp(host, "localhost") == 0)
        return INADDR_LOOPBACK;
    return inet_pton(AF_INET, host, &address) == 1 ? ntohl(address.s_addr) : 0;
}

/* With the port 0, any of HOST's routes. */
static const struct relay_route *find_route(const char *host, uint16_t port, bool is_public)
{
    for (size_t i = 0; i < route_count; i++)
        if ((port == 0 || routes[i].port == port) && routes[i].is_public == is_public &&
            strcmp(routes[i].host, host) == 0)
            return &routes[i];
    return NULL;
}

static struct relay_route *spare_route(void)
{
    static size_t oldest;

    if (route_count < ROUTES_MAX)
        return &routes[route_count++];
    for (size_t tries = 0; tries < ROUTES_MAX && fixed_address(routes[oldest].host); tries++)
        oldest = (oldest + 1) % ROUTES_MAX;

    struct relay_route *route = &routes[oldest];
    oldest = (oldest + 1) % ROUTES_MAX;
    close(route->fd);
    return route;
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/*
 * A program may be listening on the same port at every address. A socket in repair mode may bind
 * all the same, and the more exact address wins.
 */
static int listen_at(uint32_t address, uint16_t port)
{
    struct sockaddr_in local = relay_address(address, port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

    if (set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) && syns_keep_from(fd) &&
        set_option(fd, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_ON) &&
        bind(fd, (struct sockaddr *)&local, sizeof local) == 0 &&
        listen(fd, LINK_STREAMS_PER_SIDE) == 0)
        return fd;
    perror("hutch: the relay can't listen for a granted name");
    close(fd);
    return -1;
}

uint32_t routes_open(const char *host, const char *ports, size_t size, bool is_public)
{
    static uint32_t given;
    const struct relay_route *known = find_route(host, 0, is_public);
    uint32_t address = known ? known->address : fixed_address(host);
    uint16_t port;

    if (address == 0)
        address = (is_public ? LINK_PUBLIC_NETWORK : RELAY_HOST_ADDRESS) + 1 +
                  given++ % (RELAY_NETWORK_SIZE - 2);
    for (size_t at = 0; at + sizeof port <= size; at += sizeof port) {
        memcpy(&port, ports + at, sizeof port);
        if (find_route(host, port, is_public))
            continue;
        struct relay_route *route = spare_route();
        *route = (struct relay_route){.address = address,
                                      .port = port,
                                      .is_public = is_public,
                                      .fd = listen_at(address, port)};
        snprintf(route->host, sizeof route->host, "%s", host);
        relay_watch(route->fd, EPOLLIN, SOURCE_ROUTE, (uint32_t)(route - routes));
    }
    return address;
}

void routes_close_all(void)
{
    while (route_count > 0)
        close(routes[--route_count].fd);
}

void routes_accept(uint32_t index)
{
    struct sockaddr_in program = {0};
    socklen_t size = sizeof program;
    int fd = index < route_count
                 ? accept4(routes[index].fd, (struct sockaddr *)&program, &size, SOCK_NONBLOCK)
                 : -1;

    if (fd >= 0) {
        set_option(fd, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
        streams_accept(fd,
                       &(struct relay_ends){program.sin_addr.s_addr, htonl(routes[index].address),
                                            program.sin_port, htons(routes[index].port)});
    }
}

void routes_hear_syn(struct relay_syn *syn)
{
    for (syn->route = 0; syn->route < route_count; syn->route++) {
        const struct relay_route *route = &routes[syn->route];

        if (route->address == ntohl(syn->ends.relay_address) &&
            route->port == ntohs(syn->ends.relay_port) && route->fd >= 0) {
            streams_dial(syn, route->host);
            return;
        }
    }
}

void routes_report_refusal(const struct relay_ends *ends)
{
    char dotted[INET_ADDRSTRLEN];
    const char *host = inet_ntop(AF_INET, &ends->relay_address, dotted, sizeof dotted);

    for (size_t i = 0; i < route_count; i++)
        if (routes[i].address == ntohl(ends->relay_address))
            host = routes[i].host;
    port_send_destination(LINK_REFUSED, 0, host, ntohs(ends->relay_port));
}
