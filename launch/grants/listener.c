/* Binds the host's address for a listen grant. */
#include "launch/grants/listener.h"

#include <string.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/gate/address.h"

/* A kernel can be started without IPv6. */
static const char *every_address(void)
{
    return file_exists("/proc/net/if_inet6") ? "::" : "0.0.0.0";
}

/*
 * VALUE is "PORT", for loopback, or "ADDRESS:PORT", where "*" is every address of both families.
 * The port 0 lets the host choose one.
 */
static bool parse_binding(const char *value, struct address *address_out, uint16_t *port_out)
{
    AUTO_ARENA struct arena arena = {0};
    const char *colon = strrchr(value, ':');
    char *host = colon ? arena_copy(&arena, value, (size_t)(colon - value)) : NULL;
    uint64_t port;

    if (host && host[0] == '[' && text_ends_with(host, "]"))
        host = arena_copy(&arena, host + 1, strlen(host) - 2);
    else if (host && strchr(host, ':'))
        return false;
    if (!text_to_number(colon ? colon + 1 : value, &port) || port > UINT16_MAX)
        return false;
    *port_out = (uint16_t)port;
    if (text_equal(host, "*"))
        return address_parse(every_address(), address_out);
    return address_parse(host && !text_equal(host, "localhost") ? host : "127.0.0.1", address_out);
}

bool listener_bind(const struct binding *binding, struct audit *audit, int *fd_out,
                   struct error *err)
{
    const int yes = 1;
    const int no = 0;
    struct address address;
    uint16_t port;

    if (!parse_binding(binding->value, &address, &port)) {
        error_record(err, ERROR_USAGE, "\"%s\" is no address to listen on",
                     text_printable(binding->value).s);
        return error_help(err, "write a port, such as 8080, or 0.0.0.0:8080 or [::1]:8080");
    }
    union socket_address local = address_to_socket(&address, port);
    socklen_t size = sizeof local;
    AUTO_CLOSE int fd = socket(local.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) < 0 ||
        (binding->value[0] == '*' && local.any.sa_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no) < 0) ||
        bind(fd, &local.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &local.any, &size) < 0)
        return error_system(err, "can't listen on %s", address_text(&address, port).s);

    struct address_text bound = address_text(&address, ntohs(local.v4.sin_port));
    struct json_writer *record = audit_begin(audit, "listen");
    json_put_text(record, "grant", binding->grant->name);
    json_put_number(record, "port", binding->grant->port);
    json_put_text(record, "address", bound.s);
    if (!audit_commit(audit, err))
        return false;
    message_note("%s: listening on %s", binding->grant->name, bound.s);
    *fd_out = take_fd(&fd);
    return true;
}
