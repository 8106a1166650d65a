/* Writes the gate's setup: the plan, the policy, the bound values and the seed of its CA. */
#include "launch/network/setup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/gate/protocol.h"
#include "launch/network/channel.h"
#include "launch/run/narrow.h"
#include "launch/snapshot/vault.h"
#include "verify/plan.h"
#include "verify/policy.h"

enum { POLICY_DIGEST, LINEAGE, BINDINGS };

/* SOURCE may be a secret typed by mistake, so no message repeats it. Editors' additions are cut. */
static bool put_secret(struct json_writer *json, const char *name, const char *source,
                       struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};
    const char *value = text_starts_with(source, "env:") ? getenv(source + strlen("env:")) : NULL;

    if (text_starts_with(source, "file:")) {
        AUTO_CLOSE int fd = open(source + strlen("file:"), O_RDONLY | O_CLOEXEC | O_NOCTTY);
        if (fd < 0)
            return error_system(err, "can't open %s", text_printable(source).s);
        if (!fd_read_all(fd, GATE_SECRET_MAX, &content, err))
            return error_wrap(err, "%s", text_printable(source).s);
    } else if (!text_starts_with(source, "env:")) {
        return error_set(err, ERROR_USAGE, "a secret is bound as env:NAME or file:PATH");
    } else if (!value || strlen(value) > GATE_SECRET_MAX) {
        return error_set(err, ERROR_USAGE, "%s is %s", text_printable(source).s,
                         value ? "too long for a header" : "not set");
    } else {
        buffer_append_text(&content, value);
    }
    size_t start = text_starts_with(buffer_text(&content), "\xef\xbb\xbf") ? 3 : 0;
    start += strspn(buffer_text(&content) + start, " \t\r\n");
    while (content.size > start && strchr(" \t\r\n", content.data[content.size - 1]))
        content.size--;
    if (content.size > 0 && memchr(content.data, '\0', content.size))
        return error_set(err, ERROR_INVALID, "%s is not ASCII text", text_printable(source).s);
    json_put_bytes(json, name, (struct bytes){buffer_text(&content) + start, content.size - start});
    sodium_memzero(content.data, content.size);
    return true;
}

static void put_caps(struct json_writer *json, const char *key, const struct traffic_caps *caps)
{
    const char *const keys[] = {"connections", "rate", "bandwidth", "bytes"};
    const uint64_t values[] = {caps->connections, caps->rate, caps->bandwidth, caps->bytes};

    json_begin_object(json, key);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (values[i] != LIMIT_NONE)
            json_put_number(json, keys[i], values[i]);
    json_end_object(json);
}

static void put_policy(struct json_writer *json, const struct policy *policy)
{
    json_put_text(json, "proxy", policy->proxy);
    json_put_bool(json, "proxy_resolves", policy->proxy_resolves);
    put_caps(json, "run", &policy->run_traffic);
    put_caps(json, "destination", &policy->destination_traffic);
    json_begin_array(json, "private");
    LIST_EACH (range, &policy->private_ranges)
        json_put_text(json, NULL, range->text);
    json_end_array(json);
}

static bool put_grants(struct arena *arena, struct json_writer *json, const struct plan *plan,
                       char **words, struct error *err)
{
    struct permit permit = {.plan = plan};

    json_begin_object(json, "values");
    LIST_EACH (grant, &plan->grants) {
        const char *word = *words++;
        if (!word || strlen(word) < 2)
            return error_set(err, ERROR_USAGE, "the grant %s has no binding", grant->name);

        const char *value = word[2] ? word + 2 : NULL;
        *list_push(arena, &permit.bindings) =
            (struct binding){grant, value, word[0] == '1', word[1] == '1'};
        if (value && grant->kind == GRANT_LISTEN)
            json_put_text(json, grant->name, value);
        if (value && grant->kind == GRANT_SECRET && !put_secret(json, grant->name, value, err))
            return error_wrap(err, "grant %s", grant->name);
    }
    json_end_object(json);
    channel_put_permit(json, &permit);
    return true;
}

/* A resumed guest goes on trusting the CA that it booted with, so the key follows from its lineage.
 */
static bool put_authority(struct arena *arena, struct json_writer *json, const char *lineage,
                          struct error *err)
{
    AUTO_VAULT_KEY struct vault_key seed;
    char hex[2 * sizeof seed.bytes + 1];

    if (!vault_key_for(arena_printf(arena, "authority %s", lineage), &seed, err))
        return false;
    json_put_text(json, "authority",
                  sodium_bin2hex(hex, sizeof hex, seed.bytes, sizeof seed.bytes));
    return true;
}

bool gate_setup_write(char **arguments, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer setup = {0};
    struct json_writer json = {.out = &setup};
    struct policy policy;
    struct bytes plan_text;
    struct plan plan;

    if (!file_read(&arena, "/proc/self/fd/1", PLAN_SIZE_MAX, &plan_text, err) ||
        !plan_parse(&arena, plan_text, &plan, err) || !policy_load(&arena, &policy, err))
        return false;
    if (!text_equal(digest_text(&policy.digest).s, arguments[POLICY_DIGEST]))
        return error_set(err, ERROR_UNTRUSTED, "the policy changed during the launch");

    json_begin_object(&json, NULL);
    json_put_number(&json, "protocol", GATE_PROTOCOL);
    json_put_bytes(&json, "plan", plan_text);
    put_policy(&json, &policy);
    if (!put_grants(&arena, &json, &plan, arguments + BINDINGS, err) ||
        (gate_inspects(&plan) && !put_authority(&arena, &json, arguments[LINEAGE], err)))
        return false;
    json_end_object(&json);
    return pwrite(STDOUT_FILENO, setup.data, setup.size, 0) == (ssize_t)setup.size ||
           error_system(err, "can't write the gate's setup");
}
