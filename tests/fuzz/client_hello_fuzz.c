/* The ClientHello reader survives any bytes, and passes no hello in which OpenSSL sees another
 * name. */
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "launch/gate/client_hello.h"
#include "tests/support/fuzz.h"

static const struct destination granted = {{"web.test"}, 443};

static int check_name(SSL *session, int *alert, void *unused)
{
    /* After the lengths of the list and of the name, and the name's type. */
    enum { NAME_OFFSET = 5 };
    const uint8_t *extension;
    struct host_name named;
    size_t size;

    (void)unused;
    if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &extension, &size))
        fuzz_require(size > NAME_OFFSET &&
                     host_parse((struct bytes){(char *)extension + NAME_OFFSET, size - NAME_OFFSET},
                                &named) &&
                     strcmp(named.s, granted.host.s) == 0);
    *alert = SSL_AD_CLOSE_NOTIFY;
    return SSL_CLIENT_HELLO_ERROR;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SSL_CTX *context;
    struct host_name named;
    enum client_hello hello =
        client_hello_judge((struct bytes){(char *)data, size}, &granted, &named);

    fuzz_require(hello != HELLO_ABSENT);
    if (hello != HELLO_ALLOWED)
        return 0;
    if (!context) {
        context = SSL_CTX_new(TLS_server_method());
        SSL_CTX_set_client_hello_cb(context, check_name, NULL);
    }
    SSL *session = SSL_new(context);
    SSL_set_bio(session, BIO_new_mem_buf(data, (int)size), BIO_new(BIO_s_null()));
    SSL_accept(session);
    SSL_free(session);
    ERR_clear_error();
    return 0;
}
