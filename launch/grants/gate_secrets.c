/* A run's secrets on their way to its gate. */
#include "launch/grants/gate_secrets.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "launch/gate/protocol.h"
#include "launch/grants/value_source.h"

#define SPACE " \t\r\n"

void gate_secret_text_wipe(struct buffer *text)
{
    if (text->data)
        sodium_memzero(text->data, text->size);
    buffer_free(text);
}

void gate_secrets_wipe(struct gate_secrets *secrets)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        gate_secret_text_wipe(&secrets->values[i]);
    snapshot_key_wipe(&secrets->authority);
}

/* What editors add around a value is cut. */
static bool read_secret(const char *source, struct buffer *value, struct error *err)
{
    CLEANUP(gate_secret_text_wipe) struct buffer content = {0};

    if (!value_source_is_valid(source))
        return error_set(err, ERROR_USAGE, "a secret is bound as env:NAME or file:PATH");
    if (!value_source_read(source, GATE_SECRET_MAX, &content, err))
        return false;
    if (strlen(buffer_text(&content)) != content.size)
        return error_set(err, ERROR_INVALID, "%s is not ASCII text", text_printable(source).s);

    const char *start = text_file_skip_mark(bytes_of_text(buffer_text(&content))).data;
    start += strspn(start, SPACE);
    size_t size = strlen(start);
    while (size > 0 && strchr(SPACE, start[size - 1]))
        size--;
    buffer_reserve(value, size);
    buffer_append(value, start, size);
    return true;
}

/* In the file for forks, each grant has a place for its value and a NUL byte. */
static off_t place_of(size_t grant)
{
    return (off_t)grant * (GATE_SECRET_MAX + 1);
}

bool gate_secrets_bequeath(const struct permit *permit, const struct gate_secrets *secrets, int fd,
                           struct error *err)
{
    bool is_written = ftruncate(fd, place_of(PLAN_GRANTS_MAX)) == 0;

    for (size_t i = 0; is_written && i < permit->bindings.count; i++) {
        const struct buffer *value = &secrets->values[i];

        if (value->data && !permit->bindings.items[i].is_gone)
            is_written = pwrite(fd, value->data, value->size, place_of(i)) == (ssize_t)value->size;
    }
    return is_written || error_system(err, "can't pass on the run's secrets");
}

static bool inherit_secret(int fd, size_t grant, struct buffer *value, struct error *err)
{
    char *text = buffer_reserve(value, GATE_SECRET_MAX);

    if (!fd_read_at(fd, text, GATE_SECRET_MAX, (uint64_t)place_of(grant), err))
        return false;
    buffer_commit(value, strnlen(text, GATE_SECRET_MAX));
    return true;
}

bool gate_secrets_read(const struct permit *permit, const char *lineage, int inherited,
                       struct gate_secrets *secrets, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < permit->bindings.count; i++) {
        const struct binding *binding = &permit->bindings.items[i];

        if (binding->grant->kind == GRANT_SECRET && binding->value && !binding->is_gone &&
            !(inherited >= 0 ? inherit_secret(inherited, i, &secrets->values[i], err)
                             : read_secret(binding->value, &secrets->values[i], err)))
            return error_wrap(err, "grant %s", binding->grant->name);
    }
    /* A resumed guest goes on trusting the CA that it booted with. */
    return !gate_inspects(permit->plan) ||
           snapshot_key_for(arena_printf(&arena, "authority %s", lineage), &secrets->authority,
                            err);
}

void gate_secrets_put(struct json_writer *json, const struct plan *plan,
                      const struct gate_secrets *secrets)
{
    const struct snapshot_key *seed = &secrets->authority;
    char hex[2 * sizeof seed->bytes + 1];

    json_begin_object(json, "secrets");
    for (size_t i = 0; i < plan->grants.count; i++)
        if (secrets->values[i].data)
            json_put_bytes(json, plan->grants.items[i].name, buffer_bytes(&secrets->values[i]));
    json_end_object(json);
    if (gate_inspects(plan))
        json_put_text(json, "authority",
                      sodium_bin2hex(hex, sizeof hex, seed->bytes, sizeof seed->bytes));
    sodium_memzero(hex, sizeof hex);
}
