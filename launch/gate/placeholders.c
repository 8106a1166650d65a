/* Finds the placeholders in a request. */
#include "launch/gate/placeholders.h"

#include <stdio.h>
#include <string.h>

/* More than a placeholder, with the longest prefix and name that a spec can give it. */
#define BODY_KEPT 256

static void note_strays(struct placeholders *found, uint64_t strays, const char *rule,
                        struct bytes name)
{
    found->strayed |= strays;
    if (!strays || found->stray.rule)
        return;
    found->stray.secret = (size_t)__builtin_ctzll(strays);
    found->stray.rule = found->here & GRANT_BIT(found->stray.secret) ? rule : "secret-other-host";
    snprintf(found->stray.name, sizeof found->stray.name, "%.*s", (int)name.size, name.data);
}

void placeholders_read_target(struct placeholders *found, const char *target)
{
    const struct secrets *secrets = found->secrets;
    const char *query = strchrnul(target, '?');
    struct bytes path = {target, (size_t)(query - target)};

    found->filled = found->strayed = 0;
    buffer_clear(&found->body);
    note_strays(found, secrets_find(secrets, secrets->bound, path), "secret-other-place",
                bytes_of_text("the path"));
    while (*query) {
        struct bytes parameter = query_take_parameter(&query);
        uint64_t filled = secrets_for_parameter(secrets, found->here & ~found->filled, parameter);

        found->filled |= filled;
        note_strays(found, secrets_find(secrets, secrets->bound & ~filled, parameter),
                    "secret-other-query",
                    (struct bytes){parameter.data, strcspn(parameter.data, "=&")});
    }
}

void placeholders_read_field(struct placeholders *found, const char *name, const char *value)
{
    const struct secrets *secrets = found->secrets;
    uint64_t held = secrets_find_in_field(secrets, found->here | secrets->bound, value);
    uint64_t filled = secrets_for_field(secrets, held & found->here, name);

    found->filled |= filled;
    note_strays(found, held & ~filled, "secret-other-header", bytes_of_text(name));
}

void placeholders_read_body(struct placeholders *found, struct bytes piece)
{
    uint64_t sought = found->secrets->bound & ~found->filled & ~found->strayed;
    struct buffer *body = &found->body;

    if (!sought)
        return;
    buffer_append(body, piece.data, piece.size);
    note_strays(found, secrets_find(found->secrets, sought, buffer_bytes(body)),
                "secret-other-place", bytes_of_text("the body"));
    buffer_consume(body, body->size - SMALLER(body->size, BODY_KEPT));
}
