/* From a spec to its plan: the part of it that the launcher enforces. */
#include "builder/image/planner.h"

#define HOUR_MS 3600000

static const struct {
    enum grant_kind kind;
    bool needs_relay;
} grant_kinds[] = {
    [SPEC_GRANT_INPUT] = {GRANT_INPUT, false},         [SPEC_GRANT_OUTPUT] = {GRANT_OUTPUT, false},
    [SPEC_GRANT_VOLUME] = {GRANT_VOLUME, false},       [SPEC_GRANT_ENV] = {GRANT_ENV, false},
    [SPEC_GRANT_EGRESS] = {GRANT_EGRESS, true},        [SPEC_GRANT_SECRET] = {GRANT_SECRET, true},
    [SPEC_GRANT_IDENTITY] = {GRANT_IDENTITY, true},    [SPEC_GRANT_LISTEN] = {GRANT_LISTEN, true},
    [SPEC_GRANT_WORKSPACE] = {GRANT_WORKSPACE, false},
};

bool spec_needs_relay(const struct spec *spec)
{
    LIST_EACH (grant, &spec->grants)
        if (grant_kinds[grant->kind].needs_relay)
            return true;
    return false;
}

/* The shortest period in which the rate is whole, since a period's worth may come in one burst. */
static void set_rate(struct grant *grant, uint64_t per_hour)
{
    uint64_t periods_per_hour = 1;

    if (per_hour % 3600 == 0)
        periods_per_hour = 3600;
    else if (per_hour % 60 == 0)
        periods_per_hour = 60;
    grant->rate_count = per_hour / periods_per_hour;
    grant->rate_period_ms = per_hour ? HOUR_MS / periods_per_hour : 0;
}

static struct grant grant_for(const struct spec_grant *declared)
{
    struct grant grant = {
        .name = declared->name,
        .kind = grant_kinds[declared->kind].kind,
        .path = declared->path,
        .size = declared->size,
        .include = declared->include,
        .ignore = declared->ignore,
        .files = declared->files,
        .variable = declared->variable,
        .destinations = declared->egress,
        .requests = declared->requests,
        .quota = declared->quota,
        .is_passthrough = declared->passthrough,
        .egress = declared->for_grant,
        .header = declared->header,
        .query = declared->query,
        .prefix = declared->prefix,
        .audience = declared->audience,
        .ttl_ms = declared->ttl,
        .port = declared->port,
    };

    set_rate(&grant, declared->rate);
    return grant;
}

struct plan plan_for(const struct build *build, const struct root *root)
{
    const struct spec *spec = build->spec;
    struct plan plan = {
        .name = spec->name,
        .architecture = build->lock->architecture,
        .command = root->command,
        .takes_arguments = spec->arguments,
        .has_executor = spec->executor.is_given,
        .env = root->env,
        .workdir = root->workdir,
        .writable = spec->writable,
        .kernel_profile = spec->kernel.profile,
        .kernel_features = spec->kernel.features,
        .limits.millicpus = spec->limits.cpus,
        .limits.memory = spec->limits.memory,
        .limits.scratch = spec->limits.scratch,
        .limits.time_ms = spec->limits.time ? spec->limits.time : LIMIT_NONE,
        .limits.output = spec->limits.output,
        .limits.io = spec->limits.io,
        .grace_ms = spec->limits.grace,
        .forks = spec->limits.forks,
    };

    LIST_EACH (grant, &spec->grants)
        *list_push(build->arena, &plan.grants) = grant_for(grant);
    LIST_EACH (band, &spec->bands)
        *list_push(build->arena, &plan.bands) = (struct band){band->name, band->grants};
    return plan;
}
