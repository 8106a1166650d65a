/* Reads a plan, once and strictly. What follows can rely on it. */
#include "verify/plan.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "verify/plan_fields.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define NAME_LENGTH_MAX 64
/* More bands than anyone could review. It bounds the search for repeated names. */
#define BANDS_MAX 256

#define IN(kind) (1u << GRANT_##kind)
#define AT(member) offsetof(struct grant, member)

const struct grant_field grant_fields[] = {
    {"name", ~0u, FIELD_NAME, AT(name), .is_optional = false},
    {"path", IN(INPUT) | IN(OUTPUT) | IN(VOLUME) | IN(WORKSPACE), FIELD_PATH, AT(path),
     .is_optional = false},
    {"size", IN(OUTPUT) | IN(VOLUME) | IN(WORKSPACE), FIELD_NUMBER, AT(size), 1, UNITS_MAX, false},
    {"variable", IN(ENV) | IN(SECRET), FIELD_VARIABLE, AT(variable), .is_optional = false},
    {"destinations", IN(EGRESS), FIELD_STRINGS, AT(destinations), .is_optional = false},
    {"requests", IN(EGRESS), FIELD_STRINGS, AT(requests), .is_optional = false},
    {"rate_count", IN(EGRESS), FIELD_NUMBER, AT(rate_count), 0, UNITS_MAX, false},
    {"rate_period_ms", IN(EGRESS), FIELD_NUMBER, AT(rate_period_ms), 0, UNITS_MAX, false},
    {"for", IN(SECRET), FIELD_NAME, AT(egress), .is_optional = false},
    {"audience", IN(IDENTITY), FIELD_TEXT, AT(audience), .is_optional = false},
    {"ttl_ms", IN(IDENTITY), FIELD_NUMBER, AT(ttl_ms), 1, UNITS_MAX, false},
    {"port", IN(LISTEN), FIELD_NUMBER, AT(port), 1, UINT16_MAX, false},
    {"include", IN(INPUT) | IN(WORKSPACE), FIELD_STRINGS, AT(include), .is_optional = true},
    {"ignore", IN(WORKSPACE), FIELD_STRINGS, AT(ignore), .is_optional = true},
    {"files", IN(OUTPUT), FIELD_NUMBER, AT(files), 1, PLAN_FILES_MAX, true},
    {"passthrough", IN(EGRESS), FIELD_FLAG, AT(is_passthrough), .is_optional = true},
    {"quota", IN(EGRESS), FIELD_NUMBER, AT(quota), 1, UNITS_MAX, true},
    {"header", IN(SECRET), FIELD_TEXT, AT(header), .is_optional = true},
    {"query", IN(SECRET), FIELD_TEXT, AT(query), .is_optional = true},
    {"prefix", IN(SECRET), FIELD_TEXT, AT(prefix), .is_optional = true},
    {0},
};

const char *grant_kind_name(enum grant_kind kind)
{
    static const char *const names[GRANT_KIND_COUNT] = {
        "input", "output", "volume", "env", "egress", "secret", "identity", "listen", "workspace",
    };
    return names[kind];
}

const struct grant *plan_grant(const struct plan *plan, const char *name)
{
    LIST_EACH (grant, &plan->grants)
        if (text_equal(grant->name, name))
            return grant;
    return NULL;
}

const struct band *plan_band(const struct plan *plan, const char *name)
{
    LIST_EACH (band, &plan->bands)
        if (text_equal(band->name, name))
            return band;
    return NULL;
}

const struct grant *plan_workspace(const struct plan *plan)
{
    LIST_EACH (grant, &plan->grants)
        if (grant->kind == GRANT_WORKSPACE)
            return grant;
    return NULL;
}

bool plan_needs_reading(const struct plan *plan, const struct grant *egress)
{
    LIST_EACH (grant, &plan->grants)
        if (text_equal(grant->egress, egress->name))
            return true;
    return egress->requests.count > 0 || egress->quota > 0;
}

bool plan_name_is_valid(const char *name)
{
    size_t length = strspn(name, WORD_CHARACTERS ".-");
    return !name[length] && length <= NAME_LENGTH_MAX && !strchr("._-", name[0]);
}

static bool is_normal_path(const char *path)
{
    return path[0] == '/' && !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../") &&
           !text_ends_with(path, "/") && !text_ends_with(path, "/.") &&
           !text_ends_with(path, "/..");
}

static bool need_word(const cJSON *json, const char *key, enum field_type type, const char **out,
                      struct error *err)
{
    if (!json_need_text(json, key, out, err))
        return false;
    if (!**out || (type == FIELD_NAME && !plan_name_is_valid(*out)) ||
        (type == FIELD_PATH && !is_normal_path(*out)) ||
        (type == FIELD_VARIABLE && (*out)[strspn(*out, WORD_CHARACTERS)]))
        return error_set(err, ERROR_INVALID, "\"%s\" can't be \"%s\"", key, text_printable(*out).s);
    return true;
}

static bool need_number(const cJSON *json, const char *key, uint64_t least, uint64_t most,
                        uint64_t *out, struct error *err)
{
    return json_need_number(json, key, out, err) &&
           ((*out >= least && *out <= most) ||
            error_set(err, ERROR_INVALID, "\"%s\" can't be %" PRIu64, key, *out));
}

static bool parse_grant_field(struct arena *arena, const cJSON *json,
                              const struct grant_field *field, void *member, struct error *err)
{
    if (field->type == FIELD_NUMBER)
        return need_number(json, field->key, field->least, field->most, member, err);
    if (field->type == FIELD_FLAG)
        return json_need_bool(json, field->key, member, err);
    if (field->type == FIELD_STRINGS)
        return json_need_strings(arena, json, field->key, member, err);
    return need_word(json, field->key, field->type, member, err);
}

static bool parse_grant(struct arena *arena, const cJSON *json, uint64_t format,
                        struct grant *grant, struct error *err)
{
    const char *keys = "kind";

    while (!text_equal(json_text(json, "kind"), grant_kind_name(grant->kind)))
        if (++grant->kind == GRANT_KIND_COUNT)
            return error_set(err, ERROR_INVALID, "its kind is unknown to this hutch");
    for (const struct grant_field *field = grant_fields; field->key; field++) {
        if (!(field->kinds & 1u << grant->kind) ||
            (field->is_optional && (format == 1 || !json_get(json, field->key))))
            continue;
        keys = arena_printf(arena, "%s %s", keys, field->key);
        if (!parse_grant_field(arena, json, field, (char *)grant + field->offset, err))
            return false;
    }
    if (grant->rate_count && !grant->rate_period_ms)
        return error_set(err, ERROR_INVALID, "its rate has no period");
    if (grant->header && grant->query)
        return error_set(err, ERROR_INVALID, "it has both a header and a query");
    return json_need_known_keys(json, keys, err);
}

static bool parse_grants(struct arena *arena, const cJSON *root, uint64_t format, struct plan *plan,
                         struct error *err)
{
    const cJSON *grants = NULL;
    size_t volumes = 0;

    if (!json_need_array(root, "grants", &grants, err))
        return false;
    JSON_EACH (json, grants) {
        struct grant *grant = list_push(arena, &plan->grants);
        if (!parse_grant(arena, json, format, grant, err))
            return error_wrap(err, "grant %zu", plan->grants.count);
        if (plan_grant(plan, grant->name) != grant)
            return error_set(err, ERROR_INVALID, "two grants are named %s", grant->name);
        if (grant->kind == GRANT_WORKSPACE && (format == 1 || plan_workspace(plan) != grant))
            return error_set(err, ERROR_INVALID, "it has more workspaces than its format allows");
        volumes += grant->kind == GRANT_VOLUME || grant->kind == GRANT_WORKSPACE;
        if (plan->grants.count > PLAN_GRANTS_MAX || volumes > PLAN_VOLUMES_MAX)
            return error_set(err, ERROR_INVALID, "it has more than %d grants or %d volumes",
                             PLAN_GRANTS_MAX, PLAN_VOLUMES_MAX);
    }
    LIST_EACH (grant, &plan->grants) {
        const struct grant *egress = plan_grant(plan, grant->egress);
        if (grant->kind == GRANT_SECRET && (!egress || egress->kind != GRANT_EGRESS))
            return error_set(err, ERROR_INVALID,
                             "the secret %s is for %s, which is no egress grant", grant->name,
                             grant->egress);
        if (grant->is_passthrough && plan_needs_reading(plan, grant))
            return error_set(err, ERROR_INVALID,
                             "the grant %s has passthrough beside requests, a quota or a secret",
                             grant->name);
    }
    return true;
}

static bool parse_bands(struct arena *arena, const cJSON *root, struct plan *plan,
                        struct error *err)
{
    const cJSON *bands = NULL;

    if (!json_need_array(root, "bands", &bands, err))
        return false;
    JSON_EACH (json, bands) {
        struct band *band = list_push(arena, &plan->bands);
        if (!json_need_known_keys(json, "name grants", err) ||
            !need_word(json, "name", FIELD_NAME, &band->name, err) ||
            !json_need_strings(arena, json, "grants", &band->grants, err))
            return error_wrap(err, "band %zu", plan->bands.count);
        if (plan->bands.count > BANDS_MAX)
            return error_set(err, ERROR_INVALID, "it has more than %d bands", BANDS_MAX);
        if (plan_band(plan, band->name) != band)
            return error_set(err, ERROR_INVALID, "two bands are named %s", band->name);
        LIST_EACH (name, &band->grants)
            if (!plan_grant(plan, *name))
                return error_set(err, ERROR_INVALID, "the band %s has %s, which is no grant",
                                 band->name, text_printable(*name).s);
    }
    return true;
}

static bool parse_limits(const cJSON *json, uint64_t format, struct plan *plan, struct error *err)
{
    struct limits *limits = &plan->limits;

    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        const char *key = limit_fields[i].key;
        if (i == LIMIT_TIME && cJSON_IsNull(json_get(json, key)))
            limits->value[i] = LIMIT_NONE;
        else if (!need_number(json, key, 1, UNITS_MAX, &limits->value[i], err))
            return error_wrap(err, "limits");
    }
    if (format == 1)
        return json_need_known_keys(json, "millicpus memory scratch time_ms output io", err);
    return (!json_get(json, "grace_ms") ||
            need_number(json, "grace_ms", 1, PLAN_GRACE_MAX_MS, &plan->grace_ms, err)) &&
           (!json_get(json, "forks") ||
            need_number(json, "forks", 1, PLAN_FORKS_MAX, &plan->forks, err)) &&
           json_need_known_keys(json, "millicpus memory scratch time_ms output io grace_ms forks",
                                err);
}

static bool parse_application(struct arena *arena, const cJSON *root, struct plan *plan,
                              struct error *err)
{
    if (!json_need_strings(arena, root, "command", &plan->command, err) ||
        !json_need_bool(root, "arguments", &plan->takes_arguments, err) ||
        !json_need_strings(arena, root, "env", &plan->env, err) ||
        !need_word(root, "workdir", FIELD_TEXT, &plan->workdir, err))
        return false;
    LIST_EACH (entry, &plan->env)
        if (**entry == '=' || !strchr(*entry, '='))
            return error_set(err, ERROR_INVALID, "\"env\" has \"%s\", which is not NAME=value",
                             text_printable(*entry).s);
    return plan->command.count > 0 || error_set(err, ERROR_INVALID, "\"command\" is empty");
}

static bool parse_writable(struct arena *arena, const cJSON *root, uint64_t format,
                           struct plan *plan, struct error *err)
{
    if (!json_get(root, "writable"))
        return true;
    if (!json_need_strings(arena, root, "writable", &plan->writable, err))
        return false;
    LIST_EACH (path, &plan->writable)
        if (format == 1 || !is_normal_path(*path))
            return error_set(err, ERROR_INVALID, "\"writable\" can't have \"%s\"",
                             text_printable(*path).s);
    return true;
}

static bool parse_executor(const cJSON *root, uint64_t format, struct plan *plan, struct error *err)
{
    plan->has_executor = json_get(root, "executor") != NULL;
    if (plan->has_executor && format == 1)
        return error_set(err, ERROR_INVALID, "format 1 has no \"executor\"");
    return !plan->has_executor || json_need_version(root, "executor", PLAN_EXECUTOR_VERSION, err);
}

bool plan_parse(struct arena *arena, struct bytes text, struct plan *plan_out, struct error *err)
{
    const char *keys = "format name architecture command arguments env workdir kernel_profile "
                       "kernel_features executor writable limits grants bands";
    const cJSON *root = NULL;
    uint64_t format = 0;

    *plan_out = (struct plan){0};
    return (json_parse(arena, text, &root, err) &&
            json_need_version(root, "format", PLAN_FORMAT, err) &&
            json_need_number(root, "format", &format, err) &&
            json_need_known_keys(root, keys, err) &&
            need_word(root, "name", FIELD_NAME, &plan_out->name, err) &&
            need_word(root, "architecture", FIELD_NAME, &plan_out->architecture, err) &&
            parse_executor(root, format, plan_out, err) &&
            parse_application(arena, root, plan_out, err) &&
            parse_writable(arena, root, format, plan_out, err) &&
            need_word(root, "kernel_profile", FIELD_NAME, &plan_out->kernel_profile, err) &&
            json_need_strings(arena, root, "kernel_features", &plan_out->kernel_features, err) &&
            parse_limits(json_get(root, "limits"), format, plan_out, err) &&
            parse_grants(arena, root, format, plan_out, err) &&
            parse_bands(arena, root, plan_out, err)) ||
           error_wrap(err, "the plan");
}
