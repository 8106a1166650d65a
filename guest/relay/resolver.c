/* The stub resolver. It answers at every address, so any resolv.conf will do, or none. */
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "guest/relay/dns.h"
#include "guest/relay/relay.h"

enum {
    DNS_PORT = 53,

    /*
     * Queries that await the gate. If more come, the oldest is dropped and its client asks again.
     */
    PENDING_MAX = 512,

    /* Room for a burst of queries from hundreds of threads, each of which costs about a page. */
    RECEIVE_BUFFER = 4 * 1024 * 1024,
};

static struct pending_query {
    struct dns_query query;
    struct sockaddr_in client;
    int connection; /* 0 if it came over UDP */
    uint16_t tag;
} pending[PENDING_MAX];

static uint16_t next_tag;
static int server;
static int listener = -1;

void resolver_start(void)
{
    struct sockaddr_in local = relay_address(INADDR_ANY, DNS_PORT);
    const int room = RECEIVE_BUFFER;

    server = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    relay_need(setsockopt(server, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room) == 0 &&
                   bind(server, (struct sockaddr *)&local, sizeof local) == 0 &&
                   relay_watch(server, EPOLLIN, SOURCE_DNS, 0),
               "start its resolver");
}

/* Only a reply that was cut sends a program there, so most guests never have this port taken. */
static void listen_for_tcp(void)
{
    struct sockaddr_in local = relay_address(INADDR_LOOPBACK, DNS_PORT);

    if (listener >= 0)
        return;
    listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (bind(listener, (struct sockaddr *)&local, sizeof local) == 0 &&
        listen(listener, PENDING_MAX) == 0)
        relay_watch(listener, EPOLLIN, SOURCE_DNS_LISTENER, 0);
}

static void forget(struct pending_query *asked)
{
    if (asked->connection > 0)
        close(asked->connection);
    asked->connection = 0;
    asked->query.size = 0;
}

static void reply(struct pending_query *asked, struct dns_answer answer)
{
    static uint8_t framed[sizeof(uint16_t) + UINT16_MAX];
    uint8_t *packet = framed + sizeof(uint16_t);
    size_t size =
        dns_reply(&asked->query, &answer, packet, asked->connection ? UINT16_MAX : DNS_PACKET_MAX);

    if (dns_is_cut(packet))
        listen_for_tcp();
    memcpy(framed, &(uint16_t){htons((uint16_t)size)}, sizeof(uint16_t));
    if (asked->connection)
        send(asked->connection, framed, sizeof(uint16_t) + size, MSG_NOSIGNAL);
    else
        sendto(server, packet, size, 0, (struct sockaddr *)&asked->client, sizeof asked->client);
    forget(asked);
}

static struct pending_query *next_place(void)
{
    struct pending_query *asked = &pending[next_tag % PENDING_MAX];

    forget(asked);
    asked->tag = next_tag++;
    return asked;
}

static void ask(struct pending_query *asked)
{
    struct dns_query *query = &asked->query;

    if (!dns_parse(query)) {
        forget(asked);
    } else if (!port_is_open()) {
        reply(asked, (struct dns_answer){.result = LINK_DNS_FAILURE});
    } else if (query->type == LINK_DNS_AAAA || query->name[0] == '\0') {
        /* The guest speaks IPv4 to the relay, whatever the gate speaks to the server. */
        reply(asked, (struct dns_answer){.result = LINK_DNS_FOUND});
    } else if (query->type == LINK_DNS_SRV || query->type == LINK_DNS_TXT) {
        port_send_destination(LINK_QUERY, asked->tag, query->name, query->type);
    } else {
        port_send(LINK_LOOKUP, asked->tag, query->name, strlen(query->name));
    }
}

void resolver_read(void)
{
    struct pending_query *asked = next_place();
    socklen_t client_size = sizeof asked->client;
    ssize_t size = recvfrom(server, asked->query.packet, sizeof asked->query.packet, 0,
                            (struct sockaddr *)&asked->client, &client_size);

    asked->query.size = size > 0 ? (size_t)size : 0;
    ask(asked);
}

void resolver_accept(void)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);

    if (fd >= 0 &&
        !relay_watch(fd, EPOLLIN | EPOLLRDHUP | EPOLLET, SOURCE_DNS_CONNECTION, (uint32_t)fd))
        close(fd);
}

/* A connection carries one query, which stays in its socket until it is whole. */
void resolver_read_connection(int fd, uint32_t events)
{
    uint8_t framed[sizeof(uint16_t) + DNS_PACKET_MAX] = {0};
    ssize_t size = recv(fd, framed, sizeof framed, MSG_PEEK);
    size_t length = (size_t)framed[0] << 8 | framed[1];

    if (size < (ssize_t)(sizeof(uint16_t) + length)) {
        if (length > DNS_PACKET_MAX || events != EPOLLIN)
            close(fd);
        return;
    }
    struct pending_query *asked = next_place();
    recv(fd, framed, sizeof framed, 0);
    relay_unwatch(fd);
    memcpy(asked->query.packet, framed + sizeof(uint16_t), length);
    asked->query.size = length;
    asked->connection = fd;
    ask(asked);
}

static void answer(uint16_t tag, struct dns_answer found)
{
    struct pending_query *asked = &pending[tag % PENDING_MAX];

    if (asked->tag == tag && asked->query.size > 0)
        reply(asked, found);
}

void resolver_answer(uint16_t tag, uint32_t address)
{
    const uint16_t record[] = {sizeof address, htons((uint16_t)(address >> 16)),
                               htons((uint16_t)address)};
    bool has_record = address && pending[tag % PENDING_MAX].query.type == LINK_DNS_A;

    answer(tag, (struct dns_answer){address ? LINK_DNS_FOUND : LINK_DNS_NO_SUCH_NAME,
                                    (const char *)record, has_record ? sizeof record : 0});
}

void resolver_answer_records(uint16_t tag, const char *payload, size_t size)
{
    uint16_t result;

    if (size < sizeof result)
        return;
    memcpy(&result, payload, sizeof result);
    answer(tag, (struct dns_answer){result, payload + sizeof result, size - sizeof result});
}
