/* What a run may do: the signed plan, narrowed by the host's policy and by the launch's flags. */
#include "launch/grants/permit.h"
#include "launch/grants/value_source.h"

#include <string.h>

#include "base/text.h"

/* What --bind gives each kind of grant; NULL for a kind that the plan describes in full. */
static const char *const value_names[GRANT_KIND_COUNT] = {
    [GRANT_INPUT] = "PATH",       [GRANT_OUTPUT] = "FOLDER",   [GRANT_VOLUME] = "NAME",
    [GRANT_ENV] = "VALUE",        [GRANT_SECRET] = "env:NAME", [GRANT_LISTEN] = "[ADDRESS:]PORT",
    [GRANT_WORKSPACE] = "FOLDER",
};

/* The text is never quoted back: it may be a secret that was put in the wrong place. */
static bool split(struct arena *arena, const char *flag, const char *text, const char **key_out,
                  const char **value_out, struct error *err)
{
    const char *equals = strchr(text, '=');

    if (!equals)
        return error_set(err, ERROR_USAGE, "%s needs a name, \"=\" and a value", flag);
    *key_out = arena_copy(arena, text, (size_t)(equals - text));
    *value_out = equals + 1;
    return true;
}

static void record_unknown(struct arena *arena, const char *what, const char *typed,
                           const struct strings *known, struct error *err)
{
    error_set(err, ERROR_USAGE, "the image has no %s named \"%s\"", what, text_printable(typed).s);
    error_help(err, "its %ss: %s", what, known->count ? strings_join(arena, known, ", ") : "none");
}

#define unknown(...) (record_unknown(__VA_ARGS__), error_failure())

/* Unlike any other limit, these two may be zero. */
static bool lower_grace(const char *value, struct permit *permit, struct error *err)
{
    uint64_t wanted = 0;

    if (!units_parse_duration(value, &wanted, err) || wanted > permit->grace_ms)
        return error_set(err, ERROR_USAGE, "--limit grace is \"%s\", and must be from 0s to %s",
                         text_printable(value).s, units_duration(permit->grace_ms).s);
    permit->grace_ms = wanted;
    return true;
}

static bool lower_forks(const char *value, struct permit *permit, struct error *err)
{
    uint64_t wanted = 0;

    if (!text_to_number(value, &wanted) || wanted > permit->forks)
        return error_set(err, ERROR_USAGE, "--limit forks is \"%s\", and must be from 0 to %s",
                         text_printable(value).s, quantity_text(UNIT_COUNT, permit->forks).s);
    permit->forks = wanted;
    return true;
}

static bool lower_limit(struct arena *arena, const char *text, struct permit *permit,
                        struct error *err)
{
    struct limits *limits = &permit->limits;
    struct strings names = {0};
    const char *name = NULL;
    const char *value = NULL;
    uint64_t wanted = 0;
    struct error fault;

    if (!split(arena, "--limit", text, &name, &value, err))
        return false;
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        *list_push(arena, &names) = limit_fields[i].name;
        if (!text_equal(limit_fields[i].name, name))
            continue;
        if (!quantity_parse(limit_fields[i].unit, value, &wanted, &fault)) {
            error_set(err, ERROR_USAGE, "--limit %s is \"%s\", which %s", name,
                      text_printable(value).s, fault.message);
            return error_help(err, "%s", fault.help);
        }
        if (wanted > limits->value[i])
            return error_set(err, ERROR_USAGE, "--limit only lowers, and %s is already %s", name,
                             quantity_text(limit_fields[i].unit, limits->value[i]).s);
        limits->value[i] = wanted;
        return true;
    }
    *list_push(arena, &names) = "grace";
    *list_push(arena, &names) = "forks";
    if (text_equal(name, "forks"))
        return lower_forks(value, permit, err);
    return text_equal(name, "grace") ? lower_grace(value, permit, err)
                                     : unknown(arena, "limit", name, &names, err);
}

static void lower_to_inherited(const struct inherited_limits *most, struct permit *permit)
{
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        permit->limits.value[i] = SMALLER(permit->limits.value[i], most->limits.value[i]);
    permit->grace_ms = SMALLER(permit->grace_ms, most->grace_ms);
    permit->forks = SMALLER(permit->forks, most->forks);
}

static bool choose_band(struct arena *arena, const char *name, struct permit *permit,
                        struct error *err)
{
    struct strings names = {0};

    LIST_EACH (band, &permit->plan->bands) {
        *list_push(arena, &names) = band->name;
        if (name ? text_equal(band->name, name) : !permit->band)
            permit->band = band;
    }
    return !name || permit->band || unknown(arena, "band", name, &names, err);
}

/* Finds a grant that no other flag has spoken for. */
static bool claim(struct arena *arena, const struct permit *permit, const char *name,
                  struct binding **binding_out, struct error *err)
{
    struct strings names = {0};

    LIST_EACH (binding, &permit->bindings) {
        *list_push(arena, &names) = binding->grant->name;
        if (!text_equal(binding->grant->name, name))
            continue;
        *binding_out = binding;
        return (!binding->value && !binding->is_gone) ||
               error_set(err, ERROR_USAGE, "--bind and --without name the grant %s twice", name);
    }
    return unknown(arena, "grant", name, &names, err);
}

static bool bind_value(struct arena *arena, const struct permit *permit, const char *text,
                       struct error *err)
{
    struct binding *binding = NULL;
    const char *name = NULL;
    const char *value = NULL;

    if (!split(arena, "--bind", text, &name, &value, err) ||
        !claim(arena, permit, name, &binding, err))
        return false;
    enum grant_kind kind = binding->grant->kind;
    if (!value_names[kind])
        return error_set(err, ERROR_USAGE, "the %s grant %s takes no value: the image fixes it",
                         grant_kind_name(kind), name);
    if (!*value && kind != GRANT_ENV)
        return error_set(err, ERROR_USAGE, "--bind %s needs a value: --bind %s=%s", name, name,
                         value_names[kind]);
    if ((kind == GRANT_INPUT || kind == GRANT_OUTPUT || kind == GRANT_WORKSPACE) &&
        (text_equal(value, "~") || text_starts_with(value, "~/")))
        return error_set(err, ERROR_USAGE, "--bind %s starts with a ~ that no shell expanded",
                         name) ||
               error_help(err, "write the full path; for a folder that is called ~, write ./~");
    binding->value = value;
    return true;
}

static bool bind_source(struct arena *arena, const struct permit *permit, const char *text,
                        struct error *err)
{
    struct binding *binding = NULL;
    const char *name = NULL;
    const char *source = NULL;

    if (!split(arena, "--bind-from", text, &name, &source, err) ||
        !claim(arena, permit, name, &binding, err))
        return false;
    enum grant_kind kind = binding->grant->kind;
    if (kind != GRANT_ENV && kind != GRANT_SECRET)
        return error_set(err, ERROR_USAGE,
                         "--bind-from is for env and secret grants, not the %s %s",
                         grant_kind_name(kind), name);
    if (!value_source_is_valid(source))
        return error_set(err, ERROR_USAGE, "--bind-from %s needs env:NAME or file:PATH", name);
    binding->value = source;
    binding->is_source = kind == GRANT_ENV;
    return true;
}

/* Decides which grants hold at the start. One message names all that are left open. */
static bool settle(struct arena *arena, const struct permit *permit, struct error *err)
{
    struct strings names = {0};
    struct strings flags = {0};

    LIST_EACH (binding, &permit->bindings) {
        const struct grant *grant = binding->grant;
        bool is_in_band = !permit->band || strings_contain(&permit->band->grants, grant->name);
        bool is_open = value_names[grant->kind] && !binding->value && !binding->is_gone;

        if (is_open && is_in_band) {
            *list_push(arena, &names) = grant->name;
            *list_push(arena, &flags) =
                arena_printf(arena, "--bind %s=%s", grant->name, value_names[grant->kind]);
        }
        binding->is_gone |= is_open;
        binding->is_active = is_in_band && !binding->is_gone;
    }
    if (names.count == 0)
        return true;
    error_set(err, ERROR_USAGE, "the image has grants that are neither bound nor dropped: %s",
              strings_join(arena, &names, ", "));
    return error_help(err, "add %s, or drop a grant as in --without %s",
                      strings_join(arena, &flags, " "), names.items[0]);
}

static bool narrow_grants(struct arena *arena, const struct launch_flags *flags,
                          struct permit *permit, struct error *err)
{
    LIST_EACH (grant, &permit->plan->grants)
        list_push(arena, &permit->bindings)->grant = grant;
    LIST_EACH (name, &flags->without) {
        struct binding *binding = NULL;
        if (!claim(arena, permit, *name, &binding, err))
            return false;
        binding->is_gone = true;
    }
    LIST_EACH (text, &flags->binds)
        if (!bind_value(arena, permit, *text, err))
            return false;
    LIST_EACH (text, &flags->sources)
        if (!bind_source(arena, permit, *text, err))
            return false;
    return choose_band(arena, flags->band, permit, err) && settle(arena, permit, err);
}

bool permit_narrow(struct arena *arena, const struct plan *plan, const struct policy *policy,
                   const struct launch_flags *flags, struct permit *permit_out, struct error *err)
{
    struct permit permit = {.plan = plan};

    if (flags->emulate && !policy->allows_emulation)
        return error_set(err, ERROR_UNTRUSTED, "this host's policy forbids --emulate");
    if (plan->has_executor && !policy->allows_executors)
        return error_set(err, ERROR_UNTRUSTED,
                         "this host's policy forbids images with an executor");
    if (flags->arguments.count && !plan->takes_arguments) {
        error_set(err, ERROR_USAGE, "the image takes no arguments");
        return error_help(err, "an image does only if its spec says `arguments: true`");
    }
    LIST_EACH (word, &plan->command)
        *list_push(arena, &permit.command) = *word;
    LIST_EACH (word, &flags->arguments)
        *list_push(arena, &permit.command) = *word;

    permit.limits = policy_cap_limits(policy, &plan->limits);
    permit.grace_ms = plan_grace(plan);
    permit.forks = plan->forks;
    if (flags->inherited)
        lower_to_inherited(flags->inherited, &permit);
    LIST_EACH (text, &flags->limits)
        if (!lower_limit(arena, *text, &permit, err))
            return false;

    if (!narrow_grants(arena, flags, &permit, err))
        return false;
    *permit_out = permit;
    return true;
}
