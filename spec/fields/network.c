/* Values that say what a guest may reach: destinations, requests, and the places of secrets. */
#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "spec/fields/values.h"
#include "spec/pins/address.h"

/* The limits of DNS. */
#define HOST_MAX 253
#define LABEL_MAX 63

/* What a URL carries without an escape. Every header that holds a key is spelled with these too. */
#define UNRESERVED LOWER_CASE UPPER_CASE DIGITS "._~-"
#define UNRESERVED_MAX 64
#define UNRESERVED_PATTERN "^[A-Za-z0-9._~-]{1,64}$"

/* What is wrong with a host's name that is in lower case and has no wildcard, or NULL. */
static const char *host_problem(const char *host)
{
    const char *label = host;
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return NULL;
    if (strchr(host, '*'))
        return "has a * that is not the whole first part of a longer name";
    if (host[strspn(host, LOWER_CASE DIGITS "._-")])
        return "is not a DNS name in ASCII, or an IPv4 address";
    for (size_t length = 0;; label += length + 1) {
        length = strcspn(label, ".");
        if (length == 0 || length > LABEL_MAX || strlen(host) > HOST_MAX)
            return "has a part that is empty or too long";
        if (!label[length])
            break;
    }
    return strchr(DIGITS, *label) ? "ends in a number, but is no IPv4 address" : NULL;
}

static bool refuse_address_as_destination(struct field_reading *reading)
{
    const char *host = strstr(reading->text, "://") + strlen("://");
    int length = (int)strcspn(host, "/");
    const char *port = text_starts_with(reading->text, "https:") ? ":443" : ":80";

    if (memchr(host, ':', (size_t)length))
        port = "";
    return reading_propose(reading, RULE_BAD_VALUE, "is an address, where a name and a port go",
                           FIX_GUESS, arena_printf(reading->arena, "%.*s%s", length, host, port));
}

static bool read_destination(struct field_reading *reading)
{
    char *host = value_lower_case(reading->arena, reading->text), *colon = strrchr(host, ':');
    uint64_t port = 0;

    if (url_is_web(reading->text))
        return refuse_address_as_destination(reading);
    if (!colon)
        return reading_propose(reading, RULE_BAD_VALUE, "has no port", FIX_GUESS,
                               arena_printf(reading->arena, "%s:443", reading->text));
    if (!text_to_number(colon + 1, &port) || port == 0 || port > UINT16_MAX)
        return reading_refuse(reading, RULE_BAD_VALUE, "does not end in a port from 1 to 65535",
                              "list each port as an item of its own; paths go in requests");
    *(colon > host && colon[-1] == '.' ? colon - 1 : colon) = '\0';

    bool has_wildcard = text_starts_with(host, "*.");
    const char *problem = host_problem(has_wildcard ? host + 2 : host);
    if (!problem && has_wildcard && !host[strspn(host, DIGITS "*.")])
        problem = "puts a wildcard before an address";
    if (problem)
        return reading_refuse(reading, RULE_BAD_VALUE, problem,
                              "write api.example.org:443 or *.example.org:443; names in other "
                              "scripts take their xn-- form");
    reading->text = arena_printf(reading->arena, "%s:%u", host, (unsigned)port);
    return true;
}

const struct value_type type_destination = {
    .noun = "a name and a port",
    .read = read_destination,
    .pattern = "^(\\*\\.)?[A-Za-z0-9._-]+:[0-9]+$",
};

/* The gate refuses paths that servers read in different ways, so no rule may need one. */
static bool is_plain_escape(const char *escape)
{
    return strspn(escape + 1, DIGITS "abcdefABCDEF") >= 2 && escape[1] > '1' &&
           strncasecmp(escape, "%25", 3) != 0 && strncasecmp(escape, "%2e", 3) != 0 &&
           strncasecmp(escape, "%7f", 3) != 0;
}

static const char *request_path_problem(const char *path)
{
    for (const char *at = path; *at; at++)
        if ((uint8_t)*at <= ' ' || (uint8_t)*at > '~' || *at == '\\')
            return "has a character that a path carries only as %XX";
    for (const char *at = strchr(path, '%'); at; at = strchr(at + 1, '%'))
        if (!is_plain_escape(at))
            return "has a % that is no escape, or one for a dot, a % or a control character";
    if (strpbrk(path, "?#"))
        return "has a query, and rules see only the path";
    if (strstr(path, "//") || strstr(path, "/./") || text_ends_with(path, "/.") ||
        strstr(path, "/..") || strcasestr(path, "%2f..") || strcasestr(path, "%5c.."))
        return "has a part that is empty, is \".\" or begins with \"..\"";
    return NULL;
}

static bool read_request(struct field_reading *reading)
{
    const char *text = reading->text;
    size_t length = text[0] == '*' ? 1 : strspn(text, UPPER_CASE LOWER_CASE);
    const char *path = text + length + strspn(text + length, " ");
    const char *problem = "is not a method and a path";

    if (text[0] == '/')
        return reading_propose(reading, RULE_BAD_VALUE, "has no method", FIX_GUESS,
                               arena_printf(reading->arena, "GET %s", text));
    if (length > 0 && text[length] == ' ' && *path == '/')
        problem = request_path_problem(path);
    if (problem)
        return reading_refuse(reading, RULE_BAD_VALUE, problem, "write GET /v1/models, or * /v1/*");
    reading->text = arena_printf(
        reading->arena, "%s %s",
        value_upper_case(reading->arena, arena_copy(reading->arena, text, length)), path);
    return true;
}

const struct value_type type_request = {
    .noun = "a method and a path", .read = read_request, .pattern = "^(\\*|[A-Za-z]+) +/[!-~]*$"};

static bool read_unreserved(struct field_reading *reading)
{
    size_t length = strspn(reading->text, UNRESERVED);

    return (length > 0 && length <= UNRESERVED_MAX && !reading->text[length]) ||
           reading_refuse(reading, RULE_BAD_VALUE,
                          arena_printf(reading->arena, "is not %s", reading->type->noun),
                          arena_printf(reading->arena,
                                       "use 1 to %d ASCII letters, digits, \".\", \"_\", \"~\" and "
                                       "\"-\"; %s",
                                       UNRESERVED_MAX, reading->type->rule));
}

static bool read_header(struct field_reading *reading)
{
    /* The gate writes the first few itself, and servers send the others back. */
    static const char *const unfit[] = {
        "Host",
        "Connection",
        "Upgrade",
        "TE",
        "Trailer",
        "Transfer-Encoding",
        "Content-Length",
        "Accept-Encoding",
        "Content-Type",
        "Origin",
        "Access-Control-Request-Headers",
        "Access-Control-Request-Method",
    };

    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (strcasecmp(reading->text, unfit[i]) == 0)
            return reading_refuse(reading, RULE_BAD_VALUE, "is no header for a credential",
                                  "name the one in which the server expects its key");
    return read_unreserved(reading);
}

const struct value_type type_header = {.noun = "a header's name",
                                       .read = read_header,
                                       .pattern = UNRESERVED_PATTERN,
                                       .rule = "write the name alone, with no colon or value"};

const struct value_type type_parameter = {.noun = "a parameter's name",
                                          .read = read_unreserved,
                                          .pattern = UNRESERVED_PATTERN,
                                          .rule = "write the name alone, with no \"?\" or \"=\""};

const struct value_type type_prefix = {.noun = "the start of a key",
                                       .read = read_unreserved,
                                       .pattern = UNRESERVED_PATTERN,
                                       .rule = "the program adds any scheme itself"};
