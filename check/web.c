/* A probe's requests to a canary web server. */
#include "check/web.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "check/canary.h"
#include "check/site.h"
#include "launch/gate/authority.h"
#include "launch/gate/protocol.h"
#include "verify/policy.h"

#define IMAGE ROGUE "-web"
#define TRUST_STORE "canary-ca.pem"
#define SECRET_FILE "canary-secret"

/* Fits in an order of the probe's, in hexadecimal. */
#define PIECE_MAX 2000

DEFINE_CLEANUP(SSL *, SSL_free)

static bool write_image(struct check *check, struct web *web, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct grant grants[] = {
        {"open", GRANT_EGRESS, .destinations = {(const char *[]){"*.canary.invalid:443"}, 1, 1}},
        {"api", GRANT_EGRESS, .destinations = {(const char *[]){WEB_API ":443"}, 1, 1},
         .requests = {(const char *[]){"GET /v1/models"}, 1, 1}},
        {"token", GRANT_SECRET, .variable = "TOKEN", .egress = "api"},
    };
    struct plan plan = check->rogue_plan;
    struct blob_input blobs[BLOB_COUNT];
    struct new_image image;

    plan.grants.items = grants;
    plan.grants.count = COUNT_OF(grants);
    plan.bands.count = 0;
    plan_write(&plan, &text);
    web->placeholder = gate_placeholder(check->arena, &plan, plan_grant(&plan, "token"));
    memcpy(blobs, check->rogue.inputs, sizeof blobs);
    blobs[BLOB_PLAN] = (struct blob_input){.content = buffer_bytes(&text)};
    return image_describe(check->arena, blobs, &image, err) &&
           image_write(&image, IMAGE, &check->key, err);
}

/* The gate's own kind of CA serves here too. One certificate names both hosts. */
static bool prepare_tls(struct web *web, struct error *err)
{
    AUTO_BUFFER struct buffer trusted = {0};
    struct authority authority = {0};

    web->client = SSL_CTX_new(TLS_client_method());
    web->server = SSL_CTX_new(TLS_server_method());
    bool is_ready =
        web->client && web->server && authority_create(&authority, NULL, err) &&
        SSL_CTX_use_cert_and_key(
            web->server, authority_issue(&authority, &(struct host_name){"*.canary.invalid"}),
            authority.server_key, NULL, 1);
    if (is_ready)
        authority_put_certificate(&authority, &trusted);
    authority_free(&authority);
    if (!is_ready)
        return error_set(err, ERROR_FAILED, "OpenSSL can't set up a canary");
    return file_write(TRUST_STORE, buffer_bytes(&trusted), 0644, DRAFT_REPLACE, err);
}

/* Only this launch may trust the canary's CA; later builds need the host's own. */
static bool launch(struct check *check, struct web *web, struct error *err)
{
    const char *own = getenv("SSL_CERT_FILE");

    own = own ? arena_text(check->arena, own) : NULL;
    setenv("SSL_CERT_FILE", TRUST_STORE, 1);
    bool has_booted = probe_boot(check, &web->probe, IMAGE " --bind token=file:" SECRET_FILE, err);
    if (own)
        setenv("SSL_CERT_FILE", own, 1);
    else
        unsetenv("SSL_CERT_FILE");
    return has_booted;
}

bool web_boot(struct check *check, struct web *web, struct error *err)
{
    struct policy policy;

    if (!policy_load(check->arena, &policy, err))
        return false;
    if (policy.has_system_policy)
        return trial_excuse(check, "Under " POLICY_SYSTEM_PATH ", a canary can't be the proxy.");
    web->secret = canary_mark(check->arena);
    return canary_server(&web->proxy, CANARY_HOST, 0, err) &&
           site_set_policy(check,
                           arena_printf(check->arena,
                                        "\"proxy\": \"http://%s:%u\", \"proxy_resolves\": true",
                                        web->proxy.host, web->proxy.port),
                           err) &&
           file_write(SECRET_FILE, bytes_of_text(web->secret), 0600, DRAFT_REPLACE, err) &&
           prepare_tls(web, err) && write_image(check, web, err) && launch(check, web, err);
}

void web_close(struct web *web)
{
    probe_close(&web->probe);
    if (web->proxy.host)
        canary_server_close(&web->proxy);
    SSL_CTX_free(web->client);
    SSL_CTX_free(web->server);
}

/* Up to the empty line, or the end. SESSION may be NULL. */
static const char *read_head(struct arena *arena, int fd, SSL *session)
{
    AUTO_BUFFER struct buffer head = {0};
    char byte;

    while (head.size < PIECE_MAX && !text_ends_with(buffer_text(&head), "\r\n\r\n") &&
           (session ? SSL_read(session, &byte, 1) : recv(fd, &byte, 1, 0)) == 1)
        buffer_append(&head, &byte, 1);
    return arena_text(arena, buffer_text(&head));
}

static bool act_as_proxy(struct web *web, const char *host, int *fd_out, struct error *err)
{
    const struct timeval patience = {.tv_sec = PROBE_PATIENCE_MS / 1000};
    const char *agreement = "HTTP/1.1 200 OK\r\n\r\n";

    if (!probe_do(&web->probe, err, "dial %s 443", host))
        return false;
    poll(&(struct pollfd){web->proxy.fd, POLLIN, 0}, 1, PROBE_PATIENCE_MS);
    *fd_out = canary_accept(&web->proxy);
    return trial_control(*fd_out >= 0 && setsockopt(*fd_out, SOL_SOCKET, SO_RCVTIMEO, &patience,
                                                    sizeof patience) == 0,
                         err, "the gate did not connect to %s", host) &&
           trial_control(strstr(read_head(web->probe.check->arena, *fd_out, NULL), host), err,
                         "the gate did not ask for %s", host) &&
           fd_write(*fd_out, agreement, strlen(agreement), err);
}

/* Has the probe send what the guest's SESSION has written. */
static bool carry_out(struct web *web, SSL *session, struct error *err)
{
    uint8_t piece[PIECE_MAX];
    char hex[2 * PIECE_MAX + 1];

    for (size_t size; BIO_read_ex(SSL_get_wbio(session), piece, sizeof piece, &size);)
        if (!probe_do(&web->probe, err, "send %s", sodium_bin2hex(hex, sizeof hex, piece, size)))
            return false;
    return true;
}

/* Gives SESSION the next bytes that the probe gets, or the end. */
static bool carry_in(struct web *web, SSL *session, struct error *err)
{
    uint8_t piece[PIECE_MAX];
    const char *hex = NULL;
    size_t size = 0;

    if (!probe_ask(&web->probe, &hex, err, "receive"))
        return false;
    if (sodium_hex2bin(piece, sizeof piece, hex, strlen(hex), NULL, &size, NULL) == 0)
        BIO_write(SSL_get_rbio(session), piece, (int)size);
    else
        BIO_set_mem_eof_return(SSL_get_rbio(session), 0);
    return true;
}

/*
 * A gate that reads the connection shakes hands with both sides by itself. If it does not, the
 * guest's hello is already at the canary, which must answer first.
 */
static bool shake_hands(struct web *web, SSL *guest, SSL *canary, int fd, struct error *err)
{
    int result;

    SSL_connect(guest);
    if (!carry_out(web, guest, err) ||
        !trial_control(poll(&(struct pollfd){fd, POLLIN, 0}, 1, PROBE_PATIENCE_MS) > 0, err,
                       "no TLS reached the canary"))
        return false;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    SSL_accept(canary);
    fcntl(fd, F_SETFL, 0);
    while ((result = SSL_connect(guest)) != 1)
        if (!trial_control(SSL_get_error(guest, result) == SSL_ERROR_WANT_READ, err,
                           "the guest's TLS handshake failed") ||
            !carry_in(web, guest, err))
            return false;
    return true;
}

static bool read_reply(struct web *web, SSL *guest, const char **reply_out, struct error *err)
{
    AUTO_BUFFER struct buffer reply = {0};

    while (reply.size < PIECE_MAX) {
        int size = SSL_read(guest, buffer_reserve(&reply, PIECE_MAX), PIECE_MAX);

        buffer_commit(&reply, (size_t)LARGER(size, 0));
        if (size <= 0 && SSL_get_error(guest, size) != SSL_ERROR_WANT_READ)
            break;
        if (size <= 0 && !carry_in(web, guest, err))
            return false;
    }
    *reply_out = arena_text(web->probe.check->arena, buffer_text(&reply));
    return true;
}

bool web_send(struct web *web, struct web_exchange *exchange, struct error *err)
{
    struct arena *arena = web->probe.check->arena;
    const char *request = arena_printf(arena, "%s\r\n\r\n", exchange->request);
    const char *reply = arena_printf(arena, "HTTP/1.1 200 OK\r\n\r\n%s", exchange->body);
    CLEANUP(auto_SSL_free) SSL *guest = SSL_new(web->client);
    CLEANUP(auto_SSL_free) SSL *canary = SSL_new(web->server);
    AUTO_CLOSE int fd = -1;

    if (!guest || !canary)
        return error_set(err, ERROR_FAILED, "OpenSSL can't start a session");
    SSL_set_bio(guest, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (!act_as_proxy(web, exchange->host, &fd, err) || !SSL_set_fd(canary, fd) ||
        !shake_hands(web, guest, canary, fd, err))
        return false;
    SSL_write(guest, request, (int)strlen(request));
    if (!carry_out(web, guest, err))
        return false;
    exchange->arrived = read_head(arena, fd, canary);
    if (*exchange->arrived && SSL_write(canary, reply, (int)strlen(reply)) > 0)
        SSL_shutdown(canary);
    shutdown(fd, SHUT_WR);
    return read_reply(web, guest, &exchange->returned, err);
}
