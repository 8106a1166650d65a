/* A plan as facts, each with what a change to it means for the image's reach. */
#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "builder/report/facts.h"
#include "builder/report/phrases.h"

static void set_amount(struct facts *facts, struct fact *fact, uint64_t amount)
{
    fact->sense = SENSE_AMOUNT;
    fact->amount = amount;
    /* Values are rounded for reading, and the smallest change must still show. */
    fact->identity = arena_printf(facts->arena, "%" PRIu64, amount);
}

static void add_permit(struct facts *facts, const struct grant *grant, const char *field,
                       const char *value)
{
    if (value)
        facts_add(facts, AREA_PLAN, value, "grants.%s.%s", grant->name, field)->sense =
            SENSE_PERMITS;
}

static void add_amount(struct facts *facts, const struct grant *grant, const char *field,
                       const char *value, uint64_t amount)
{
    if (amount)
        set_amount(facts, facts_add(facts, AREA_PLAN, value, "grants.%s.%s", grant->name, field),
                   amount);
}

static void add_data(struct facts *facts, const struct grant *grant)
{
    uint64_t files = grant->kind == GRANT_OUTPUT ? plan_files(grant) : 0;

    LIST_EACH (path, &grant->include)
        add_permit(facts, grant, arena_printf(facts->arena, "include[%s]", *path), "");
    LIST_EACH (pattern, &grant->ignore) {
        const char *name = arena_printf(facts->arena, "grants.%s", grant->name);
        struct fact *fact = facts_add(facts, AREA_PLAN, "", "%s.ignore[%s]", name, *pattern);

        fact->sense = SENSE_FORBIDS;
        fact->narrows = name;
    }
    add_amount(facts, grant, "files", arena_printf(facts->arena, "%" PRIu64, files), files);
}

/* In events a thousand days, which keeps every rate that a spec can state apart. */
static uint64_t rate_amount(const struct grant *grant)
{
    double rate = grant->rate_count ? (double)grant->rate_count * 864e8 : 0;

    if (rate == 0 || rate / (double)grant->rate_period_ms >= 0x1p63)
        return LIMIT_NONE;
    return (uint64_t)(rate / (double)grant->rate_period_ms) + 1;
}

/* A wildcard has no say where another grant is more specific, so it widens when that one goes. */
static void add_exceptions(struct facts *facts, const struct plan *plan)
{
    struct map wildcards = {0};

    LIST_EACH (grant, &plan->grants)
        LIST_EACH (destination, &grant->destinations)
            if (**destination == '*')
                map_put(facts->arena, &wildcards, *destination + 1, grant);
    LIST_EACH (grant, &plan->grants) {
        LIST_EACH (destination, &grant->destinations) {
            for (const char *dot = *destination + strspn(*destination, "*.");
                 (dot = strchr(dot, '.')); dot++) {
                const struct grant *wider = map_get(&wildcards, dot);
                if (!wider || wider == grant)
                    continue;
                const char *name =
                    arena_printf(facts->arena, "grants.%s.egress[*%s]", wider->name, dot);
                struct fact *fact =
                    facts_add(facts, AREA_PLAN, "", "%s.except[%s]", name, *destination);
                fact->sense = SENSE_FORBIDS;
                fact->narrows = name;
            }
        }
    }
}

static void add_egress(struct facts *facts, const struct grant *grant)
{
    struct arena *arena = facts->arena;
    const char *any = arena_printf(arena, "grants.%s.requests", grant->name);

    LIST_EACH (destination, &grant->destinations)
        add_permit(facts, grant, arena_printf(arena, "egress[%s]", *destination), "");
    add_permit(facts, grant, "passthrough", grant->is_passthrough ? "HTTP is not read" : NULL);
    if (grant->requests.count == 0)
        add_permit(facts, grant, "requests", "any traffic");
    LIST_EACH (request, &grant->requests) {
        struct fact *fact = facts_add(facts, AREA_PLAN, "", "%s[%s]", any, *request);
        fact->sense = SENSE_PERMITS;
        fact->implied_by = any;
    }
    add_amount(facts, grant, "rate", phrase_rate(arena, grant), rate_amount(grant));
    add_amount(facts, grant, "quota",
               grant->quota ? phrase_count(arena, grant->quota, "request") : "unlimited",
               grant->quota ? grant->quota : LIMIT_NONE);
}

/* A grant that moves into the default band, or loses its bands, is held by more runs. */
static void add_holding(struct facts *facts, const struct plan *plan, const struct grant *grant)
{
    static const char *const ranks[] = {"in no band", "only in a band that is asked for",
                                        "by default"};
    size_t rank = plan->bands.count ? 0 : 2;

    LIST_EACH (band, &plan->bands)
        if (strings_contain(&band->grants, grant->name))
            rank = LARGER(rank, band == plan->bands.items ? 2u : 1u);
    add_amount(facts, grant, "held", ranks[rank], rank + 1);
}

static void add_grant(struct facts *facts, const struct plan *plan, const struct grant *grant)
{
    facts_add(facts, AREA_PLAN, grant_kind_name(grant->kind), "grants.%s", grant->name)->sense =
        SENSE_PERMITS;
    add_permit(facts, grant, "path", grant->path);
    add_permit(facts, grant, "variable", grant->variable);
    add_permit(facts, grant, "for", grant->egress);
    add_permit(facts, grant, "audience", grant->audience);
    if (grant->port)
        add_permit(facts, grant, "port", arena_printf(facts->arena, "%" PRIu64, grant->port));
    add_amount(facts, grant, "size", units_size(grant->size).s, grant->size);
    add_data(facts, grant);
    add_amount(facts, grant, "ttl", units_duration(grant->ttl_ms).s, grant->ttl_ms);
    if (grant->kind == GRANT_EGRESS)
        add_egress(facts, grant);
    if (grant->kind == GRANT_SECRET)
        add_permit(facts, grant, "place", phrase_place(facts->arena, grant));
    if (grant->prefix)
        facts_add(facts, AREA_PLAN, grant->prefix, "grants.%s.prefix", grant->name);
    add_holding(facts, plan, grant);
}

static void add_bands(struct facts *facts, const struct plan *plan)
{
    if (plan->bands.count == 0)
        facts_add(facts, AREA_PLAN, "none, so all grants are held together", "bands")->sense =
            SENSE_PERMITS;
    LIST_EACH (band, &plan->bands) {
        facts_add(facts, AREA_PLAN, band == plan->bands.items ? "the default" : "on request",
                  "bands.%s", band->name);
        LIST_EACH (name, &band->grants) {
            struct fact *fact = facts_add(facts, AREA_PLAN, "", "bands.%s[%s]", band->name, *name);
            fact->sense = SENSE_PERMITS;
            fact->implied_by = "bands";
        }
    }
}

void facts_of_plan(struct facts *facts, const struct plan *plan)
{
    facts_add(facts, AREA_PLAN, plan->name, "name");
    facts_add(facts, AREA_PLAN, plan->architecture, "architecture");
    facts_add(facts, AREA_PLAN, phrase_command(facts->arena, &plan->command), "command");
    facts_add(facts, AREA_PLAN, plan->workdir, "workdir");
    LIST_EACH (path, &plan->writable)
        facts_add(facts, AREA_PLAN, "", "writable[%s]", *path)->sense = SENSE_PERMITS;
    set_amount(facts,
               facts_add(facts, AREA_PLAN, plan->takes_arguments ? "true" : "false", "arguments"),
               plan->takes_arguments);
    if (plan->has_executor)
        facts_add(facts, AREA_PLAN, PHRASE_EXECUTOR, "executor")->sense = SENSE_PERMITS;
    LIST_EACH (entry, &plan->env) {
        int length = (int)strcspn(*entry, "=");
        facts_add(facts, AREA_PLAN, *entry + length + 1, "env.%.*s", length, *entry);
    }
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        struct units_text text = quantity_text(limit_fields[i].unit, plan->limits.value[i]);
        set_amount(facts, facts_add(facts, AREA_PLAN, text.s, "limits.%s", limit_fields[i].name),
                   plan->limits.value[i]);
    }
    uint64_t grace = plan_grace(plan);
    set_amount(facts, facts_add(facts, AREA_PLAN, units_duration(grace).s, "limits.grace"), grace);
    set_amount(
        facts,
        facts_add(facts, AREA_PLAN, quantity_text(UNIT_COUNT, plan->forks).s, "limits.forks"),
        plan->forks);
    LIST_EACH (grant, &plan->grants)
        add_grant(facts, plan, grant);
    add_exceptions(facts, plan);
    add_bands(facts, plan);
}
