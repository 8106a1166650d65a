/*
 * HTTP requests. They honour http_proxy, https_proxy and no_proxy, and take certificates from
 * SSL_CERT_FILE if it is set. A redirect never leaves TLS, and credentials never follow one to
 * another scheme, host or port. No message shows an address's password or query.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct http_request {
    const char *url;
    const char *written;       /* if `url` holds variables' values, what messages show for it */
    const char *method;        /* NULL for GET */
    const char *authorization; /* the header's value, or NULL */
    const char *accept;        /* the same */
    const char *content_type;  /* the same */
    struct bytes body;
    const char *proxy;        /* NULL for the environment's, and "" for none */
    const char *proxy_login;  /* "USER:PASSWORD", each percent-encoded; or NULL */
    const char *certificates; /* a file, in place of SSL_CERT_FILE; or NULL */
    uint64_t limit;           /* the most bytes that the answer may have */
    bool may_be_local; /* a file: address is allowed, because the user's own settings gave it */
    bool is_patient; /* the last resort, known to limit rates: worth minutes, one file at a time */
    bool ignores_netrc; /* whose `default` login would go to any host */
    bool stays;         /* a redirect is the answer, and is not followed */
    bool is_probe;      /* the body of a 2xx answer is not wanted, however large */
};

struct http_response {
    long status;
    const char *url;        /* after redirects */
    struct strings headers; /* the last answer's, as "Name: value" */
    struct bytes body;      /* a NUL byte follows it */
};

/* The request's address, for messages. */
const char *http_address(const struct http_request *request);

/* Tries again after a passing fault, as Retry-After asks. Succeeds whatever the final status is. */
MUST_USE bool http_send(struct arena *arena, const struct http_request *request,
                        struct http_response *response_out, struct error *err);

/* Fails unless the status is 2xx; with ERROR_MISSING for 404 and 410. */
MUST_USE bool http_check_status(const char *url, long status, struct error *err);

/* Both of the above. */
MUST_USE bool http_get(struct arena *arena, const struct http_request *request,
                       struct http_response *response_out, struct error *err);

/* The value of the first header with that name, or NULL. */
const char *http_header(const struct http_response *response, const char *name);

/* The address of a list's next page, from the Link header; or NULL. */
const char *http_next_page(struct arena *arena, const struct http_response *response);

/* The value of an Authorization header for "USER:PASSWORD". */
const char *http_basic_authorization(struct arena *arena, const char *user_and_password);
