/* Policy files, and the promise that a user's can only narrow the system's. */
#include "base/text.h"
#include "tests/support/keys.h"
#include "tests/support/samples.h"
#include "verify/trust.h"

#define KEY_COUNT 4

TEST(the_sample_gives_every_field)
{
    AUTO_ARENA struct arena arena = {0};
    struct policy policy;
    struct error err;

    assert_succeeds(policy_parse(&arena, sample_read(&arena, "policy-1.json"), &policy, &err),
                    &err);
    assert_int_equal(policy.keys.count, 2);
    assert_int_equal(policy.require, 2);
    assert_int_equal(policy.revoked_images.count, 1);
    assert_false(policy.uses_default_rule || policy.allows_emulation);
    assert_int_equal(policy.run_caps.millicpus, 500);
    assert_int_equal(policy.run_caps.io, 100 * MIB);
    assert_true(policy.run_caps.scratch == LIMIT_NONE);
    assert_int_equal(policy.node_caps.runs, 20);
    assert_int_equal(policy.run_traffic.bytes, GIB);
    assert_int_equal(policy.destination_traffic.rate, 100);
    assert_int_equal(policy.private_ranges.items[0].prefix_length, 96 + 16);
    assert_true(policy.proxy_resolves && strings_contain(&policy.fallbacks, "cpus"));
}

TEST(a_slip_is_an_error_and_never_a_wider_policy)
{
    static const char *const cases[][2] = {
        {"", "line 1"},
        {"[]", "an object is needed"},
        {"{\"requires\": 2}", "\"requires\" is unknown"},
        {"{\"require\": 0}", "no image boots unsigned"},
        {"{\"require\": \"2\"}", "whole number"},
        {"{\"emulation\": \"false\"}", "true or false"},
        {"{\"emulation\": false, \"emulation\": true}", "emulation"},
        {"{\"revoked\": \"sha256:0\"}", "an array"},
        {"{\"revoked\": [\"sha256:0\"]}", "item 1 of \"revoked\""},
        {"{\"keys\": [\"builder.pub\"]}", "no public key"},
        {"{\"caps\": {\"memory\": \"1GiB\"}}", "\"memory\" is unknown"},
        {"{\"caps\": {\"run\": {\"ram\": \"1GiB\"}}}", "\"ram\" is unknown"},
        {"{\"caps\": {\"run\": 4}}", "an object is needed"},
        {"{\"caps\": {\"run\": {\"memory\": 1024}}}", "has no unit"},
        {"{\"caps\": {\"run\": {\"memory\": null}}}", "a string"},
        {"{\"caps\": {\"run\": {\"io\": \"1MiB\"}}}", "does not end with /s"},
        {"{\"caps\": {\"node\": {\"runs\": 0}}}", "not above zero"},
        {"{\"fallbacks\": [\"jail\"]}", "neither cpus nor memory"},
        {"{\"private\": [\"10.0.0.1/8\"]}", "bits set beyond"},
        {"{\"private\": [\"10.0.0.0/33\"]}", "no address range"},
        {"{\"private\": [\"10/8\"]}", "no address range"},
        {"{\"private\": [\"0.0.0.0/\"]}", "no address range"},
        {"{\"proxy\": \"socks5://proxy\"}", "http://HOST:PORT"},
        {"{\"monitor\": \"QEMU\"}", "neither qemu nor builtin"},
        {"{\"monitor\": null}", "a string"},
        {"{\"format\": 2}", "it has format 2"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct policy policy;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(policy_parse(&arena, bytes_of_text(cases[i][0]), &policy, &err), &err,
                          cases[i][1]);
}

static const char *const ranges[] = {"10.0.0.0/8", "10.0.0.0/16", "10.1.0.0/16", "fd00::/8"};

static struct policy random_policy(struct arena *arena, const struct public_key *keys,
                                   uint64_t *seed)
{
    struct policy policy = policy_default();
    struct error err;

    policy.require = unit_random(seed, 4);
    policy.uses_default_rule = policy.require == 0;
    policy.allows_emulation = unit_random(seed, 2);
    policy.monitor = (const char *[]){NULL, "qemu", "builtin"}[unit_random(seed, 3)];
    policy.run_caps.memory = unit_random(seed, 2) ? LIMIT_NONE : 1 + unit_random(seed, 9);
    policy.proxy = unit_random(seed, 2) ? arena_text(arena, "http://proxy.example.org:1") : NULL;
    policy.proxy_resolves = unit_random(seed, 2);
    policy.lists_keys = unit_random(seed, 4);
    policy.lists_private_ranges = policy.lists_fallbacks = unit_random(seed, 2);
    if (policy.lists_fallbacks && unit_random(seed, 2))
        *list_push(arena, &policy.fallbacks) = "cpus";
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (policy.lists_keys && unit_random(seed, 4))
            *list_push(arena, &policy.keys) = keys[i];
        if (unit_random(seed, 12) == 0)
            *list_push(arena, &policy.revoked_keys) = keys[i];
        if (policy.lists_private_ranges && unit_random(seed, 2))
            assert_succeeds(
                address_range_parse(ranges[i], list_push(arena, &policy.private_ranges), &err),
                &err);
    }
    return policy;
}

static bool reaches(const struct policy *policy, const char *address)
{
    struct address_range one;
    struct error err;

    assert_succeeds(address_range_parse(address, &one, &err), &err);
    LIST_EACH (range, &policy->private_ranges)
        if (address_range_contains(range, one.address))
            return true;
    return false;
}

static bool boots(struct arena *arena, const struct policy *policy,
                  const struct signatures *signatures)
{
    const char *rule = NULL;
    struct error err;

    return trust_decide(arena, policy, &(struct digest){0}, signatures, &rule, &err);
}

TEST(narrowing_allows_nothing_new)
{
    static const char *const addresses[] = {"10.0.0.1", "10.1.0.1", "10.2.0.1", "fd00::1"};
    struct public_key keys[KEY_COUNT];
    unsigned booted = 0;
    uint64_t seed = 3;

    for (uint8_t i = 0; i < KEY_COUNT; i++)
        keys[i] = test_key(i).public;
    for (unsigned round = 0; round < 3000; round++) {
        AUTO_ARENA struct arena arena = {0};
        struct policy system = random_policy(&arena, keys, &seed);
        struct policy user = random_policy(&arena, keys, &seed);
        struct signatures signatures = {0};

        *list_push(&arena, &system.own_keys) = keys[0];
        struct policy both = system;
        policy_narrow(&arena, &both, &user);
        for (uint64_t count = unit_random(&seed, 6); count > 0; count--)
            *list_push(&arena, &signatures) =
                (struct signature){.key = keys[unit_random(&seed, KEY_COUNT)],
                                   .statement.claim = unit_random(&seed, 2) != 0};

        booted += boots(&arena, &both, &signatures);
        assert_true(boots(&arena, &both, &signatures) <= boots(&arena, &system, &signatures));
        assert_true(both.require >= user.require && both.proxy == system.proxy);
        assert_true(both.proxy_resolves <= system.proxy_resolves);
        assert_true(both.allows_emulation == (system.allows_emulation && user.allows_emulation));
        assert_true(both.run_caps.memory == SMALLER(system.run_caps.memory, user.run_caps.memory));
        assert_ptr_equal(both.monitor, system.monitor ? system.monitor : user.monitor);
        assert_true(both.fallbacks.count <= system.fallbacks.count);
        LIST_EACH (key, &user.revoked_keys)
            assert_true(keys_contain(&both.revoked_keys, key));
        for (size_t i = 0; i < COUNT_OF(addresses); i++)
            assert_int_equal(reaches(&both, addresses[i]),
                             reaches(&system, addresses[i]) &&
                                 (!user.lists_private_ranges || reaches(&user, addresses[i])));
    }
    assert_true(booted > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_gives_every_field),
        cmocka_unit_test(a_slip_is_an_error_and_never_a_wider_policy),
        cmocka_unit_test(narrowing_allows_nothing_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
