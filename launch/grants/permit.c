/* Changes to a run's grants while it runs: revoking, and moving between bands. */
#include "launch/grants/permit.h"

#include "base/text.h"

const char *binding_state(const struct binding *binding)
{
    return binding->is_gone ? "dropped" : (binding->is_active ? "active" : "waiting");
}

const char *binding_shown_value(const struct binding *binding)
{
    return binding->grant->kind == GRANT_SECRET ? NULL : binding->value;
}

uint64_t permit_active(const struct permit *permit)
{
    uint64_t active = 0;

    for (size_t i = 0; i < permit->bindings.count; i++)
        active |= (uint64_t)permit->bindings.items[i].is_active << i;
    return active;
}

uint64_t permit_gone(const struct permit *permit)
{
    uint64_t gone = 0;

    for (size_t i = 0; i < permit->bindings.count; i++)
        gone |= (uint64_t)permit->bindings.items[i].is_gone << i;
    return gone;
}

bool permit_is_fixed(const struct grant *grant)
{
    return grant->kind == GRANT_INPUT || grant->kind == GRANT_ENV || grant->kind == GRANT_VOLUME ||
           grant->kind == GRANT_WORKSPACE;
}

bool permit_revoke(struct permit *permit, const char *grant, struct error *err)
{
    const struct plan *plan = permit->plan;
    const struct grant *declared = plan_grant(plan, grant);

    if (!declared)
        return error_set(err, ERROR_MISSING, "%s declares no grant \"%s\"", plan->name,
                         text_printable(grant).s);

    struct binding *binding = &permit->bindings.items[declared - plan->grants.items];
    if (permit_is_fixed(declared) && binding->is_active) {
        error_record(err, ERROR_USAGE, "the guest already holds the %s %s, so it can't be revoked",
                     grant_kind_name(declared->kind), grant);
        return error_help(err, "stop the run, and start the next with --without %s", grant);
    }
    binding->is_active = false;
    binding->is_gone = true;
    return true;
}

static bool holds_in(const struct band *band, const struct binding *binding)
{
    return !binding->is_gone && (!band || strings_contain(&band->grants, binding->grant->name));
}

static bool is_withheld(const struct permit *permit, const struct binding *binding)
{
    return permit->withheld >> (binding - permit->bindings.items) & 1;
}

bool permit_find_band(const struct permit *permit, const char *name, const struct band **band_out,
                      struct error *err)
{
    *band_out = plan_band(permit->plan, name);
    if (!*band_out)
        return error_set(err, ERROR_MISSING, "%s declares no band \"%s\"", permit->plan->name,
                         text_printable(name).s);
    LIST_EACH (binding, &permit->bindings) {
        const struct grant *grant = binding->grant;
        if (permit_is_fixed(grant) && binding->is_active != holds_in(*band_out, binding)) {
            error_record(err, ERROR_USAGE,
                         "band %s would %s the %s %s, which is fixed at the start", name,
                         binding->is_active ? "take away" : "add", grant_kind_name(grant->kind),
                         grant->name);
            return error_help(err, "start a run with --band %s, or with --without %s", name,
                              grant->name);
        }
        if (holds_in(*band_out, binding) && is_withheld(permit, binding))
            return error_set(
                       err, ERROR_UNTRUSTED,
                       "band %s has the grant %s, which this fork's parent does not have in force",
                       name, grant->name) ||
                   error_help(err, "move the parent to that band first");
    }
    return true;
}

void permit_move(struct permit *permit, const struct band *band)
{
    permit->band = band;
    LIST_EACH (binding, &permit->bindings)
        binding->is_active = holds_in(band, binding) && !is_withheld(permit, binding);
}

void permit_withhold(struct permit *permit, uint64_t grants)
{
    permit->withheld = grants;
    permit_move(permit, permit->band);
}
