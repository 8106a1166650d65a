/* The host's end of a stream. */
#include "launch/gate/peer.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <sys/socket.h>

#include "base/file.h"

enum peer_outcome { MOVED, BLOCKED, ENDED, FAILED };

static enum peer_outcome outcome_of_session(const SSL *session, int result)
{
    switch (SSL_get_error(session, result)) {
    case SSL_ERROR_NONE:
        return MOVED;
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
        return BLOCKED;
    case SSL_ERROR_ZERO_RETURN:
        return ENDED;
    default:
        return FAILED;
    }
}

static enum peer_outcome outcome_of_socket(ssize_t result, size_t *size_out)
{
    *size_out = result > 0 ? (size_t)result : 0;
    if (result >= 0)
        return result > 0 ? MOVED : ENDED;
    return errno == EAGAIN ? BLOCKED : FAILED;
}

bool peer_shake_hands(struct peer *peer, const char **fault_out)
{
    if (!peer->session || peer->is_verified)
        return true;
    ERR_clear_error();

    enum peer_outcome outcome = outcome_of_session(peer->session, SSL_do_handshake(peer->session));
    if (outcome == ENDED || outcome == FAILED) {
        peer->is_broken = peer->has_ended = peer->is_shut = true;
        *fault_out = tls_fault();
    }
    peer->is_verified = outcome == MOVED;
    return peer->is_verified;
}

size_t peer_read(struct peer *peer, struct buffer *into, size_t limit)
{
    size_t total = 0;

    while (total < limit && peer->may_read && !peer->has_ended) {
        size_t room = limit - total;
        char *place = buffer_reserve(into, room);
        size_t size = 0;
        enum peer_outcome outcome;

        if (peer->session) {
            ERR_clear_error();
            outcome =
                outcome_of_session(peer->session, SSL_read_ex(peer->session, place, room, &size));
        } else {
            outcome = outcome_of_socket(recv(peer->fd, place, room, 0), &size);
        }
        buffer_commit(into, size);
        total += size;

        /* As a rule a short read has emptied the socket, and more would bring a new event. */
        peer->may_read = outcome == MOVED && (size == room || peer->session || peer->is_unusual);
        peer->has_ended = outcome == ENDED || outcome == FAILED;
        peer->is_broken |= outcome == FAILED;
    }
    return total;
}

size_t peer_write(struct peer *peer, struct buffer *from, size_t limit)
{
    size_t total = 0;

    while (total < SMALLER(limit, from->size) && peer->may_write && !peer->is_shut) {
        const char *data = from->data + total;
        size_t size = 0;
        enum peer_outcome outcome;

        /* OpenSSL writes one record a call, and must be offered no less after it has blocked. */
        if (peer->session) {
            ERR_clear_error();
            outcome = outcome_of_session(
                peer->session, SSL_write_ex(peer->session, data, from->size - total, &size));
        } else {
            size_t offered = SMALLER(limit, from->size) - total;
            outcome = outcome_of_socket(send(peer->fd, data, offered, MSG_NOSIGNAL), &size);
        }
        total += size;
        peer->may_write = outcome == MOVED;
        peer->is_shut = outcome == ENDED || outcome == FAILED;
        peer->is_broken |= peer->is_shut;
    }
    buffer_consume(from, peer->is_shut ? from->size : total);
    return total;
}

int peer_peek(const struct peer *peer)
{
    uint8_t byte = 0;
    size_t size;
    enum peer_outcome outcome =
        peer->may_read ? outcome_of_socket(recv(peer->fd, &byte, 1, MSG_PEEK), &size) : BLOCKED;

    return outcome == MOVED ? byte : outcome == BLOCKED ? PEER_NOTHING : PEER_END;
}

uint64_t peer_acknowledged(const struct peer *peer)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof info;

    return getsockopt(peer->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 ? info.tcpi_bytes_acked
                                                                          : 0;
}

void peer_shut(struct peer *peer)
{
    if (peer->is_shut)
        return;
    if (peer->session)
        SSL_shutdown(peer->session);
    shutdown(peer->fd, SHUT_WR);
    peer->is_shut = true;
}

void peer_close(struct peer *peer, bool is_reset)
{
    if (is_reset && peer->fd >= 0)
        setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    SSL_free(peer->session);
    fd_close(&peer->fd);
    *peer = (struct peer){.fd = -1, .has_ended = true, .is_shut = true};
}
