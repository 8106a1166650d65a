/*
 * The relay turns ordinary sockets into streams on the link, so that programs need no proxy
 * settings. It enforces nothing: the gate on the host decides.
 *
 * Every IPv4 address is local to the guest. The stub resolver gives each granted name an address
 * of its own, and the relay listens there on the granted ports. It holds each SYN until the gate
 * has reached the server. Any other connection is refused by the guest's kernel at once, and the
 * relay reports it for the record.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

#include "guest/relay/link.h"

/* For private names: the range set aside for benchmarks, 198.18.0.0/15. */
#define RELAY_NETWORK 0xc6120000U
#define RELAY_NETWORK_SIZE (1U << 17)

/* Connections from the host come from here, so that no server takes them for local ones. */
#define RELAY_HOST_ADDRESS (RELAY_NETWORK + 1)

/* Of a connection, in the byte order of the network. */
struct relay_ends {
    uint32_t program_address, relay_address;
    uint16_t program_port, relay_port;
};

#define RELAY_TCP_HEADER_MAX 60

/* The first packet of a program's connection. */
struct relay_syn {
    struct relay_ends ends;
    uint32_t sequence;
    uint32_t route;
    uint8_t header_size;
    uint8_t header[RELAY_TCP_HEADER_MAX];
};

/* main.c */

enum relay_source {
    SOURCE_PORT,
    SOURCE_SIGNAL,
    SOURCE_DNS,
    SOURCE_DNS_LISTENER,
    SOURCE_DNS_CONNECTION,
    SOURCE_SYNS,
    SOURCE_ROUTE,
    SOURCE_STREAM
};

/* Starts to watch FD, or changes its events. */
bool relay_watch(int fd, uint32_t events, enum relay_source source, uint32_t index);
void relay_unwatch(int fd);
uint64_t relay_milliseconds(void);

/* Unless CONDITION holds, says on the console what could not be done, and exits. */
void relay_need(bool condition, const char *what);

static inline struct sockaddr_in relay_address(uint32_t address, uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(address)};
}

/* port.c: frames on the virtio-serial port. */

void port_open(const char *path);

/* Forgets what was read, and greets the gate. Later frames wait for its answer. */
void port_greet(void);
bool port_is_greeting(void);

/* Passes each whole frame to HANDLE. False if the gate has gone. */
bool port_read(void (*handle)(const struct link_header *header, const char *payload));

/* Room for a payload of LINK_PAYLOAD_MAX, or NULL while the queue is full of data. */
char *port_reserve(void);
void port_commit(enum link_type type, uint16_t stream, size_t size);

/* For small frames, which have room of their own. */
void port_send(enum link_type type, uint16_t stream, const void *payload, size_t size);
void port_send_destination(enum link_type type, uint16_t stream, const char *host, uint16_t number);

/* Writes what the port takes. */
void port_flush(void);
bool port_is_open(void);

/* routes.c: the addresses and listeners of granted names. */

void routes_start(void);

/* Listens for HOST on the 16-bit ports in PORTS, and returns its address. */
uint32_t routes_open(const char *host, const char *ports, size_t size, bool is_public);
void routes_close_all(void);
void routes_accept(uint32_t index);

/* These take ends that a program has called. The first ignores a SYN for which there is no route.
 */
void routes_hear_syn(struct relay_syn *syn);
void routes_report_refusal(const struct relay_ends *ends);

/* syns.c: keeps connect() waiting, so that it fails where the server's port is closed. */

void syns_start(void);
void syns_read(void);

/* The listener then sees only the SYNs that syns_admit() sends again. */
bool syns_keep_from(int listener);
void syns_admit(const struct relay_syn *syn);
void syns_refuse(const struct relay_syn *syn);

/* resolver.c: the stub resolver. */

void resolver_start(void);
void resolver_read(void);
void resolver_accept(void);
void resolver_read_connection(int fd, uint32_t events);

/* ADDRESS is 0 if the name is denied. */
void resolver_answer(uint16_t tag, uint32_t address);
void resolver_answer_records(uint16_t tag, const char *payload, size_t size);

/* streams.c */

/* Asks the gate for a program's connection to HOST. */
void streams_dial(const struct relay_syn *syn, const char *host);

/* Takes over FD, once that connection stands. */
void streams_accept(int fd, const struct relay_ends *ends);
void streams_hear_gate(const struct link_header *header, const char *payload);
void streams_hear_socket(uint16_t number, uint32_t events);

/* Moves what can be moved. Returns how long to wait for events, in milliseconds or -1. */
int streams_take_turns(void);
void streams_drop_all(void);

/* Whether a program has written something that is not on the link yet. */
bool streams_are_sending(void);

/* orphans.c: sockets that a program has closed. */

/* Calls FOUND with the two ends of each TCP socket that no process holds. */
void orphans_list(void (*found)(const struct relay_ends *ends));

/* files.c */

void files_write(const char *name, const char *content, size_t size);

/* Makes the file NAME in the relay's folder, and mounts it over TARGET. */
void files_cover(const char *target, const char *name, const char *content, size_t size);

/* keystores.c: Java's lists of trusted certificates. */

void keystores_add(const char *certificate, size_t size);
