/*
 * The relay turns ordinary sockets into streams on the link, so that programs need no proxy
 * settings. It enforces nothing: the gate on the host decides.
 *
 * Every IPv4 address is local to the guest. The stub resolver gives each granted name an address
 * of its own, and the relay listens there on the granted ports. Any other connection is refused by
 * the guest's kernel at once, and the relay reports it for the record.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

#include "guest/relay/link.h"

/* The range set aside for benchmarks, 198.18.0.0/15, which no real server has. */
#define RELAY_NETWORK 0xc6120000U
#define RELAY_NETWORK_SIZE (1U << 17)

/* Connections from the host come from here, so that no server takes them for local ones. */
#define RELAY_HOST_ADDRESS (RELAY_NETWORK + 1)

/* Of a connection, in the byte order of the network. */
struct relay_ends {
    uint32_t program_address, relay_address;
    uint16_t program_port, relay_port;
};

/* main.c */

enum relay_source {
    SOURCE_PORT,
    SOURCE_SIGNAL,
    SOURCE_DNS,
    SOURCE_REFUSALS,
    SOURCE_ROUTE,
    SOURCE_STREAM
};

/* Starts to watch FD, or changes its events. */
bool relay_watch(int fd, uint32_t events, enum relay_source source, uint32_t index);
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
uint32_t routes_open(const char *host, const char *ports, size_t size);
void routes_close_all(void);
void routes_accept(uint32_t index);
void routes_report_refusals(void);

/* resolver.c: the stub resolver. */

void resolver_start(void);
void resolver_read(void);

/* ADDRESS is 0 if the name is denied. */
void resolver_answer(uint16_t tag, uint32_t address);

/* streams.c */

/* Takes over FD, a program's connection to HOST. */
void streams_open(int fd, const char *host, uint16_t port);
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
