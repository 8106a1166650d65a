/* No mix of flags reaches beyond the signed plan and the host's policy. */
#include "base/text.h"
#include "launch/grants/permit.h"
#include "tests/support/unit.h"

#define ROUNDS 20000

static const char *const grant_names[] = {"a", "b", "c", "d", "e", "f", "absent"};
static const char *const band_names[] = {"first", "second", "third", "absent"};
static const char *const limit_units[LIMIT_COUNT] = {"", "MiB", "MiB", "s", "MiB", "MiB/s"};
static const uint64_t limit_scales[LIMIT_COUNT] = {1000, MIB, MIB, 1000, MIB, MIB};

static bool takes_value(enum grant_kind kind)
{
    return kind != GRANT_EGRESS && kind != GRANT_IDENTITY;
}

static struct plan random_plan(struct arena *arena, uint64_t *seed)
{
    struct plan plan = {.takes_arguments = unit_random(seed, 2)};

    *list_push(arena, &plan.command) = "/program";
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        plan.limits.value[i] = (1 + unit_random(seed, 8)) * limit_scales[i];
    if (unit_random(seed, 4) == 0)
        plan.limits.time_ms = LIMIT_NONE;
    for (size_t i = 0, count = unit_random(seed, COUNT_OF(grant_names)); i < count; i++)
        *list_push(arena, &plan.grants) = (struct grant){
            .name = grant_names[i], .kind = (enum grant_kind)unit_random(seed, GRANT_KIND_COUNT)};
    for (size_t i = 0, count = unit_random(seed, COUNT_OF(band_names)); i < count; i++) {
        struct band *band = list_push(arena, &plan.bands);
        band->name = band_names[i];
        LIST_EACH (grant, &plan.grants)
            if (unit_random(seed, 2))
                *list_push(arena, &band->grants) = grant->name;
    }
    return plan;
}

static struct policy random_policy(uint64_t *seed)
{
    struct policy policy = policy_default();

    policy.allows_emulation = unit_random(seed, 8) > 0;
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (unit_random(seed, 3) == 0)
            policy.run_caps.value[i] = (1 + unit_random(seed, 8)) * limit_scales[i];
    return policy;
}

static const char *random_limit(struct arena *arena, uint64_t *seed)
{
    static const char *const odd[] = {"none", "0", "-1", "", "18446744073709551617", "1e9"};
    size_t which = unit_random(seed, LIMIT_COUNT);

    if (unit_random(seed, 5) == 0)
        return arena_printf(arena, "%s=%s%s", limit_fields[which].name,
                            odd[unit_random(seed, COUNT_OF(odd))],
                            unit_random(seed, 2) ? limit_units[which] : "");
    return arena_printf(arena, "%s=%d%s", limit_fields[which].name, (int)unit_random(seed, 9) + 1,
                        limit_units[which]);
}

/* Mostly flags that fit the plan, so that many mixes are accepted; and some that don't. */
static struct launch_flags random_flags(struct arena *arena, const struct plan *plan,
                                        uint64_t *seed)
{
    struct launch_flags flags = {.emulate = unit_random(seed, 2)};

    for (size_t i = 0; i < COUNT_OF(grant_names); i++) {
        const struct grant *grant = plan_grant(plan, grant_names[i]);
        bool is_dropped = unit_random(seed, grant ? 4 : 60) == 0;
        bool fits = grant && takes_value(grant->kind) && !is_dropped;
        if (is_dropped)
            *list_push(arena, &flags.without) = grant_names[i];
        if (fits ? unit_random(seed, 8) > 0 : unit_random(seed, 60) == 0)
            *list_push(arena, &flags.binds) = arena_printf(arena, "%s=value", grant_names[i]);
    }
    while (unit_random(seed, 2))
        *list_push(arena, &flags.limits) = random_limit(arena, seed);
    if (unit_random(seed, 4) == 0)
        flags.band = band_names[unit_random(seed, COUNT_OF(band_names))];
    if (unit_random(seed, 4) == 0)
        *list_push(arena, &flags.arguments) = "argument";
    return flags;
}

static void check_grants(const struct plan *plan, const struct launch_flags *flags,
                         const struct permit *permit)
{
    const struct band *band = flags->band ? plan_band(plan, flags->band) : plan->bands.items;

    assert_true(!flags->band || band);
    assert_ptr_equal(permit->band, band);
    assert_int_equal(permit->bindings.count, plan->grants.count);
    for (size_t i = 0; i < plan->grants.count; i++) {
        const struct binding *binding = &permit->bindings.items[i];
        const struct grant *grant = &plan->grants.items[i];
        bool is_dropped = strings_contain(&flags->without, grant->name);
        bool is_in_band = !band || strings_contain(&band->grants, grant->name);

        assert_ptr_equal(binding->grant, grant);
        assert_int_equal(binding->is_active, is_in_band && !is_dropped);
        assert_true(binding->is_gone || !is_dropped);
        assert_int_equal(binding->value != NULL, takes_value(grant->kind) && !binding->is_gone);
    }
}

TEST(no_mix_of_flags_widens_the_plan_or_the_policy)
{
    uint64_t seed = 5;
    unsigned accepted = 0;

    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        const struct plan plan = random_plan(&arena, &seed);
        const struct policy policy = random_policy(&seed);
        const struct launch_flags flags = random_flags(&arena, &plan, &seed);
        struct permit permit;
        struct error err;

        if (!permit_narrow(&arena, &plan, &policy, &flags, &permit, &err))
            continue;
        accepted++;
        for (size_t i = 0; i < LIMIT_COUNT; i++) {
            assert_true(permit.limits.value[i] > 0);
            assert_true(permit.limits.value[i] <= plan.limits.value[i]);
            assert_true(permit.limits.value[i] <= policy.run_caps.value[i]);
        }
        assert_true(policy.allows_emulation || !flags.emulate);
        assert_string_equal(permit.command.items[0], "/program");
        assert_true(plan.takes_arguments || permit.command.count == 1);
        check_grants(&plan, &flags, &permit);
    }
    assert_in_range(accepted, ROUNDS / 5, ROUNDS - ROUNDS / 5);
}

static bool try_flags(struct arena *arena, const char *limits, const char *binds,
                      const char *without, struct permit *permit, struct error *err)
{
    static struct grant grants[] = {{.name = "logs", .kind = GRANT_INPUT},
                                    {.name = "level", .kind = GRANT_ENV},
                                    {.name = "api", .kind = GRANT_EGRESS}};
    static const struct plan plan = {.limits.value = {2000, GIB, GIB, LIMIT_NONE, GIB, GIB},
                                     .grants = {grants, COUNT_OF(grants), 0}};
    struct policy policy = policy_default();
    struct launch_flags flags = {.limits = strings_split(arena, limits, " "),
                                 .binds = strings_split(arena, binds, " "),
                                 .without = strings_split(arena, without, " ")};

    return permit_narrow(arena, &plan, &policy, &flags, permit, err);
}

TEST(flags_take_effect)
{
    AUTO_ARENA struct arena arena = {0};
    struct permit permit;
    struct error err;

    assert_succeeds(try_flags(&arena, "cpus=0.5 time=90s", "logs=a=b level=", "api", &permit, &err),
                    &err);
    assert_int_equal(permit.limits.millicpus, 500);
    assert_int_equal(permit.limits.time_ms, 90000);
    assert_int_equal(permit.limits.memory, GIB);
    assert_string_equal(permit.bindings.items[0].value, "a=b");
    assert_string_equal(permit.bindings.items[1].value, "");
    assert_true(permit.bindings.items[2].is_gone);
}

TEST(each_mistake_is_named)
{
    static const char *const cases[][5] = {
        {"", "", "", "neither bound nor dropped: logs, level", "--bind logs=PATH --bind level="},
        {"", "log=x", "", "no grant named \"log\"", "its grants: logs"},
        {"", "", "network", "no grant named \"network\"", "logs, level, api"},
        {"", "logs=x logs=y", "", "logs twice", ""},
        {"", "logs=x", "logs", "logs twice", ""},
        {"", "logs=", "", "--bind logs=PATH", ""},
        {"", "logs=~/logs", "", "a ~ that no shell expanded", "full path"},
        {"", "api=example.org:443", "", "takes no value", ""},
        {"cpus=3", "", "", "only lowers, and cpus is already 2", ""},
        {"memory=none", "", "", "only lowers", ""},
        {"memory=256", "", "", "memory is \"256\", which has no unit", "256"},
        {"cpu=1", "", "", "no limit named \"cpu\"", "its limits: cpus"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct permit permit;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails_with(try_flags(&arena, cases[i][0], cases[i][1], cases[i][2], &permit, &err),
                          &err, cases[i][3]);
        assert_contains(err.help, cases[i][4]);
    }
    assert_fails_with(try_flags(&arena, "", "hunter2", "", &permit, &err), &err, "--bind needs");
    assert_null(strstr(err.message, "hunter2"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_mix_of_flags_widens_the_plan_or_the_policy),
        cmocka_unit_test(flags_take_effect),
        cmocka_unit_test(each_mistake_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
