/* The serial console. */
#include "monitor/devices/serial.h"

#include <linux/serial_reg.h>

/* The registers that only hold what was written. */
static uint8_t *stored_register(struct serial *serial, uint64_t offset)
{
    if (serial->line_control & UART_LCR_DLAB && offset <= UART_DLM)
        return &serial->divisor[offset];
    switch (offset) {
    case UART_LCR:
        return &serial->line_control;
    case UART_MCR:
        return &serial->modem_control;
    case UART_SCR:
        return &serial->scratch;
    default:
        return NULL;
    }
}

static uint8_t read_register(struct serial *serial, uint64_t offset)
{
    bool has_cause = serial->has_sent && serial->enabled_interrupts & UART_IER_THRI;

    switch (offset) {
    case UART_IER:
        return serial->enabled_interrupts;
    case UART_IIR:
        serial->has_sent = false;
        return has_cause ? UART_IIR_THRI : UART_IIR_NO_INT;
    case UART_LSR:
        return UART_LSR_TEMT | UART_LSR_THRE;
    case UART_MSR:
        return UART_MSR_DCD | UART_MSR_DSR | UART_MSR_CTS;
    default:
        return 0;
    }
}

bool serial_access(struct serial *serial, struct access *access, bool *interrupts)
{
    const uint8_t all_interrupts = UART_IER_RDI | UART_IER_THRI | UART_IER_RLSI | UART_IER_MSI;
    uint64_t offset = access->address;
    uint8_t *stored = stored_register(serial, offset);

    if (!access->is_write) {
        access->value = stored ? *stored : read_register(serial, offset);
        return false;
    }
    if (stored)
        *stored = (uint8_t)access->value;
    if (stored || (offset != UART_TX && offset != UART_IER))
        return false;
    if (offset == UART_IER)
        serial->enabled_interrupts = access->value & all_interrupts;
    serial->has_sent = true;
    *interrupts |= serial->enabled_interrupts & UART_IER_THRI;
    return offset == UART_TX;
}
