/* Which changes to a plan count as widening it. Each is checked in both directions. */
#include "builder/report/facts.h"
#include "builder/report/phrases.h"
#include "tests/support/samples.h"

static bool widens(struct arena *arena, const struct plan *from, const struct plan *to)
{
    struct facts before = {.arena = arena};
    struct facts after = {.arena = arena};
    struct changes changes = {0};

    facts_of_plan(&before, from);
    facts_of_plan(&after, to);
    facts_compare(&before, &after, &changes);
    assert_int_equal(changes.count > 0, from != to);
    LIST_EACH (change, &changes)
        if (change->widens)
            return true;
    return false;
}

static struct plan plan_of(struct arena *arena, struct bytes text)
{
    struct plan plan;
    struct error err;

    assert_succeeds(plan_parse(arena, text, &plan, &err), &err);
    return plan;
}

TEST(each_edit_widens_in_the_right_direction)
{
    static const struct {
        const char *old, *new;
        bool widens, undoing_widens;
    } edits[] = {
        {"\"arguments\": true", "\"arguments\": false", false, true},
        {"\"memory\": 268435456", "\"memory\": 268435457", true, false},
        {"\"time_ms\": 600000", "\"time_ms\": null", true, false},
        {"org:443\"", "org:443\", \"evil.example.org:443\"", true, false},
        {"org:443", "org:80", true, true},
        {"[\"GET /v1/*\"]", "[]", true, false},
        {"\"GET /v1/*\"", "\"GET /v1/*\", \"POST /v1/*\"", true, false},
        {"\"rate_count\": 10", "\"rate_count\": 0", true, false},
        {"\"rate_period_ms\": 1000", "\"rate_period_ms\": 60000", false, true},
        {"\"size\": 16777216", "\"size\": 16777217", true, false},
        {"\"ttl_ms\": 300000", "\"ttl_ms\": 300001", true, false},
        {"https://api", "https://other", true, true},
        {"8080", "8081", true, true},
        {"\"logs\", \"token\"", "\"logs\", \"token\", \"web\"", true, false},
        {"\"grants\": [", "\"grants\": [{\"kind\": \"input\", \"name\": \"a\", \"path\": \"/a\"},",
         true, false},
        {"TZ=UTC", "TZ=EET", false, false},
        {"two words", "two\", \"words", false, false},
    };
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = sample_read(&arena, "plan-1.json");
    struct plan sample = plan_of(&arena, text);

    assert_false(widens(&arena, &sample, &sample));
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        struct plan edited = plan_of(&arena, sample_edit(&arena, text, edits[i].old, edits[i].new));

        if (widens(&arena, &sample, &edited) != edits[i].widens ||
            widens(&arena, &edited, &sample) != edits[i].undoing_widens)
            unit_fail("from %s to %s", edits[i].old, edits[i].new);
    }
}

TEST(losing_the_bands_or_starting_in_a_wider_one_widens)
{
    AUTO_ARENA struct arena arena = {0};
    struct plan sample = plan_of(&arena, sample_read(&arena, "plan-1.json"));
    struct plan swapped = sample;
    struct plan without = sample;

    swapped.bands.items = (struct band[]){sample.bands.items[1], sample.bands.items[0]};
    without.bands.count = 0;
    assert_true(widens(&arena, &sample, &swapped) && widens(&arena, &sample, &without));
    assert_false(widens(&arena, &swapped, &sample) || widens(&arena, &without, &sample));
}

TEST(passthrough_more_quota_and_any_move_of_a_secret_widen)
{
    AUTO_ARENA struct arena arena = {0};
    const struct {
        struct grant plain, changed;
        bool widens, undoing_widens;
        const char *shown;
    } pairs[] = {
        {{"a", .kind = GRANT_EGRESS},
         {"a", GRANT_EGRESS, .is_passthrough = true},
         true,
         false,
         "unread"},
        {{"a", .kind = GRANT_EGRESS},
         {"a", GRANT_EGRESS, .quota = 5},
         false,
         true,
         "at most 5 requests"},
        {{"a", GRANT_EGRESS, .quota = 5},
         {"a", GRANT_EGRESS, .quota = 6},
         true,
         false,
         "6 requests"},
        {{"a", .kind = GRANT_SECRET},
         {"a", GRANT_SECRET, .header = "X-Token"},
         true,
         true,
         "in the header X-Token"},
        {{"a", .kind = GRANT_SECRET},
         {"a", GRANT_SECRET, .query = "key"},
         true,
         true,
         "parameter key"},
        {{"a", .kind = GRANT_SECRET},
         {"a", GRANT_SECRET, .prefix = "sk-"},
         false,
         false,
         "starts with sk-"},
    };
    const struct plan sample = plan_of(&arena, sample_read(&arena, "plan-1.json"));

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct grant grants[] = {pairs[i].plain, pairs[i].changed};
        struct plan plain = sample, changed = sample;

        plain.grants.items = &grants[0];
        changed.grants.items = &grants[1];
        plain.grants.count = changed.grants.count = 1;
        assert_int_equal(widens(&arena, &plain, &changed), pairs[i].widens);
        assert_int_equal(widens(&arena, &changed, &plain), pairs[i].undoing_widens);
        grants[1].egress = grants[1].variable = "b";
        assert_contains(phrase_grant(&arena, &grants[1]), pairs[i].shown);
    }
}

TEST(losing_a_grant_beneath_a_wildcard_widens)
{
    AUTO_ARENA struct arena arena = {0};
    struct grant grants[] = {
        {"all", GRANT_EGRESS, .destinations = {(const char *[]){"*.example.org:443"}, 1, 1}},
        {"api", GRANT_EGRESS, .destinations = {(const char *[]){"a.api.example.org:443"}, 1, 1}},
    };
    struct plan both = plan_of(&arena, sample_read(&arena, "plan-1.json"));

    both.grants.items = grants;
    both.grants.count = COUNT_OF(grants);
    struct plan wide = both, narrow = both;
    wide.grants.count = narrow.grants.count = 1;
    narrow.grants.items++;
    assert_true(widens(&arena, &both, &wide));
    assert_false(widens(&arena, &both, &narrow));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_edit_widens_in_the_right_direction),
        cmocka_unit_test(passthrough_more_quota_and_any_move_of_a_secret_widen),
        cmocka_unit_test(losing_a_grant_beneath_a_wildcard_widens),
        cmocka_unit_test(losing_the_bands_or_starting_in_a_wider_one_widens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
