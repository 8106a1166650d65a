/* Puts refusals and failures into words. docs/network.md lists the same rules. */
#include "launch/gate/explain.h"

#include <string.h>

#include "base/text.h"

#define UNREAD "for gRPC, client certificates, pinned keys and the like, %p"

/*
 * In help, %d stands for the destination, %g for the grant, %r the request, %a the address, %n the
 * detail, %f a secret's egress grant, and %p for how to get passthrough.
 */
static const struct explanation {
    const char *rule, *why, *help;
} explanations[] = {
    {"host-not-granted", "no grant names this host",
     "to allow it, add under grants in the spec:  NAME: {egress: [\"%d\"]}"},
    {"port-not-granted", "no grant names this port",
     "to allow it, add \"%d\" to grants.%g.egress in the spec"},
    {"request-not-granted", "no request rule matches",
     "to allow it, add \"%r\" to grants.%g.requests in the spec"},
    {"grant-not-in-force", "the grant is revoked, dropped or outside the band", NULL},
    {"grant-quota", "this run has made as many requests as the grant's quota allows",
     "to allow more, raise grants.%g.quota in the spec"},
    {"uncounted-websocket", "the grant has a quota, and a WebSocket's messages are not counted",
     "have the program use plain requests, or give this host a grant with no quota"},
    {"malformed-name", "this is no host name", NULL},
    {"private-address", "it leads to a private address",
     "to allow it on this host: hutch trust private %a"},
    {"forbidden-address", "it leads to a link-local, metadata or multicast address", NULL},
    {"other-server-name", "the TLS handshake names another server", NULL},
    {"malformed-tls", "the connection does not start with a sound TLS handshake", NULL},
    {"other-host", "the Host header is not the granted host",
     "to reach another site, grant its name. To reach any that this server hosts, %p"},
    {"other-protocol", "the gate reads this connection, and speaks only HTTP/1 and WebSocket",
     UNREAD},
    {"client-certificate", "the server asks for a client certificate, which the gate can't give",
     UNREAD},
    {"server-handshake", "the gate's TLS handshake with the server failed", UNREAD},
    {"malformed-request", "this is not HTTP/1 with one clear framing", UNREAD},
    {"ambiguous-request", "servers could take this for another request", NULL},
    {"secret-needs-tls", "a secret travels only over TLS", NULL},
    {"server-not-trusted", "the server's certificate does not verify",
     "if it has a CA of its own, name that in SSL_CERT_FILE when you run hutch. To leave the check "
     "to the program, %p"},
    {"malformed-reply", "the reply is not HTTP/1 with one clear framing", UNREAD},
    {"compressed-reply", "the reply is compressed, so a secret in it could not be masked",
     "to take this server's replies unmasked, %p"},
    {"secret-in-reply", "a reply held the secret, and the guest got asterisks in its place", NULL},
    {"secret-other-host", "the secret is not for this host, which got the placeholder",
     "if this server should have the secret, add \"%d\" to grants.%f.egress in the spec"},
    {"secret-other-header", "the placeholder was sent as it is, in the header",
     "if the server takes its key there, add `header: %n` to grants.%g in the spec"},
    {"secret-other-query", "the placeholder was sent as it is, in the query's parameter",
     "if the server takes its key there, add `query: %n` to grants.%g in the spec"},
    {"secret-other-place", "the placeholder was sent as it is, in a place that takes no secret",
     "have the program send it in a header, or in a parameter of the query"},
    {"run-connections", "this run has as many connections as the host's policy allows", NULL},
    {"built-in-connections", "this run has as many connections as hutch allows by default",
     "to allow more, set caps.network.connections in the host's policy"},
    {"run-bytes", "this run has moved as many bytes as the host's policy allows", NULL},
    {"destination-connections",
     "the runs on this host have as many connections to it as the policy allows", NULL},
    {"unresolved", "the name did not resolve", NULL},
    {"unreachable", "the connection failed", NULL},
    {"undelivered", "the connection made no progress, so the last of what the guest sent is lost",
     NULL},
    {"reclaimed", "the guest had ended this connection, and its place was needed for a new one",
     NULL},
    {"guest-handshake", "the guest's TLS handshake with the gate failed",
     "the program must trust the CA in /run/hutch/ca.pem. If it pins its server's key or CA, %p"},
    {"broken-link", "the guest broke the link's rules, so its network is closed", NULL},
};

static const struct explanation *find(const char *rule)
{
    static const struct explanation unknown = {.why = "it is not allowed"};

    for (size_t i = 0; i < COUNT_OF(explanations); i++)
        if (text_equal(explanations[i].rule, rule))
            return &explanations[i];
    return &unknown;
}

const char *explain_rule(const char *rule)
{
    return find(rule)->why;
}

static void put_passthrough(const struct gate_event *event, struct buffer *out)
{
    const char *grant = event->reader->name;

    if (event->amend_command)
        buffer_printf(out,
                      "add `passthrough: true` to grants.%s in the spec,\n"
                      "or for this image alone, run: %s %s passthrough",
                      grant, event->amend_command, grant);
    else
        buffer_printf(out,
                      "the host needs a grant with `passthrough: true`,\n"
                      "which can't go with the requests, quota or secret of grants.%s",
                      grant);
}

static void put_part(char part, const struct gate_event *event, struct buffer *out)
{
    /* A lookup has no port yet, and most are for HTTPS. */
    if (part == 'd')
        buffer_printf(out, "%s:%u", text_printable(event->host).s, event->port ? event->port : 443);
    if (part == 'g' && event->grant)
        buffer_append_text(out, event->grant->name);
    if (part == 'r')
        buffer_printf(out, "%s %s", event->method, text_printable(event->path).s);
    if (part == 'a')
        buffer_append_text(out, event->address);
    if (part == 'n')
        buffer_append_text(out, text_printable(event->detail).s);
    if (part == 'f' && event->grant)
        buffer_append_text(out, event->grant->egress);
    if (part == 'p')
        put_passthrough(event, out);
}

void explain_event(const struct gate_event *event, struct buffer *out)
{
    const struct explanation *explanation = find(event->rule);

    buffer_printf(out, text_equal(event->name, "denied") ? "%s " : "%s: ", event->name);
    if (event->method)
        buffer_printf(out, "%s %s at ", event->method, text_printable(event->path).s);
    buffer_append_text(out, event->host ? text_printable(event->host).s : "the network");
    if (event->port)
        buffer_printf(out, ":%u", event->port);
    if (event->grant)
        buffer_printf(out, " (grant %s)", event->grant->name);
    buffer_printf(out, ": %s", explanation->why);
    if (event->detail)
        buffer_printf(out, ": %s", text_printable(event->detail).s);
    buffer_printf(out, " [%s]%s", event->rule, explanation->help ? "\n" : "");
    for (const char *help = explanation->help; help && *help; help++) {
        if (*help == '%')
            put_part(*++help, event, out);
        else
            buffer_append(out, help, 1);
    }
}
