/*
 * HTTP on one inspected connection, from buffers to buffers. Requests take turns: the next one is
 * read only when the last was answered, so a refusal never overtakes a reply.
 */
#pragma once

#include "launch/gate/boundaries.h"
#include "launch/gate/message.h"
#include "launch/gate/placeholders.h"
#include "launch/gate/websocket.h"

enum exchange_state {
    EXCHANGE_READING,  /* the head of a request */
    EXCHANGE_DECIDING, /* `facts` awaits exchange_admit() or exchange_refuse() */
    EXCHANGE_SENDING,  /* its body */
    EXCHANGE_WAITING,  /* for the end of its reply */
    EXCHANGE_TUNNEL,   /* the server has switched to WebSocket */
    EXCHANGE_REFUSED,  /* nothing more passes */
};

/* The caller fills in the first three members, zeroes the rest and calls exchange_start(). */
struct exchange {
    struct destination destination;
    struct placeholders placeholders;
    bool is_encrypted;

    enum exchange_state state;
    struct message request, reply;
    struct path path;
    struct request_facts facts;
    bool is_answered, has_reply_head;
    unsigned status; /* of the last reply's head, or 0 */
    struct boundaries boundaries;
    struct mask_stream body;
    struct websocket websocket;
    uint64_t masked; /* the secrets that replies have held; the caller clears it */
};

void exchange_start(struct exchange *exchange);
void exchange_free(struct exchange *exchange);

/* These two pass on what they can. They return NULL, or the rule by which the peer is refused. */
MUST_USE const char *exchange_send(struct exchange *exchange, struct buffer *from_guest,
                                   struct buffer *to_server);
MUST_USE const char *exchange_receive(struct exchange *exchange, struct buffer *from_server,
                                      struct buffer *to_guest);

/* The server has closed: completes a reply that ends that way. */
void exchange_receive_end(struct exchange *exchange, struct buffer *to_guest);

/* Writes the request's head, with the secrets of `facts` filled in. */
void exchange_admit(struct exchange *exchange, const struct verdict *verdict,
                    struct buffer *to_server);

/* Whether the server has said all that it had to say, so that a reset loses nothing. */
bool exchange_is_settled(const struct exchange *exchange);

/* Answers with STATUS, such as "403 Forbidden", and TEXT. False if a reply is under way. */
MUST_USE bool exchange_refuse(struct exchange *exchange, const char *status, const char *text,
                              struct buffer *to_guest);
