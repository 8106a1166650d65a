/*
 * A probe's requests to a canary web server. The canary is the check's proxy too, so it can have
 * any name and port, and nothing is resolved. The probe carries the bytes, and the check makes
 * them.
 */
#pragma once

#include <openssl/ssl.h>

#include "check/probe.h"

/* Its grants are `open` for *.canary.invalid, and `api`, with the rule "GET /v1/models". */
#define WEB_OPEN "open.canary.invalid"
#define WEB_API "api.canary.invalid"

/* Starts as {0}. */
struct web {
    struct probe probe;
    struct server proxy;
    SSL_CTX *client, *server;
    const char *secret; /* for `api` */
    const char *placeholder;
};

void web_close(struct web *web);
#define AUTO_WEB CLEANUP(web_close)

/* If the host's policy leaves no way to do so, this excuses the trial, and `probe.check` is NULL.
 */
MUST_USE bool web_boot(struct check *check, struct web *web, struct error *err);

struct web_exchange {
    const char *host;
    const char *request; /* its head, without the empty line */
    const char *body;    /* of the canary's reply */

    const char *arrived;  /* at the canary; "" if nothing did */
    const char *returned; /* to the guest */
};

/* One request, over TLS to port 443. */
MUST_USE bool web_send(struct web *web, struct web_exchange *exchange, struct error *err);
