/* Counting signatures: who must have said what before an image boots. */
#include <ctype.h>

#include "tests/support/keys.h"
#include "tests/support/unit.h"
#include "verify/trust.h"

/*
 * A letter is a key. In lower case it says built, and in upper case rebuilt. "!" makes the
 * signature before it void, and "'" gives its key another id.
 */
static struct signatures signatures_of(struct arena *arena, const char *letters)
{
    struct signatures signatures = {0};
    struct signature *last = arena_new(arena, struct signature);

    for (; *letters; letters++) {
        if (*letters == '!') {
            last->fault = "forged";
        } else if (*letters == '\'') {
            last->key.id[0]++;
        } else {
            last = list_push(arena, &signatures);
            last->key = test_key((uint8_t)tolower(*letters)).public;
            last->statement.claim = isupper(*letters) ? CLAIM_REBUILT : CLAIM_BUILT;
        }
    }
    return signatures;
}

static struct public_keys keys_of(struct arena *arena, const char *letters)
{
    struct public_keys keys = {0};

    for (; *letters; letters++)
        *list_push(arena, &keys) = test_key((uint8_t)*letters).public;
    return keys;
}

/* "o" is the user's own key, "r" is revoked, "h" is a host key, and "u" is unknown. */
static bool boots(const char *trusted, uint64_t require, const char *letters, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct signatures signatures = signatures_of(&arena, letters);
    struct policy policy = policy_default();
    const char *rule = NULL;

    policy.keys = keys_of(&arena, trusted);
    policy.own_keys = keys_of(&arena, "o");
    policy.revoked_keys = keys_of(&arena, "r");
    policy.host_keys = keys_of(&arena, "h");
    policy.require = require;
    policy.uses_default_rule = require == 0;
    return trust_decide(&arena, &policy, &(struct digest){0}, &signatures, &rule, err);
}

TEST(signatures_count_by_distinct_keys_with_one_builder)
{
    static const struct {
        const char *trusted;
        uint64_t require;
        const char *signatures;
        bool boots;
    } cases[] = {
        {"", 0, "o", true},       {"", 0, "O", true},        {"", 0, "", false},
        {"", 0, "u", false},      {"", 0, "o!", false},      {"ab", 0, "a", false},
        {"ab", 0, "aB", true},    {"ab", 0, "AB", true},     {"ab", 0, "aBu", true},
        {"ab", 0, "ab", false},   {"ab", 0, "aa", false},    {"ab", 0, "aA", false},
        {"ab", 0, "AA", false},   {"ab", 0, "aA'", false},   {"aa", 0, "aA", false},
        {"ab", 0, "aU", false},   {"ab", 0, "aB!", false},   {"ab", 0, "abB", true},
        {"ar", 0, "aR", false},   {"ah", 0, "aH", false},    {"a", 1, "a", true},
        {"a", 1, "o", false},     {"o", 1, "o", true},       {"ao", 2, "o", false},
        {"ao", 2, "oA", true},    {"abc", 3, "aBC", true},   {"abc", 3, "abC", false},
        {"abc", 3, "aBB", false}, {"abc", 3, "aABb", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err = {.kind = ERROR_UNTRUSTED};

        if (boots(cases[i].trusted, cases[i].require, cases[i].signatures, &err) != cases[i].boots)
            unit_fail("\"%s\" under the keys \"%s\"", cases[i].signatures, cases[i].trusted);
        assert_int_equal(err.kind, ERROR_UNTRUSTED);
    }
}

TEST(a_refusal_gives_each_signature_its_standing)
{
    struct error err;

    assert_fails_with(boots("ar", 0, "aRUb!", &err), &err, "has 1 that counts");
    assert_contains(err.message, "(trusted) says built");
    assert_contains(err.message, "(revoked) says rebuilt");
    assert_contains(err.message, "(unknown) says rebuilt");
    assert_contains(err.message, "void: forged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_count_by_distinct_keys_with_one_builder),
        cmocka_unit_test(a_refusal_gives_each_signature_its_standing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
