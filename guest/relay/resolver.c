/* The stub resolver. It answers at every address, so any resolv.conf will do, or none. */
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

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
    uint16_t tag;
} pending[PENDING_MAX];

static int server;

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

static void reply(struct pending_query *asked, enum dns_result result, uint32_t address)
{
    dns_reply(&asked->query, result, address);
    sendto(server, asked->query.packet, asked->query.size, 0, (struct sockaddr *)&asked->client,
           sizeof asked->client);
    asked->query.size = 0;
}

void resolver_read(void)
{
    static uint16_t next_tag;
    struct pending_query *asked = &pending[next_tag % PENDING_MAX];
    struct dns_query *query = &asked->query;
    socklen_t client_size = sizeof asked->client;
    ssize_t size = recvfrom(server, query->packet, sizeof query->packet, 0,
                            (struct sockaddr *)&asked->client, &client_size);

    query->size = size > 0 ? (size_t)size : 0;
    if (!dns_parse(query)) {
        query->size = 0;
    } else if (!port_is_open()) {
        reply(asked, DNS_FAILURE, 0);
    } else if (query->type == DNS_TYPE_AAAA || query->name[0] == '\0') {
        /* The guest speaks IPv4 to the relay, whatever the gate speaks to the server. */
        reply(asked, DNS_FOUND, 0);
    } else {
        asked->tag = next_tag++;
        port_send(LINK_LOOKUP, asked->tag, query->name, strlen(query->name));
    }
}

void resolver_answer(uint16_t tag, uint32_t address)
{
    struct pending_query *asked = &pending[tag % PENDING_MAX];

    if (asked->tag == tag && asked->query.size > 0)
        reply(asked, address ? DNS_FOUND : DNS_NO_SUCH_NAME, address);
}
