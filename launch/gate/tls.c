/* The two TLS sessions of an inspected connection. */
#include "launch/gate/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* In ALPN's own form, with the length first. */
static const uint8_t only_protocol[] = "\x08http/1.1";
#define ONLY_PROTOCOL_SIZE (sizeof only_protocol - 1)
#define OLDER_PROTOCOL "\x08http/1.0"

const char *tls_fault(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());

    return reason ? reason : "the connection broke";
}

bool tls_fault_is_protocol(void)
{
    int reason = ERR_GET_REASON(ERR_peek_last_error());

    return reason == SSL_R_NO_APPLICATION_PROTOCOL ||
           reason == SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL;
}

static int note_certificate_request(SSL *session, X509 **certificate, EVP_PKEY **key)
{
    (void)certificate;
    (void)key;
    SSL_set_app_data(session, session);
    return 0;
}

bool tls_wants_certificate(const SSL *session)
{
    return session && SSL_get_app_data(session);
}

static int choose_protocol(SSL *session, const uint8_t **chosen, uint8_t *chosen_size,
                           const uint8_t *offered, unsigned offered_size, void *unused)
{
    (void)session;
    (void)unused;
    if (!memmem(offered, offered_size, only_protocol, ONLY_PROTOCOL_SIZE))
        return memmem(offered, offered_size, OLDER_PROTOCOL, strlen(OLDER_PROTOCOL))
                   ? SSL_TLSEXT_ERR_NOACK
                   : SSL_TLSEXT_ERR_ALERT_FATAL;
    *chosen = only_protocol + 1;
    *chosen_size = only_protocol[0];
    return SSL_TLSEXT_ERR_OK;
}

static const char *trust_store_path(void)
{
    /* OpenSSL's own choice, then Debian's and Fedora's. */
    const char *const usual[] = {X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
                                 "/etc/pki/tls/certs/ca-bundle.crt"};
    const char *named = getenv("SSL_CERT_FILE");

    if (named && named[0])
        return named;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (file_exists(usual[i]))
            return usual[i];
    return usual[0];
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context,
                                  LARGER(SSL_CTX_get_min_proto_version(context), TLS1_2_VERSION));
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* HTTP's own framing shows a reply that was cut short, and many servers just hang up. */
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return context;
}

bool tls_start(struct tls *tls, const char *seed, struct error *err)
{
    const char *trust_store = trust_store_path();

    tls->toward_guest = new_context(TLS_server_method());
    tls->toward_server = new_context(TLS_client_method());
    if (!tls->toward_guest || !tls->toward_server ||
        SSL_CTX_set_alpn_protos(tls->toward_server, only_protocol, ONLY_PROTOCOL_SIZE) != 0)
        return error_set(err, ERROR_FAILED, "can't set up TLS: %s", tls_fault());
    SSL_CTX_set_num_tickets(tls->toward_guest, 0);
    SSL_CTX_set_alpn_select_cb(tls->toward_guest, choose_protocol, NULL);
    SSL_CTX_set_client_cert_cb(tls->toward_server, note_certificate_request);
    SSL_CTX_set_verify(tls->toward_server, SSL_VERIFY_PEER, NULL);
    if (!SSL_CTX_load_verify_file(tls->toward_server, trust_store)) {
        error_record(err, ERROR_INVALID, "can't read trusted certificates from %s",
                     text_printable(trust_store).s);
        return error_help(err, "install ca-certificates, or name a PEM file in SSL_CERT_FILE");
    }
    return authority_create(&tls->authority, seed, err);
}

SSL *tls_connect(const struct tls *tls, int fd, const struct host_name *host)
{
    SSL *session = SSL_new(tls->toward_server);
    struct host_name name = *host;

    /* SSL_set1_host() takes an address too, but the name in a handshake must not be one. */
    if (!session || !SSL_set_fd(session, fd) || !SSL_set1_host(session, name.s) ||
        (!host_is_address(host) && !SSL_set_tlsext_host_name(session, name.s))) {
        SSL_free(session);
        return NULL;
    }
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    SSL_set_connect_state(session);
    return session;
}

SSL *tls_accept(struct tls *tls, const struct host_name *host)
{
    X509 *certificate = authority_issue(&tls->authority, host);
    SSL *session = SSL_new(tls->toward_guest);

    if (session)
        SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (!session || !SSL_get_rbio(session) || !SSL_get_wbio(session) || !certificate ||
        !SSL_use_cert_and_key(session, certificate, tls->authority.server_key, NULL, 1)) {
        SSL_free(session);
        return NULL;
    }
    SSL_set_accept_state(session);
    return session;
}

bool tls_decrypt(SSL *session, struct buffer *in, struct buffer *plain)
{
    size_t size;

    ERR_clear_error();
    if (in->size > 0 && !BIO_write_ex(SSL_get_rbio(session), in->data, in->size, &size))
        return false;
    buffer_clear(in);
    while (SSL_read_ex(session, buffer_reserve(plain, SSL3_RT_MAX_PLAIN_LENGTH),
                       SSL3_RT_MAX_PLAIN_LENGTH, &size))
        buffer_commit(plain, size);

    int cause = SSL_get_error(session, 0);
    if (cause == SSL_ERROR_ZERO_RETURN)
        (void)BIO_reset(SSL_get_rbio(session));
    return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_ZERO_RETURN;
}

void tls_encrypt(SSL *session, struct buffer *plain, bool is_last, struct buffer *out)
{
    BIO *records = SSL_get_wbio(session);
    size_t done = 0;
    size_t size;

    if (SSL_is_init_finished(session)) {
        while (done < plain->size &&
               SSL_write_ex(session, plain->data + done, plain->size - done, &size))
            done += size;
        buffer_clear(plain);
        if (is_last && !(SSL_get_shutdown(session) & SSL_SENT_SHUTDOWN))
            SSL_shutdown(session);
    }
    size = BIO_ctrl_pending(records);
    if (size > 0 && BIO_read_ex(records, buffer_reserve(out, size), size, &size))
        buffer_commit(out, size);
}
