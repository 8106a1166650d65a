/*
 * The link: what the relay in the guest and the gate on the host say to each other.
 *
 * It has a virtio-serial port of its own, so network bytes pass through neither init nor the
 * supervisor, and the network is closed the moment that the gate is gone. The gate treats every
 * frame as hostile.
 *
 * A handshake comes first, which is how both find the start of a frame again after a rollback.
 * docs/link.md has the rules.
 */
#pragma once

#include <stdint.h>

#include "guest/relay/paths.h"

/* The last character is the version of the link. */
#define LINK_MAGIC "hutch-link-2"

#define LINK_NONCE_SIZE 12

struct link_greeting {
    char magic[sizeof LINK_MAGIC - 1];
    uint8_t nonce[LINK_NONCE_SIZE];
    uint32_t features; /* the optional ones that the relay has */
};

/* The relay responds with the challenge alone. Frames follow. */
struct link_answer {
    struct link_greeting greeting; /* the relay's, with only the features that are in use */
    uint8_t challenge[LINK_NONCE_SIZE];
};

struct link_header {
    uint16_t type;
    uint16_t stream;
    uint32_t size; /* of the payload that follows */
};

enum link_type {
    /* Either way, about one stream. */
    LINK_OPEN = 1, /* a 16-bit port; from the relay, then the host's name or dotted address */
    LINK_DATA,     /* bytes, for which the sender holds credit */
    LINK_CREDIT,   /* a 32-bit count of bytes that were passed on, and may be sent again */
    LINK_END,      /* no more data from this side */
    LINK_CLOSE,    /* sent once by each side; a reset unless both have sent LINK_END */

    /* From the relay. */
    LINK_LOOKUP,  /* a name that a program looked up; `stream` is a tag for the answer */
    LINK_REFUSED, /* as LINK_OPEN, for a connection that found no route: only for the record */
    LINK_FLUSH,   /* the gate sends it back, once it has passed on all that came before */

    /* From the gate. */
    LINK_ANSWER, /* a name, a NUL byte, and its 16-bit ports; with none, the name is denied */
    LINK_ROUTE,  /* the same unasked, for a host that programs reach without a lookup */
    LINK_FILE,   /* a path beneath LINK_FOLDER, a NUL byte, and the content; none removes it */
    LINK_READY,  /* the routes and files are complete: the application may start */

    /* From the relay, since version 2. */
    LINK_ABANDON, /* after LINK_END: the program has closed its socket, and reads no reply */
    LINK_DRAIN,   /* the application has ended, so the gate may give up on peers that do not read */
    LINK_QUERY,   /* a 16-bit DNS type, SRV or TXT, and a name; `stream` is a tag for the answer */

    /* From the gate, since version 2. */
    LINK_RECORDS,       /* a 16-bit DNS result, and each record's data after a 16-bit length */
    LINK_PUBLIC_ANSWER, /* as LINK_ANSWER, for a name that leads to no private address */
    LINK_CONNECTED,     /* the server has accepted; a LINK_CLOSE before this is a refusal */

    LINK_TYPE_COUNT
};

/* By DNS's own numbers. */
enum link_dns_type { LINK_DNS_A = 1, LINK_DNS_TXT = 16, LINK_DNS_AAAA = 28, LINK_DNS_SRV = 33 };
enum link_dns_result { LINK_DNS_FOUND = 0, LINK_DNS_FAILURE = 2, LINK_DNS_NO_SUCH_NAME = 3 };

/*
 * Public names get addresses in 28.0.0.0/8. It is in no list of special ranges, and has no public
 * server whose address a spec might grant.
 */
#define LINK_PUBLIC_NETWORK 0x1c000000U

enum {
    /* Large enough that headers cost nothing, small enough that streams take turns. */
    LINK_PAYLOAD_MAX = 64 * 1024,

    /* The credit that a stream starts with each way, and so the most that a stalled one holds. */
    LINK_WINDOW = 256 * 1024,

    /* Credit goes back in steps of this size, so that short exchanges need no frames for it. */
    LINK_CREDIT_STEP = LINK_WINDOW / 4,

    /*
     * The relay opens the streams below this number, and the gate as many above it. A number is
     * free again once LINK_CLOSE has gone both ways.
     */
    LINK_STREAMS_PER_SIDE = 1024,
    LINK_STREAM_COUNT = 2 * LINK_STREAMS_PER_SIDE,

    /* The longest name that DNS can carry. */
    LINK_NAME_MAX = 253,
};
