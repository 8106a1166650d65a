/*
 * The input is what a guest sends, a byte 0xff, and what the server sends. The server must see
 * just the requests that were admitted, and the guest must never see the secret.
 */
#include <string.h>

#include "launch/gate/exchange.h"
#include "tests/support/fuzz.h"

/* No method, number or field of the gate's own holds these letters in a row. */
#define VALUE "zq~zq~zq~zq~"

static size_t count_heads(struct buffer *sent)
{
    struct message message = {0};
    size_t count = 0;

    do {
        message_start(&message, HTTP_REQUEST);
        fuzz_require(message_read(&message, sent));
        count += message.has_head;
    } while (message.is_complete);
    message_free(&message);
    return count;
}

static void converse(struct exchange *exchange, struct bytes sides[2], size_t step)
{
    struct buffer in[2] = {0};
    AUTO_BUFFER struct buffer to_server = {0};
    AUTO_BUFFER struct buffer to_guest = {0};
    size_t admitted = 0;
    size_t before_tunnel = 0;

    for (size_t at = 0; at < sides[0].size + sides[1].size; at += step) {
        for (int side = 0; side < 2; side++)
            if (at < sides[side].size)
                buffer_append(&in[side], sides[side].data + at,
                              SMALLER(step, sides[side].size - at));
        const char *refusal = exchange_send(exchange, &in[0], &to_server);
        if (!refusal && exchange->state == EXCHANGE_DECIDING) {
            exchange_admit(exchange, &(struct verdict){.has_judged_path = step % 2}, &to_server);
            admitted++;
        }
        before_tunnel = exchange->state == EXCHANGE_TUNNEL ? before_tunnel : to_server.size;
        if (refusal || exchange_receive(exchange, &in[1], &to_guest))
            break;
        if (at >= sides[1].size)
            exchange_receive_end(exchange, &to_guest);
    }
    /* A WebSocket's frames are masked one by one, so a secret may span two. */
    fuzz_require(exchange->state == EXCHANGE_TUNNEL ||
                 !memmem(buffer_text(&to_guest), to_guest.size, VALUE, strlen(VALUE)));
    to_server.size = before_tunnel;
    fuzz_require(count_heads(&to_server) == admitted);
    buffer_free(&in[0]);
    buffer_free(&in[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct arena arena;
    static const struct grant grants[] = {{.name = "token"}, {.name = "key", .query = "key"}};
    static struct secrets secrets = {
        grants, .placeholders = {"hutch-secret-00-token", "hutch-secret-01-key"}};
    struct exchange exchange = {{{"api.test"}, 443},
                                .placeholders = {&secrets, .here = GRANT_BIT(0) | GRANT_BIT(1)}};
    const char *text = (const char *)data;
    const char *border = size ? memchr(text, 0xff, size) : NULL;
    struct error err;

    if (!border)
        return 0;
    if (!secrets.values[0])
        fuzz_require(secrets_bind(&arena, &secrets, 0, VALUE, &err) &&
                     secrets_bind(&arena, &secrets, 1, "a key & another/value", &err));
    struct bytes sides[2] = {{text, (size_t)(border - text)},
                             {border + 1, size - (size_t)(border - text) - 1}};
    exchange_start(&exchange);
    converse(&exchange, sides, size % 2 ? 7 : 200);
    exchange_free(&exchange);
    return 0;
}
