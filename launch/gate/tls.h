/* The two TLS sessions of an inspected connection: the guest's with the gate, the gate's onward. */
#pragma once

#include <openssl/ssl.h>

#include "launch/gate/authority.h"

struct tls {
    struct authority authority;
    SSL_CTX *toward_guest, *toward_server;
};

/* Makes the CA, and reads the host's trust store: SSL_CERT_FILE if that is set. */
MUST_USE bool tls_start(struct tls *tls, const char *seed, struct error *err);

/* A session over FD whose handshake succeeds only with a trusted certificate for HOST; or NULL. */
SSL *tls_connect(const struct tls *tls, int fd, const struct host_name *host);

/* A session that stands in for HOST, over buffers; or NULL. */
SSL *tls_accept(struct tls *tls, const struct host_name *host);

/* For a session of tls_accept(): decrypts all of IN. False if the session has failed. */
MUST_USE bool tls_decrypt(SSL *session, struct buffer *in, struct buffer *plain);

/* Encrypts all of PLAIN, and appends that to OUT with whatever else the session has to say. */
void tls_encrypt(SSL *session, struct buffer *plain, bool is_last, struct buffer *out);

/* OpenSSL's words for its last failure. */
const char *tls_fault(void);

/* Whether that was a peer which offers protocols, and HTTP/1 not among them. */
bool tls_fault_is_protocol(void);

/* Whether the server has asked for a client certificate. SESSION, of tls_connect(), may be NULL. */
bool tls_wants_certificate(const SSL *session);
