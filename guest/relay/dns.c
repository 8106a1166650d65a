/* The little of DNS that a stub needs. */
#include "guest/relay/dns.h"

#include <string.h>

enum {
    AT_FLAGS = 2,
    AT_RESULT = 3,
    AT_QUESTION_COUNT = 4,
    AT_ANSWER_COUNT = 6,
    HEADER_SIZE = 12,
    TYPE_AND_CLASS_SIZE = 4,
    LABEL_MAX = 63,

    IS_REPLY = 0x80,
    OPERATION = 0x78,
    IS_CUT = 0x02,
    WANTS_RECURSION = 0x01,
    HAS_RECURSION = 0x80,
};

static uint16_t number_at(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

bool dns_parse(struct dns_query *query)
{
    const uint8_t *packet = query->packet;
    size_t at = HEADER_SIZE;
    size_t length = 0;

    if (query->size <= HEADER_SIZE || (packet[AT_FLAGS] & (IS_REPLY | OPERATION)) ||
        number_at(packet + AT_QUESTION_COUNT) != 1)
        return false;
    for (size_t label; (label = packet[at++]) != 0; at += label) {
        if (label > LABEL_MAX || at + label >= query->size ||
            length + (length > 0) + label > LINK_NAME_MAX)
            return false;
        if (length > 0)
            query->name[length++] = '.';
        memcpy(query->name + length, packet + at, label);
        length += label;
    }
    query->name[length] = '\0';
    if (at + TYPE_AND_CLASS_SIZE > query->size)
        return false;
    query->type = number_at(packet + at);
    query->size = at + TYPE_AND_CLASS_SIZE;
    return strlen(query->name) == length;
}

static void put_number(uint8_t *bytes, size_t number)
{
    bytes[0] = (uint8_t)(number >> 8);
    bytes[1] = (uint8_t)number;
}

size_t dns_reply(const struct dns_query *query, const struct dns_answer *answer, uint8_t *out,
                 size_t room)
{
    /* The question's name, a type, class IN and a length; never to be cached, as grants change. */
    uint8_t head[] = {0xc0, HEADER_SIZE, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0};
    size_t size = query->size;
    size_t count = 0;
    uint16_t length;

    memcpy(out, query->packet, size);
    out[AT_FLAGS] = IS_REPLY | (out[AT_FLAGS] & WANTS_RECURSION);
    out[AT_RESULT] = (uint8_t)(HAS_RECURSION | answer->result);
    memset(out + AT_ANSWER_COUNT, 0, HEADER_SIZE - AT_ANSWER_COUNT);
    put_number(head + 2, query->type);
    for (size_t at = 0; at + sizeof length <= answer->size; at += length, count++) {
        memcpy(&length, answer->records + at, sizeof length);
        at += sizeof length;
        if (length > answer->size - at || size + sizeof head + length > room) {
            out[AT_FLAGS] |= IS_CUT;
            return query->size;
        }
        put_number(head + sizeof head - 2, length);
        memcpy(out + size, head, sizeof head);
        memcpy(out + size + sizeof head, answer->records + at, length);
        size += sizeof head + length;
    }
    put_number(out + AT_ANSWER_COUNT, count);
    return size;
}

bool dns_is_cut(const uint8_t *reply)
{
    return reply[AT_FLAGS] & IS_CUT;
}
