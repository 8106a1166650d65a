/* Puts secrets' values in place of their placeholders. */
#include "launch/gate/secret.h"

#include <sodium.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define BASIC "Basic "

/* Servers read these as credentials. Others they may store, log or send back. */
static const char *const credential_fields[] = {
    "Authorization",
    "API-Key",
    "APIKey",
    "X-API-Key",
    "X-API-Token",
    "X-Access-Token",
    "X-Auth-Key",
    "X-Auth-Token",
    "DD-API-Key",
    "DD-Application-Key",
    "Ocp-Apim-Subscription-Key",
    "Private-Token",
    "Job-Token",
    "X-Goog-API-Key",
    "X-Subscription-Token",
    "X-Vault-Token",
};

bool secrets_bind(struct arena *arena, struct secrets *secrets, size_t grant, const char *value,
                  struct error *err)
{
    if (value[0] == '\0')
        return error_set(err, ERROR_INVALID, "its value is empty");
    for (size_t i = 0; value[i]; i++)
        if (value[i] < ' ' || value[i] > '~')
            return error_set(err, ERROR_INVALID,
                             "byte %zu of its value is not printable ASCII, so no header can "
                             "hold it; a secret is one line of text",
                             i + 1);
    if (!mask_add(arena, &secrets->mask, value, GRANT_BIT(grant))) {
        error_record(err, ERROR_INVALID,
                     "its value is too short to mask: the same text in an innocent reply would "
                     "be overwritten too");
        return error_help(err, "use one that has at least %d characters in a row without a space",
                          MASK_WORD_MIN);
    }
    secrets->values[grant] = value;
    secrets->bound |= GRANT_BIT(grant);
    return true;
}

static bool goes_into_field(const struct grant *secret, const char *name)
{
    if (secret->header || secret->query)
        return secret->header && strcasecmp(secret->header, name) == 0;
    for (size_t i = 0; i < COUNT_OF(credential_fields); i++)
        if (strcasecmp(credential_fields[i], name) == 0)
            return true;
    return false;
}

uint64_t secrets_for_field(const struct secrets *secrets, uint64_t among, const char *name)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        if ((among & GRANT_BIT(i)) && !goes_into_field(&secrets->grants[i], name))
            among &= ~GRANT_BIT(i);
    return among;
}

static bool decode_basic(const char *text, struct buffer *out)
{
    size_t room = strlen(text);
    size_t size = 0;

    if (strncasecmp(text, BASIC, strlen(BASIC)) != 0 ||
        sodium_base642bin((uint8_t *)buffer_reserve(out, room), room, text + strlen(BASIC),
                          room - strlen(BASIC), " ", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        return false;
    buffer_commit(out, size);
    return strlen(out->data) == size;
}

uint64_t secrets_find(const struct secrets *secrets, uint64_t among, struct bytes text)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        if ((among & GRANT_BIT(i)) && !memmem(text.data, text.size, secrets->placeholders[i],
                                              strlen(secrets->placeholders[i])))
            among &= ~GRANT_BIT(i);
    return among;
}

uint64_t secrets_find_in_field(const struct secrets *secrets, uint64_t among, const char *value)
{
    AUTO_BUFFER struct buffer credentials = {0};

    if (among && decode_basic(value, &credentials))
        value = buffer_text(&credentials);
    return secrets_find(secrets, among, bytes_of_text(value));
}

/* Each secret goes in once, so that a field full of placeholders can't make the gate swell. */
static void fill_plainly(const struct secrets *secrets, uint64_t chosen, const char *text,
                         struct buffer *out)
{
    while (*text) {
        size_t i = 0;

        while (i < PLAN_GRANTS_MAX &&
               !((chosen & GRANT_BIT(i)) && text_starts_with(text, secrets->placeholders[i])))
            i++;
        if (i == PLAN_GRANTS_MAX) {
            buffer_append(out, text++, 1);
            continue;
        }
        buffer_append_text(out, secrets->values[i]);
        text += strlen(secrets->placeholders[i]);
        chosen &= ~GRANT_BIT(i);
    }
}

void secrets_fill_field(const struct secrets *secrets, uint64_t chosen, const char *value,
                        struct buffer *out)
{
    AUTO_BUFFER struct buffer credentials = {0};
    AUTO_BUFFER struct buffer filled = {0};

    chosen = secrets_find_in_field(secrets, chosen, value);
    if (!chosen) {
        buffer_append_text(out, value);
    } else if (!decode_basic(value, &credentials)) {
        fill_plainly(secrets, chosen, value, out);
    } else {
        fill_plainly(secrets, chosen, buffer_text(&credentials), &filled);
        size_t room = sodium_base64_encoded_len(filled.size, sodium_base64_VARIANT_ORIGINAL);
        buffer_append_text(out, BASIC);
        sodium_bin2base64(buffer_reserve(out, room), room, (const uint8_t *)buffer_text(&filled),
                          filled.size, sodium_base64_VARIANT_ORIGINAL);
        buffer_commit(out, room - 1);
    }
}

struct bytes query_take_parameter(const char **rest)
{
    struct bytes parameter = {*rest + 1, strcspn(*rest + 1, "&")};

    *rest = parameter.data + parameter.size;
    return parameter;
}

uint64_t secrets_for_parameter(const struct secrets *secrets, uint64_t among,
                               struct bytes parameter)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++) {
        AUTO_BUFFER struct buffer wanted = {0};

        if (!(among & GRANT_BIT(i)) || !secrets->grants[i].query)
            continue;
        buffer_printf(&wanted, "%s=%s", secrets->grants[i].query, secrets->placeholders[i]);
        if (wanted.size == parameter.size && memcmp(wanted.data, parameter.data, wanted.size) == 0)
            return GRANT_BIT(i);
    }
    return 0;
}

void secrets_fill_query(const struct secrets *secrets, uint64_t chosen, const char *query,
                        struct buffer *out)
{
    while (*query) {
        buffer_append(out, query, 1);
        struct bytes parameter = query_take_parameter(&query);
        uint64_t filled = secrets_for_parameter(secrets, chosen, parameter);

        if (filled) {
            size_t index = (size_t)__builtin_ctzll(filled);
            buffer_printf(out, "%s=", secrets->grants[index].query);
            path_escape(secrets->values[index], out);
        } else {
            buffer_append(out, parameter.data, parameter.size);
        }
        chosen &= ~filled;
    }
}
