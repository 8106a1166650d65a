/*
 * The multiport console. It keeps no data: bytes go straight between a guest's buffers and the
 * host. Each loop ends after a queue's worth, since the driver notifies again for what it adds.
 */
#include "monitor/devices/ports.h"

#include <linux/virtio_console.h>
#include <string.h>

#include "monitor/devices/rule.h"

/* After those of the guest's port 0, the queues come in pairs. */
#define CONTROL_QUEUE(way) (2U + (way))
#define PORT_QUEUE(port, way) (4U + 2 * (port) + (way))

struct ports ports_make(unsigned count, port_mover *move, void *context)
{
    const struct virtio_console_config config = {.max_nr_ports = count + 1};
    struct ports ports = {
        .virtio.model = {VIRTIO_ID_CONSOLE,
                         PORT_QUEUE(count, 0),
                         1 << VIRTIO_CONSOLE_F_MULTIPORT,
                         {0}},
        .count = count,
        .move = move,
        .context = context,
    };

    memcpy(ports.virtio.model.config, &config, sizeof config);
    return ports;
}

struct virtio_event ports_event(unsigned port, enum port_way way)
{
    return (struct virtio_event){.queues = 1U << PORT_QUEUE(port, way)};
}

/* Adds to *QUEUES what has to be looked at because of it. */
static bool obey(struct ports *ports, struct span bytes, uint32_t *queues, struct error *err)
{
    struct virtio_console_control message;

    if (!span_read(&bytes, &message, sizeof message))
        return rule_broken(err, "a message about the ports is too short");
    if (message.event == VIRTIO_CONSOLE_DEVICE_READY) {
        for (unsigned i = 0; i < ports->count; i++)
            if (message.value && ports->items[i].stage == PORT_UNKNOWN)
                ports->items[i].stage = PORT_TO_ANNOUNCE;
        return true;
    }
    if (message.id == 0 || message.id > ports->count)
        return rule_broken(err, "there is no port %u", message.id);

    struct port *port = &ports->items[message.id - 1];
    switch (message.event) {
    case VIRTIO_CONSOLE_PORT_READY:
        port->stage = message.value ? PORT_READY : port->stage;
        return true;
    case VIRTIO_CONSOLE_PORT_OPEN:
        port->is_open_in_guest = message.value;
        *queues |= ports_event(message.id - 1, PORT_TO_GUEST).queues;
        return true;
    default:
        return rule_broken(err, "a message about a port has the kind %u", message.event);
    }
}

static bool hear(struct ports *ports, struct memory *memory, uint32_t *queues, struct error *err)
{
    const unsigned queue = CONTROL_QUEUE(PORT_TO_HOST);
    struct chain chain;

    for (unsigned i = 0; i < QUEUE_SIZE_MAX; i++) {
        if (!virtio_take(&ports->virtio, queue, memory, &chain, err))
            return false;
        if (!chain.is_present)
            break;
        if (!obey(ports, chain.readable, queues, err) ||
            !virtio_finish(&ports->virtio, queue, memory, &chain, 0, err))
            return false;
    }
    return true;
}

/* Sends the one message that the guest lacks about this port, if it has room for that. */
static bool tell(struct ports *ports, unsigned number, struct memory *memory, struct error *err)
{
    const unsigned queue = CONTROL_QUEUE(PORT_TO_GUEST);
    struct port *port = &ports->items[number];
    bool is_new = port->stage == PORT_TO_ANNOUNCE;
    bool is_connected = !ports->is_closed[number];
    const struct virtio_console_control message = {
        number + 1, is_new ? VIRTIO_CONSOLE_PORT_ADD : VIRTIO_CONSOLE_PORT_OPEN, is_connected};
    struct chain chain;

    if (!is_new && (port->stage != PORT_READY || port->seems_connected == is_connected))
        return true;
    if (!virtio_take(&ports->virtio, queue, memory, &chain, err))
        return false;
    if (!chain.is_present)
        return true;
    if (!span_write(&chain.writable, &message, sizeof message))
        return rule_broken(err, "a buffer for a message about the ports is too short");
    if (is_new)
        port->stage = PORT_ANNOUNCED;
    else
        port->seems_connected = is_connected;
    return virtio_finish(&ports->virtio, queue, memory, &chain, sizeof message, err);
}

/* While a buffer waits for the host's bytes, further ones are no news, and each would be an exit.
 */
static bool deliver(struct ports *ports, unsigned number, struct memory *memory, struct error *err)
{
    const unsigned queue = PORT_QUEUE(number, PORT_TO_GUEST);
    struct chain chain;

    if (!ports->items[number].is_open_in_guest || ports->is_closed[number])
        return true;
    if (!virtio_want_notifications(&ports->virtio, queue, memory, true, err))
        return false;
    for (unsigned i = 0; i < QUEUE_SIZE_MAX; i++) {
        if (!virtio_take(&ports->virtio, queue, memory, &chain, err))
            return false;
        if (!chain.is_present)
            break;
        if (chain.writable.size == 0)
            return rule_broken(err, "a port's buffer has no room");

        int64_t count = ports->move(ports->context, number, PORT_TO_GUEST, chain.writable);
        if (count <= 0) {
            ports->is_closed[number] = count == PORT_CLOSED;
            queue_put_back(&ports->virtio.queues[queue]);
            return virtio_want_notifications(&ports->virtio, queue, memory, false, err);
        }
        if (!virtio_finish(&ports->virtio, queue, memory, &chain, (uint64_t)count, err))
            return false;
    }
    return true;
}

/* False if some must wait. What is sent to a host that has gone is dropped. */
static bool send_rest(struct ports *ports, unsigned number, struct span bytes)
{
    struct port *port = &ports->items[number];

    for (int64_t count = port->sent; span_skip(&bytes, (uint64_t)count) && bytes.size > 0;) {
        count = ports->move(ports->context, number, PORT_TO_HOST, bytes);
        if (count == PORT_MUST_WAIT)
            return false;
        if (count == PORT_CLOSED)
            break;
        port->sent += (uint32_t)count;
    }
    port->sent = 0;
    return true;
}

/*
 * A chain that goes out within its own notification brings no interrupt, which would cost the guest
 * more than the write did. Linux looks for used chains before it waits, and so finds that one.
 */
static bool collect(struct ports *ports, unsigned number, struct memory *memory,
                    bool is_notification, struct error *err)
{
    const unsigned queue = PORT_QUEUE(number, PORT_TO_HOST);
    const bool interrupts = ports->virtio.interrupts;
    struct chain chain;

    for (unsigned i = 0; i < QUEUE_SIZE_MAX; i++) {
        if (!virtio_take(&ports->virtio, queue, memory, &chain, err))
            return false;
        if (!chain.is_present)
            break;
        if (!send_rest(ports, number, chain.readable)) {
            queue_put_back(&ports->virtio.queues[queue]);
            break;
        }
        if (!virtio_finish(&ports->virtio, queue, memory, &chain, 0, err))
            return false;
        if (is_notification && i == 0)
            ports->virtio.interrupts = interrupts;
    }
    return true;
}

bool ports_serve(struct ports *ports, struct memory *memory, struct virtio_event event,
                 struct error *err)
{
    if (event.is_reset)
        memset(ports->items, 0, sizeof ports->items);
    if (event.queues >> CONTROL_QUEUE(PORT_TO_HOST) & 1 && !hear(ports, memory, &event.queues, err))
        return false;
    for (unsigned i = 0; i < ports->count; i++)
        if ((event.queues >> PORT_QUEUE(i, PORT_TO_HOST) & 1 &&
             !collect(ports, i, memory, event.is_notification, err)) ||
            (event.queues >> PORT_QUEUE(i, PORT_TO_GUEST) & 1 && !deliver(ports, i, memory, err)) ||
            !tell(ports, i, memory, err))
            return false;
    return true;
}
