/* The serial console: a 16450 UART that sends at once, and never receives. */
#pragma once

#include "monitor/devices/virtio.h"

#define SERIAL_PORT 0x3f8
#define SERIAL_REGISTERS 8
#define SERIAL_IRQ 4

/* Starts as {0}. Any bytes are a valid state. */
struct serial {
    uint8_t divisor[2], enabled_interrupts, line_control, modem_control, scratch;
    uint8_t has_sent; /* and the driver has not yet asked why it was interrupted */
};

/* Returns whether the access sends its byte. Sets *INTERRUPTS if the driver wants to be told. */
bool serial_access(struct serial *serial, struct access *access, bool *interrupts);
