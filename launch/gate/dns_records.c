/* Writes each record anew from what c-ares has read, so that no name in it is compressed. */
#include "launch/gate/dns_records.h"

#include <arpa/inet.h>
#include <string.h>

/* Hundreds of servers. It bounds what waits for a guest that asks and never listens. */
#define RECORDS_SIZE_MAX ((size_t)16 * 1024)

static void put_record(struct buffer *data, struct buffer *out)
{
    buffer_append(out, &(uint16_t){(uint16_t)data->size}, sizeof(uint16_t));
    buffer_append(out, data->data, data->size);
    buffer_clear(data);
}

static void put_counted(const void *text, size_t length, struct buffer *data)
{
    buffer_append(data, &(uint8_t){(uint8_t)length}, 1);
    buffer_append(data, text, length);
}

/* An empty target says that there is no such service. One that is no host name is left out. */
static void put_service(const struct ares_srv_reply *service, struct buffer *out)
{
    const uint16_t numbers[] = {htons(service->priority), htons(service->weight),
                                htons(service->port)};
    AUTO_BUFFER struct buffer data = {0};
    struct host_name target = {""};

    if (service->host[0] && !host_parse(bytes_of_text(service->host), &target))
        return;
    buffer_append(&data, numbers, sizeof numbers);
    for (const char *label = target.s; *label;) {
        size_t length = strcspn(label, ".");
        put_counted(label, length, &data);
        label += length + (label[length] == '.');
    }
    put_counted("", 0, &data);
    put_record(&data, out);
}

static int read_services(const unsigned char *answer, int size, struct buffer *out)
{
    struct ares_srv_reply *first = NULL;
    int status = ares_parse_srv_reply(answer, size, &first);

    for (const struct ares_srv_reply *service = first; service; service = service->next)
        put_service(service, out);
    ares_free_data(first);
    return status;
}

static int read_texts(const unsigned char *answer, int size, struct buffer *out)
{
    AUTO_BUFFER struct buffer data = {0};
    struct ares_txt_ext *first = NULL;
    int status = ares_parse_txt_reply_ext(answer, size, &first);

    for (const struct ares_txt_ext *text = first; text; text = text->next) {
        put_counted(text->txt, text->length, &data);
        if (!text->next || text->next->record_start)
            put_record(&data, out);
    }
    ares_free_data(first);
    return status;
}

int dns_records_read(enum link_dns_type type, const unsigned char *answer, int size,
                     struct buffer *out)
{
    int status = (type == LINK_DNS_SRV ? read_services : read_texts)(answer, size, out);

    if (out->size > RECORDS_SIZE_MAX)
        status = ARES_EBADRESP;
    if (status != ARES_SUCCESS)
        buffer_clear(out);
    return status;
}
