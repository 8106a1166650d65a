/* What a client's first bytes say: whether it speaks TLS, and which server it names. */
#pragma once

#include "launch/gate/host.h"

/* Clients send under 2 KiB, post-quantum key shares included. */
#define HELLO_MAX (32 * 1024)

enum client_hello {
    HELLO_UNKNOWN, /* more bytes are needed */
    HELLO_ABSENT,
    HELLO_ALLOWED,    /* a ClientHello that names the granted server, or none */
    HELLO_OTHER_NAME, /* a ClientHello that names another */
    HELLO_MALFORMED,  /* it starts as TLS or is on a TLS port, and is no sound ClientHello */
};

/* BYTES is all that the client has sent so far. NAMED_OUT is set for HELLO_OTHER_NAME. */
enum client_hello client_hello_judge(struct bytes bytes, const struct destination *destination,
                                     struct host_name *named_out);
