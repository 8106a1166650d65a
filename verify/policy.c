/* Reads policy files, and narrows the system's by the user's. */
#include "verify/policy.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"

/* Room for some fifty thousand revoked digests. */
#define POLICY_SIZE_MAX (4 * MIB)

#define AT(member) offsetof(struct policy, member)

const struct cap_field cap_fields[] = {
    {"run", "cpus", UNIT_FRACTION, AT(run_caps.millicpus)},
    {"run", "memory", UNIT_SIZE, AT(run_caps.memory)},
    {"run", "scratch", UNIT_SIZE, AT(run_caps.scratch)},
    {"run", "time", UNIT_DURATION, AT(run_caps.time_ms)},
    {"run", "output", UNIT_SIZE, AT(run_caps.output)},
    {"run", "io", UNIT_SPEED, AT(run_caps.io)},
    {"node", "runs", UNIT_COUNT, AT(node_caps.runs)},
    {"node", "cpus", UNIT_FRACTION, AT(node_caps.millicpus)},
    {"node", "memory", UNIT_SIZE, AT(node_caps.memory)},
    {"node", "io", UNIT_SPEED, AT(node_caps.io)},
    {"network", "connections", UNIT_COUNT, AT(run_traffic.connections)},
    {"network", "rate", UNIT_RATE, AT(run_traffic.rate)},
    {"network", "bandwidth", UNIT_SPEED, AT(run_traffic.bandwidth)},
    {"network", "bytes", UNIT_SIZE, AT(run_traffic.bytes)},
    {"destination", "connections", UNIT_COUNT, AT(destination_traffic.connections)},
    {"destination", "rate", UNIT_RATE, AT(destination_traffic.rate)},
    {"destination", "bandwidth", UNIT_SPEED, AT(destination_traffic.bandwidth)},
    {"checkpoints", "run", UNIT_SIZE, AT(run_checkpoints)},
    {"checkpoints", "kept", UNIT_SIZE, AT(kept_checkpoints)},
    {"workspaces", "size", UNIT_SIZE, AT(workspace_size)},
    {"workspaces", "changes", UNIT_SIZE, AT(kept_changes)},
    {0},
};

uint64_t policy_cap(const struct policy *policy, const struct cap_field *field)
{
    return *(const uint64_t *)((const char *)policy + field->offset);
}

static void set_cap(struct policy *policy, const struct cap_field *field, uint64_t value)
{
    *(uint64_t *)((char *)policy + field->offset) = value;
}

struct policy policy_default(void)
{
    struct policy policy = {
        .uses_default_rule = true,
        .allows_emulation = true,
        .allows_executors = true,
        .allows_host_steps = true,
        .destination_traffic.bytes = LIMIT_NONE,
    };

    for (const struct cap_field *field = cap_fields; field->group; field++)
        set_cap(&policy, field, LIMIT_NONE);
    return policy;
}

static bool parse_cap_group(struct arena *arena, const cJSON *group, struct policy *policy,
                            struct error *err)
{
    const char *names = NULL;

    for (const struct cap_field *field = cap_fields; field->group; field++) {
        if (!text_equal(field->group, group->string))
            continue;
        const cJSON *json = json_get(group, field->name);
        const char *text = json ? cJSON_GetStringValue(json) : "none";
        uint64_t value = 0;

        names = names ? arena_printf(arena, "%s %s", names, field->name) : field->name;
        if (cJSON_IsNumber(json))
            text = arena_printf(arena, "%.15g", cJSON_GetNumberValue(json));
        if (!text)
            return json_need_text(group, field->name, &text, err);
        if (!quantity_parse(field->unit, text, &value, err))
            return error_wrap(err, "%s is \"%s\"", field->name, text_printable(text).s);
        set_cap(policy, field, value);
    }
    return json_need_known_keys(group, names, err);
}

static bool parse_caps(struct arena *arena, const cJSON *caps, struct policy *policy,
                       struct error *err)
{
    if (caps &&
        !json_need_known_keys(caps, "run node network destination checkpoints workspaces", err))
        return error_wrap(err, "caps");
    JSON_EACH (group, caps)
        if (!parse_cap_group(arena, group, policy, err))
            return error_wrap(err, "caps.%s", group->string);
    return true;
}

static bool add_key(struct arena *arena, const char *text, struct policy *policy, struct error *err)
{
    struct public_key key;

    if (!key_parse(bytes_of_text(text), &key, err))
        return false;
    if (!keys_contain(&policy->keys, &key))
        *list_push(arena, &policy->keys) = key;
    return true;
}

static bool add_revoked(struct arena *arena, const char *text, struct policy *policy,
                        struct error *err)
{
    if (!text_starts_with(text, "sha256:"))
        return key_parse(bytes_of_text(text), list_push(arena, &policy->revoked_keys), err);
    return digest_parse(text, list_push(arena, &policy->revoked_images)) ||
           error_set(err, ERROR_INVALID, "a digest has 64 hexadecimal digits in lower case");
}

static bool add_range(struct arena *arena, const char *text, struct policy *policy,
                      struct error *err)
{
    return address_range_parse(text, list_push(arena, &policy->private_ranges), err);
}

static bool add_fallback(struct arena *arena, const char *text, struct policy *policy,
                         struct error *err)
{
    *list_push(arena, &policy->fallbacks) = text;
    return text_equal(text, "cpus") || text_equal(text, "memory") ||
           error_set(err, ERROR_INVALID, "\"%s\" is neither cpus nor memory",
                     text_printable(text).s);
}

static bool add_amendment(struct arena *arena, const char *text, struct policy *policy,
                          struct error *err)
{
    return amendment_parse(arena, text, list_push(arena, &policy->amendments), err);
}

static bool parse_lists(struct arena *arena, const cJSON *root, struct policy *policy,
                        struct error *err)
{
    static const struct {
        const char *key;
        bool (*add)(struct arena *, const char *, struct policy *, struct error *);
    } lists[] = {
        {"keys", add_key},           {"revoked", add_revoked},      {"private", add_range},
        {"fallbacks", add_fallback}, {"amendments", add_amendment},
    };

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *key = lists[i].key;
        struct strings items = {0};

        if (json_get(root, key) && !json_need_strings(arena, root, key, &items, err))
            return false;
        for (size_t at = 0; at < items.count; at++)
            if (!lists[i].add(arena, items.items[at], policy, err))
                return error_wrap(err, "item %zu of \"%s\"", at + 1, key);
    }
    policy->lists_keys = json_get(root, "keys");
    policy->lists_private_ranges = json_get(root, "private");
    policy->lists_fallbacks = json_get(root, "fallbacks");
    policy->lists_amendments = json_get(root, "amendments");
    return true;
}

bool policy_parse(struct arena *arena, struct bytes text, struct policy *policy_out,
                  struct error *err)
{
    const char *keys = "format keys require revoked emulation caps fallbacks private proxy "
                       "proxy_resolves amendments host_steps executors monitor";
    struct policy policy = policy_default();
    const cJSON *root = NULL;

    if (!json_parse(arena, text.data ? text : bytes_of_text("{}"), &root, err) ||
        (json_get(root, "format") && !json_need_version(root, "format", POLICY_FORMAT, err)) ||
        !json_need_known_keys(root, keys, err) || !parse_lists(arena, root, &policy, err) ||
        !parse_caps(arena, json_get(root, "caps"), &policy, err) ||
        (json_get(root, "require") && !json_need_number(root, "require", &policy.require, err)) ||
        (json_get(root, "monitor") && (!json_need_text(root, "monitor", &policy.monitor, err) ||
                                       !monitor_check_name(policy.monitor, err))) ||
        (json_get(root, "proxy") && !json_need_text(root, "proxy", &policy.proxy, err)) ||
        (json_get(root, "proxy_resolves") &&
         !json_need_bool(root, "proxy_resolves", &policy.proxy_resolves, err)) ||
        (json_get(root, "emulation") &&
         !json_need_bool(root, "emulation", &policy.allows_emulation, err)) ||
        (json_get(root, "executors") &&
         !json_need_bool(root, "executors", &policy.allows_executors, err)) ||
        (json_get(root, "host_steps") &&
         !json_need_bool(root, "host_steps", &policy.allows_host_steps, err)))
        return false;
    if (json_get(root, "require") && policy.require == 0)
        return error_set(err, ERROR_INVALID, "\"require\" is 0, and no image boots unsigned");
    if (policy.proxy && !text_starts_with(policy.proxy, "http://"))
        return error_set(err, ERROR_INVALID, "\"proxy\" must have the form http://HOST:PORT");
    policy.uses_default_rule = policy.require == 0;
    *policy_out = policy;
    return true;
}

/* Two ranges that overlap have the narrower of them in common. */
static void add_overlaps(struct arena *arena, const struct policy *policy,
                         const struct address_range *range, struct policy *common)
{
    LIST_EACH (other, &policy->private_ranges)
        if (address_range_contains(other, range->address) ||
            address_range_contains(range, other->address))
            *list_push(arena, &common->private_ranges) =
                range->prefix_length > other->prefix_length ? *range : *other;
}

void policy_narrow(struct arena *arena, struct policy *policy, const struct policy *user)
{
    struct policy common = {0};

    LIST_EACH (key, &user->keys)
        if (keys_contain(&policy->keys, key))
            *list_push(arena, &common.keys) = *key;
    LIST_EACH (name, &user->fallbacks)
        if (strings_contain(&policy->fallbacks, *name))
            *list_push(arena, &common.fallbacks) = *name;
    LIST_EACH (range, &user->private_ranges)
        add_overlaps(arena, policy, range, &common);
    LIST_EACH (amendment, &user->amendments)
        LIST_EACH (allowed, &policy->amendments)
            if (text_equal(allowed->text, amendment->text))
                *list_push(arena, &common.amendments) = *amendment;
    if (user->lists_amendments)
        policy->amendments = common.amendments;
    if (user->lists_keys)
        policy->keys = common.keys;
    if (user->lists_fallbacks)
        policy->fallbacks = common.fallbacks;
    if (user->lists_private_ranges)
        policy->private_ranges = common.private_ranges;

    LIST_EACH (key, &user->revoked_keys)
        *list_push(arena, &policy->revoked_keys) = *key;
    LIST_EACH (digest, &user->revoked_images)
        *list_push(arena, &policy->revoked_images) = *digest;
    /* A user's `require` adds to the system's default rule, and does not replace it. */
    policy->require = LARGER(policy->require, user->require);
    policy->allows_emulation &= user->allows_emulation;
    policy->allows_executors &= user->allows_executors;
    policy->allows_host_steps &= user->allows_host_steps;
    policy->monitor = policy->monitor ? policy->monitor : user->monitor;
    policy->proxy_resolves &= !user->proxy || user->proxy_resolves;
    for (const struct cap_field *field = cap_fields; field->group; field++)
        set_cap(policy, field, SMALLER(policy_cap(policy, field), policy_cap(user, field)));
}

bool policy_read(struct arena *arena, const char *path, struct bytes *text_out, struct error *err)
{
    struct text_file file = {0};
    struct stat status;

    /* A dangling link, or a folder that can't be searched, is not the absence of a policy. */
    bool is_absent = lstat(path, &status) < 0 && errno == ENOENT;
    if (!is_absent && !text_file_load(arena, path, POLICY_SIZE_MAX, &file, err))
        return false;
    *text_out = file.text;
    return true;
}

static bool load_own_keys(struct arena *arena, struct policy *policy, struct error *err)
{
    for (enum key_use use = 0; use < KEY_USE_COUNT; use++) {
        struct public_key key;
        struct public_keys *list = use == KEY_IMAGES ? &policy->own_keys : &policy->host_keys;

        if (key_load_own(use, &key, err))
            *list_push(arena, list) = key;
        else if (err->kind != ERROR_MISSING)
            return false;
    }
    return true;
}

bool policy_load(struct arena *arena, struct policy *policy_out, struct error *err)
{
    const char *paths[2] = {POLICY_SYSTEM_PATH};
    struct policy layers[2];
    struct bytes texts[2];
    struct hasher hasher = hasher_start();

    if (!home_path(arena, HOME_CONFIG, "policy.json", &paths[1], err))
        return false;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        if (!policy_read(arena, paths[i], &texts[i], err))
            return false;
        if (!policy_parse(arena, texts[i], &layers[i], err))
            return error_wrap(err, "%s", text_printable(paths[i]).s);
        hasher_add_text(&hasher, texts[i].data ? texts[i].data : "");
    }
    policy_narrow(arena, &layers[0], &layers[1]);
    *policy_out = layers[texts[0].data ? 0 : 1];
    policy_out->has_system_policy = texts[0].data;
    policy_out->digest = hasher_finish(&hasher);
    return load_own_keys(arena, policy_out, err);
}
