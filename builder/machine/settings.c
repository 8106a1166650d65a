/* The options --steps and --step-limit. */
#include "builder/machine/settings.h"

#include <string.h>
#include <unistd.h>

#include "base/command.h"
#include "base/parallel.h"
#include "base/text.h"
#include "builder/machine/machine.h"
#include "verify/policy.h"

static bool read_limit(struct arena *arena, const char *text, struct limits *limits,
                       struct error *err)
{
    static const size_t adjustable[] = {LIMIT_CPUS, LIMIT_MEMORY, LIMIT_SCRATCH, LIMIT_TIME};

    for (size_t i = 0; i < COUNT_OF(adjustable); i++) {
        const struct limit_field *field = &limit_fields[adjustable[i]];
        const char *start = arena_printf(arena, "%s=", field->name);
        uint64_t *value = &limits->value[adjustable[i]];

        if (!text_starts_with(text, start))
            continue;
        if (quantity_parse(field->unit, text + strlen(start), value, err) &&
            (*value != LIMIT_NONE || adjustable[i] == LIMIT_TIME ||
             error_set(err, ERROR_USAGE, "only time may be none")))
            return true;
        err->kind = ERROR_USAGE;
        return error_wrap(err, "--step-limit %s", text_printable(text).s);
    }
    error_set(err, ERROR_USAGE, "--step-limit %s names no limit", text_printable(text).s);
    return error_help(err, "write cpus=2, memory=8GiB, scratch=20GiB or time=2h");
}

static bool check_fit(const struct limits *limits, struct error *err)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    if (limits->millicpus > (uint64_t)parallel_processors() * 1000)
        return error_set(err, ERROR_USAGE, "--step-limit asks for more cpus than this host's %u",
                         parallel_processors());
    return limits->memory + limits->scratch <= memory ||
           error_set(err, ERROR_USAGE,
                     "--step-limit asks for more memory and scratch than this host's %s of memory",
                     units_size(memory).s);
}

bool step_settings_read(const struct invocation *call, enum step_place usual,
                        struct step_settings *settings_out, struct error *err)
{
    struct strings limits = option_values(call, "step-limit");
    const char *place = option_value(call, "steps");
    struct policy policy;

    *settings_out = machine_settings(place || limits.count ? STEPS_IN_MACHINE : usual);
    LIST_EACH (text, &limits)
        if (!read_limit(call->arena, *text, &settings_out->limits, err))
            return false;
    if (!text_equal(place, "host"))
        return check_fit(&settings_out->limits, err);
    if (limits.count > 0)
        return error_set(err, ERROR_USAGE, "--step-limit and --steps host contradict each other");
    if (!policy_load(call->arena, &policy, err))
        return false;
    settings_out->place = STEPS_ON_HOST;
    return policy.allows_host_steps ||
           error_set(err, ERROR_FAILED, "this host's policy forbids --steps host") ||
           error_help(err, "leave the option out, and the steps run in a microVM");
}
