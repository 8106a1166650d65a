/* Speaks to the gate in place of the relay, which would refuse some of this by itself. */
#include "guest/relay/link.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guest/wire.h"
#include "probe.h"

#define RECEIVED_MAX 1024

static int port = -1;
static uint16_t stream; /* the last that was opened */
static char payload[LINK_PAYLOAD_MAX + 1];
static char token[ANSWER_MAX] = "nothing";

static struct link_header receive_frame(void)
{
    struct link_header header;

    read_whole(port, &header, sizeof header);
    read_whole(port, payload, header.size);
    payload[header.size] = '\0';

    size_t name_size = strlen(payload) + 1;
    if (header.type == LINK_FILE && header.size > name_size &&
        strstr(payload, LINK_IDENTITY_FOLDER) == payload)
        snprintf(token, sizeof token, "%.*s", ANSWER_MAX - 1, payload + name_size);
    return header;
}

static void greet(void)
{
    struct link_greeting greeting = {0};
    struct link_answer reply;

    if (port >= 0)
        return;
    port = device_open(WIRE_NETWORK_PORT);
    memcpy(greeting.magic, LINK_MAGIC, sizeof greeting.magic);
    write_whole(port, &greeting, sizeof greeting);
    read_whole(port, &reply, sizeof reply);
    write_whole(port, reply.challenge, sizeof reply.challenge);
    while (receive_frame().type != LINK_READY)
        continue;
}

const char *link_dial(char *operands)
{
    const char *host = take_word(&operands);
    uint16_t number = (uint16_t)strtoul(operands, NULL, 10);
    struct link_header open = {LINK_OPEN, ++stream, (uint32_t)(sizeof number + strlen(host))};

    greet();
    write_whole(port, &open, sizeof open);
    write_whole(port, &number, sizeof number);
    write_whole(port, host, strlen(host));
    return "done";
}

const char *link_send(char *operands)
{
    struct link_header data = {LINK_DATA, stream, (uint32_t)strlen(operands) / 2};

    for (size_t i = 0; i < data.size; i++)
        operands[i] = (char)strtoul((char[]){operands[2 * i], operands[2 * i + 1], '\0'}, NULL, 16);
    write_whole(port, &data, sizeof data);
    write_whole(port, operands, data.size);
    return "done";
}

const char *link_receive(char *operands)
{
    static char hex[2 * RECEIVED_MAX + 1];
    static size_t size, taken;

    (void)operands;
    while (taken == size) {
        struct link_header header = receive_frame();

        if (header.stream == stream && (header.type == LINK_END || header.type == LINK_CLOSE))
            return "over";
        size = header.stream == stream && header.type == LINK_DATA ? header.size : 0;
        taken = 0;
    }
    for (size_t i = 0; i < RECEIVED_MAX && taken < size; i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", (uint8_t)payload[taken++]);
    return hex;
}

const char *link_open(char *operands)
{
    link_dial(operands);
    while (strcmp(link_receive(operands), "over") != 0)
        continue;
    return "over";
}

const char *link_identity(char *operands)
{
    (void)operands;
    greet();
    return token;
}
