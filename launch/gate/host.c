/* Host names as the guest gives them, and the patterns that grant them. */
#include "launch/gate/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* RFC 1035. */
#define LABEL_MAX 63

static bool has_valid_labels(const char *name)
{
    for (;; name++) {
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");
        if (length == 0 || length > LABEL_MAX)
            return false;
        name += length;
        if (*name != '.')
            return *name == '\0';
    }
}

bool host_is_address(const struct host_name *host)
{
    struct in_addr address;

    return inet_pton(AF_INET, host->s, &address) == 1;
}

bool host_parse(struct bytes text, struct host_name *host_out)
{
    struct in_addr address;

    if (text.size > 0 && text.data[text.size - 1] == '.')
        text.size--;
    if (text.size == 0 || text.size > LINK_NAME_MAX || memchr(text.data, '\0', text.size))
        return false;
    for (size_t i = 0; i < text.size; i++)
        host_out->s[i] = (char)tolower((unsigned char)text.data[i]);
    host_out->s[text.size] = '\0';
    return has_valid_labels(host_out->s) &&
           (host_is_address(host_out) || !inet_aton(host_out->s, &address));
}

bool destination_parse(struct bytes text, struct destination *destination_out)
{
    const char *colon = text.size ? memchr(text.data, ':', text.size) : NULL;
    size_t host_size = colon ? (size_t)(colon - text.data) : text.size;
    unsigned port = 0;

    for (size_t i = host_size + 1; i < text.size; i++) {
        if (!isdigit((unsigned char)text.data[i]))
            return false;
        port = port * 10 + (unsigned)(text.data[i] - '0');
        if (port > UINT16_MAX)
            return false;
    }
    destination_out->port = (uint16_t)port;
    return (port > 0 || !colon) &&
           host_parse((struct bytes){text.data, host_size}, &destination_out->host);
}

struct destination_text destination_text(const struct destination *destination)
{
    struct destination_text text;

    snprintf(text.s, sizeof text.s, "%s:%u", destination->host.s, destination->port);
    return text;
}

bool pattern_parse(const char *text, struct destination_pattern *pattern_out)
{
    pattern_out->is_wildcard = text_starts_with(text, "*.");
    return destination_parse(bytes_of_text(pattern_out->is_wildcard ? text + 2 : text),
                             &pattern_out->destination) &&
           pattern_out->destination.port != 0;
}

bool pattern_matches_host(const struct destination_pattern *pattern, const struct host_name *host)
{
    const char *wanted = pattern->destination.host.s;

    if (!pattern->is_wildcard)
        return text_equal(host->s, wanted);
    if (host_is_address(host) || !text_ends_with(host->s, wanted))
        return false;
    size_t front = strlen(host->s) - strlen(wanted);
    return front > 0 && host->s[front - 1] == '.';
}
