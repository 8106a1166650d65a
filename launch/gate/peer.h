/* The host's end of a stream: a socket that never blocks, with or without TLS. */
#pragma once

#include "launch/gate/tls.h"

/* Starts as {.fd = -1}. */
struct peer {
    int fd;
    SSL *session;             /* if set, nothing passes until its handshake has succeeded */
    bool is_verified;         /* it has */
    bool may_read, may_write; /* the owner sets both on any event of `fd` */
    bool is_unusual;          /* and this on one for an end, an error or urgent data */
    bool has_ended;           /* nothing more comes */
    bool is_shut;             /* nothing more goes: what is written is dropped */
    bool is_broken;           /* one of those came about by an error */
};

/* True once bytes can pass. If the handshake fails, the peer is broken and *FAULT_OUT says why. */
MUST_USE bool peer_shake_hands(struct peer *peer, const char **fault_out);

/* Each moves up to LIMIT bytes, and returns how many. */
size_t peer_read(struct peer *peer, struct buffer *into, size_t limit);
size_t peer_write(struct peer *peer, struct buffer *from, size_t limit);

/* The next byte on the socket, which stays there; or one of these. */
enum { PEER_NOTHING = -1, PEER_END = -2 };
int peer_peek(const struct peer *peer);

/* A count that grows whenever the other side acknowledges bytes. */
uint64_t peer_acknowledged(const struct peer *peer);

void peer_shut(struct peer *peer);

/* With IS_RESET the other side sees an error, and what the kernel has not sent yet is dropped. */
void peer_close(struct peer *peer, bool is_reset);
