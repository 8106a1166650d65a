/* The run's own certificate authority. Its key is never stored. */
#pragma once

#include <openssl/x509.h>

#include "base/error.h"
#include "launch/gate/host.h"

/* A wildcard grant has any number of names; a certificate that is dropped is simply made again. */
#define AUTHORITY_CACHE_SIZE 32

struct authority {
    EVP_PKEY *key, *server_key; /* the second is in every certificate that it issues */
    X509 *certificate;
    struct {
        struct host_name host;
        X509 *certificate;
    } issued[AUTHORITY_CACHE_SIZE];
    size_t issued_count;
};

/* SEED is 32 secret bytes in hexadecimal, which give the same key each time; or NULL for any. */
MUST_USE bool authority_create(struct authority *authority, const char *seed, struct error *err);

void authority_free(struct authority *authority);

/* These append the authority's certificate, as PEM and as DER. */
void authority_put_certificate(const struct authority *authority, struct buffer *out);
void authority_put_der(const struct authority *authority, struct buffer *out);

/* A certificate for HOST, which the authority owns, or NULL. */
X509 *authority_issue(struct authority *authority, const struct host_name *host);
