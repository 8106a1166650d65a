/* Shows the policy in force. The lines are made from the JSON, so the two always agree. */
#include "verify/policy_show.h"

#include "base/text.h"
#include "verify/json_tree.h"

static struct strings key_lines(struct arena *arena, const struct public_keys *keys)
{
    struct strings lines = {0};

    LIST_EACH (key, keys)
        *list_push(arena, &lines) = arena_text(arena, key_text(key).s);
    return lines;
}

static void write_json(struct arena *arena, const struct policy *policy, struct json_writer *json)
{
    struct strings own = key_lines(arena, &policy->own_keys);
    struct strings keys = key_lines(arena, &policy->keys);
    struct strings revoked = key_lines(arena, &policy->revoked_keys);
    struct strings ranges = {0};
    struct strings amendments = {0};

    LIST_EACH (digest, &policy->revoked_images)
        *list_push(arena, &revoked) = arena_text(arena, digest_text(digest).s);
    LIST_EACH (range, &policy->private_ranges)
        *list_push(arena, &ranges) = range->text;
    LIST_EACH (amendment, &policy->amendments)
        *list_push(arena, &amendments) = amendment->text;

    json_begin_object(json, NULL);
    json_put_bool(json, "system_policy", policy->has_system_policy);
    json_put_bool(json, "default_rule", policy->uses_default_rule);
    if (policy->require)
        json_put_number(json, "require", policy->require);
    json_put_strings(json, "own_keys", &own);
    json_put_strings(json, "keys", &keys);
    json_put_strings(json, "revoked", &revoked);
    if (policy->monitor)
        json_put_text(json, "monitor", policy->monitor);
    json_put_bool(json, "emulation", policy->allows_emulation);
    json_put_bool(json, "executors", policy->allows_executors);
    json_put_bool(json, "host_steps", policy->allows_host_steps);
    json_put_strings(json, "fallbacks", &policy->fallbacks);
    json_put_strings(json, "private", &ranges);
    json_put_strings(json, "amendments", &amendments);
    if (policy->proxy) {
        json_put_text(json, "proxy", policy->proxy);
        json_put_bool(json, "proxy_resolves", policy->proxy_resolves);
    }
    for (const struct cap_field *field = cap_fields; field->group; field++)
        if (policy_cap(policy, field) != LIMIT_NONE)
            json_put_text(json, arena_printf(arena, "caps.%s.%s", field->group, field->name),
                          quantity_text(field->unit, policy_cap(policy, field)).s);
    json_put_digest(json, "digest", &policy->digest);
    json_end_object(json);
}

static void write_line(const char *label, const cJSON *value, struct buffer *out)
{
    const char *text = cJSON_GetStringValue(value);
    struct public_key key;
    struct error ignored;

    buffer_printf(out, "%-24s ", label);
    if (text && key_parse(bytes_of_text(text), &key, &ignored))
        buffer_printf(out, "%s  ", key_id_text(&key).s);
    if (text)
        buffer_append_text(out, text_printable(text).s);
    else
        json_put_tree(&(struct json_writer){.out = out}, NULL, value);
    buffer_append_text(out, "\n");
}

bool policy_show(const struct policy *policy, bool as_json, struct buffer *out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *root = NULL;

    write_json(&arena, policy, &(struct json_writer){.out = out, .indent_levels = JSON_INDENT_ALL});
    if (as_json)
        return true;
    if (!json_parse(&arena, buffer_bytes(out), &root, err))
        return false;
    buffer_clear(out);
    JSON_EACH (member, root) {
        if (!cJSON_IsArray(member))
            write_line(member->string, member, out);
        JSON_EACH (item, member)
            write_line(member->string, item, out);
    }
    return true;
}
