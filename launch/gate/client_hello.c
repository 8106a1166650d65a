/* Reads the server name out of a TLS ClientHello (RFC 8446, RFC 6066). */
#include "launch/gate/client_hello.h"

#include "base/cursor.h"
#include "base/text.h"

enum {
    RECORD_FIRST_TYPE = 20,
    RECORD_HANDSHAKE = 22,
    RECORD_LAST_TYPE = 24,
    RECORD_MAJOR_VERSION = 3,
    HANDSHAKE_CLIENT_HELLO = 1,
    EXTENSION_SERVER_NAME = 0,
    NAME_TYPE_HOST = 0,
    VERSION_AND_RANDOM_SIZE = 2 + 32,

    /* A hello in more pieces than this only serves to waste the gate's time. */
    RECORDS_MAX = 64,
};

/* HTTPS, SMTP, LDAP, DNS, IMAP, POP and HTTPS again: here nothing may come before the hello. */
static const uint16_t tls_ports[] = {443, 465, 636, 853, 993, 995, 8443};

static bool is_tls_port(uint16_t port)
{
    for (size_t i = 0; i < COUNT_OF(tls_ports); i++)
        if (tls_ports[i] == port)
            return true;
    return false;
}

/* The bytes after a length of WIDTH bytes. An overrun carries over into the result. */
static struct cursor take_vector(struct cursor *cursor, unsigned width)
{
    struct bytes content = cursor_take(cursor, cursor_big_endian(cursor, width));

    return (struct cursor){content, cursor->overrun};
}

static bool is_used_up(const struct cursor *cursor)
{
    return !cursor->overrun && cursor->rest.size == 0;
}

static bool read_server_name(struct cursor extension, struct host_name *host_out)
{
    struct cursor names = take_vector(&extension, 2);
    uint64_t type = cursor_big_endian(&names, 1);
    struct cursor name = take_vector(&names, 2);

    return is_used_up(&extension) && is_used_up(&names) && type == NAME_TYPE_HOST &&
           host_parse(name.rest, host_out);
}

static enum client_hello judge_hello(struct cursor hello, const struct host_name *granted,
                                     struct host_name *named_out)
{
    cursor_take(&hello, VERSION_AND_RANDOM_SIZE);
    take_vector(&hello, 1); /* session id */
    take_vector(&hello, 2); /* cipher suites */
    take_vector(&hello, 1); /* compression methods */
    if (is_used_up(&hello))
        return HELLO_ALLOWED;

    struct cursor extensions = take_vector(&hello, 2);
    while (extensions.rest.size > 0 && !extensions.overrun) {
        uint64_t type = cursor_big_endian(&extensions, 2);
        struct cursor extension = take_vector(&extensions, 2);

        if (type != EXTENSION_SERVER_NAME)
            continue;
        if (!read_server_name(extension, named_out))
            return HELLO_MALFORMED;
        if (!text_equal(named_out->s, granted->s))
            return HELLO_OTHER_NAME;
    }
    return is_used_up(&hello) && is_used_up(&extensions) ? HELLO_ALLOWED : HELLO_MALFORMED;
}

static enum client_hello judge_records(struct bytes bytes, const struct host_name *granted,
                                       struct host_name *named_out)
{
    AUTO_BUFFER struct buffer handshake = {0};
    struct cursor records = cursor_over(bytes);

    for (unsigned count = 0; count < RECORDS_MAX; count++) {
        uint64_t type = cursor_big_endian(&records, 1);
        cursor_take(&records, 2);
        struct cursor record = take_vector(&records, 2);

        if (records.overrun)
            return bytes.size < HELLO_MAX ? HELLO_UNKNOWN : HELLO_MALFORMED;
        if (type != RECORD_HANDSHAKE || record.rest.size == 0)
            return HELLO_MALFORMED;
        buffer_append(&handshake, record.rest.data, record.rest.size);

        struct cursor message = cursor_over(buffer_bytes(&handshake));
        if (cursor_big_endian(&message, 1) != HANDSHAKE_CLIENT_HELLO)
            return HELLO_MALFORMED;
        struct cursor hello = take_vector(&message, 3);
        if (!message.overrun)
            return is_used_up(&message) ? judge_hello(hello, granted, named_out) : HELLO_MALFORMED;
    }
    return HELLO_MALFORMED;
}

enum client_hello client_hello_judge(struct bytes bytes, const struct destination *destination,
                                     struct host_name *named_out)
{
    struct cursor start = cursor_over(bytes);
    uint64_t type = cursor_big_endian(&start, 1);
    bool has_record_type = type >= RECORD_FIRST_TYPE && type <= RECORD_LAST_TYPE;

    if (bytes.size < (has_record_type ? 2U : 1U))
        return HELLO_UNKNOWN;
    if (has_record_type && cursor_big_endian(&start, 1) == RECORD_MAJOR_VERSION)
        return judge_records(bytes, &destination->host, named_out);
    return is_tls_port(destination->port) ? HELLO_MALFORMED : HELLO_ABSENT;
}
