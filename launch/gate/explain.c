/* Puts refusals and failures into words. docs/network.md lists the same rules. */
#include "launch/gate/explain.h"

#include <string.h>

#include "base/text.h"

/* In help, %d stands for the destination, %g for the grant, %r the request and %a the address. */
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
    {"malformed-name", "this is no host name", NULL},
    {"private-address", "it leads to a private address",
     "to allow it on this host: hutch trust private %a"},
    {"forbidden-address", "it leads to a link-local, metadata or multicast address", NULL},
    {"other-server-name", "the TLS handshake names another server", NULL},
    {"malformed-tls", "the connection does not start with a sound TLS handshake", NULL},
    {"other-host", "the Host header is not the granted host", NULL},
    {"malformed-request", "this is not HTTP/1 with one clear framing", NULL},
    {"ambiguous-request", "servers could take this for another request", NULL},
    {"secret-needs-tls", "a secret travels only over TLS", NULL},
    {"server-not-trusted", "the server's certificate does not verify",
     "if it has a CA of its own, name that in SSL_CERT_FILE when you run hutch"},
    {"malformed-reply", "the reply is not HTTP/1 with one clear framing", NULL},
    {"compressed-reply", "the reply is compressed, so a secret in it could not be masked", NULL},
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
     "the program must trust the CA in /run/hutch/ca.pem"},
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
}

void explain_event(const struct gate_event *event, struct buffer *out)
{
    const struct explanation *explanation = find(event->rule);

    buffer_append_text(out, text_equal(event->name, "denied") ? "denied " : "failed: ");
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
