/* Gives granted names addresses, listens on them, and notices connections that find no listener. */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <netinet/ip.h>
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
    HEADERS_SIZE = 64,
};

static struct relay_route {
    int fd;
    uint32_t address;
    uint16_t port;
    char host[LINK_NAME_MAX + 1];
} routes[ROUTES_MAX];

static size_t route_count;
static int refusals;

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

/* The kernel refuses a connection with a reset whose sequence number is 0. */
static bool watch_refusals(void)
{
    static struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, saddr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 6, 0),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, offsetof(struct tcphdr, th_seq)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, HEADERS_SIZE),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {sizeof code / sizeof code[0], code};

    refusals = socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK, IPPROTO_TCP);
    return setsockopt(refusals, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
           relay_watch(refusals, EPOLLIN, SOURCE_REFUSALS, 0);
}

void routes_start(void)
{
    relay_need(make_all_addresses_local(), "add its route");
    relay_need(watch_refusals(), "watch for refused connections");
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
static const struct relay_route *find_route(const char *host, uint16_t port)
{
    for (size_t i = 0; i < route_count; i++)
        if ((port == 0 || routes[i].port == port) && strcmp(routes[i].host, host) == 0)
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

    if (set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
        set_option(fd, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_ON) &&
        bind(fd, (struct sockaddr *)&local, sizeof local) == 0 &&
        listen(fd, LINK_STREAMS_PER_SIDE) == 0)
        return fd;
    perror("hutch: the relay can't listen for a granted name");
    close(fd);
    return -1;
}

uint32_t routes_open(const char *host, const char *ports, size_t size)
{
    static uint32_t given;
    const struct relay_route *known = find_route(host, 0);
    uint32_t address = known ? known->address : fixed_address(host);
    uint16_t port;

    if (address == 0)
        address = RELAY_HOST_ADDRESS + 1 + given++ % (RELAY_NETWORK_SIZE - 2);
    for (size_t at = 0; at + sizeof port <= size; at += sizeof port) {
        memcpy(&port, ports + at, sizeof port);
        if (find_route(host, port))
            continue;
        struct relay_route *route = spare_route();
        *route =
            (struct relay_route){.address = address, .port = port, .fd = listen_at(address, port)};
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
    int fd = index < route_count ? accept4(routes[index].fd, NULL, NULL, SOCK_NONBLOCK) : -1;

    if (fd >= 0) {
        set_option(fd, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
        streams_open(fd, routes[index].host, routes[index].port);
    }
}

void routes_report_refusals(void)
{
    struct {
        struct iphdr ip;
        struct tcphdr tcp;
    } reset;
    char dotted[INET_ADDRSTRLEN];

    if (recv(refusals, &reset, sizeof reset, 0) != sizeof reset)
        return;
    const char *host = inet_ntop(AF_INET, &reset.ip.saddr, dotted, sizeof dotted);
    for (size_t i = 0; i < route_count; i++)
        if (routes[i].address == ntohl(reset.ip.saddr))
            host = routes[i].host;
    port_send_destination(LINK_REFUSED, 0, host, ntohs(reset.tcp.th_sport));
}
