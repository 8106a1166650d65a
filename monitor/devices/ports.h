/*
 * The multiport console (virtio 1.2, section 5.3), whose ports carry the wire and the network. Here
 * they are counted from 0. The guest counts from 1, since its port 0 is kept for a console.
 */
#pragma once

#include "monitor/devices/virtio.h"

#define PORTS_MAX 2

enum port_way { PORT_TO_GUEST, PORT_TO_HOST };

#define PORT_CLOSED 0
#define PORT_MUST_WAIT (-1)

/* Moves some of BYTES without waiting, and returns how many; or else one of those two. */
typedef int64_t port_mover(void *context, unsigned port, enum port_way way, struct span bytes);

/* How far the two sides have come in telling each other of a port. */
enum port_stage {
    PORT_UNKNOWN,
    PORT_TO_ANNOUNCE,
    PORT_ANNOUNCED,
    PORT_READY, /* the driver has made its device */
};

struct port {
    enum port_stage stage;
    bool is_open_in_guest; /* before that, a driver throws away what it is sent */
    bool seems_connected;  /* by the last that the guest was told */
    uint32_t sent;         /* bytes of the oldest chain that the host has taken */
};

struct ports {
    struct virtio virtio;
    unsigned count;
    struct port items[PORTS_MAX];
    bool is_closed[PORTS_MAX]; /* by the host */
    port_mover *move;
    void *context;
};

struct ports ports_make(unsigned count, port_mover *move, void *context);

MUST_USE bool ports_serve(struct ports *ports, struct memory *memory, struct virtio_event event,
                          struct error *err);

/* The event for a port that need not wait any longer. */
struct virtio_event ports_event(unsigned port, enum port_way way);
