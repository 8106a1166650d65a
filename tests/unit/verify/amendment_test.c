/* A policy amends only what a spec could have said, and a user's policy adds no amendment. */
#include "base/text.h"
#include "tests/support/unit.h"
#include "verify/policy.h"

#define IMAGE "sha256:5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a"

static bool amends(struct arena *arena, struct plan *plan, const char *words)
{
    struct amendment amendment;
    struct error err;

    assert_succeeds(
        amendment_parse(arena, arena_printf(arena, IMAGE " %s", words), &amendment, &err), &err);
    return amendment_apply(arena, &amendment, plan, &err);
}

TEST(it_fits_only_the_right_kind_of_grant)
{
    AUTO_ARENA struct arena arena = {0};
    struct grant grants[] = {
        {"logs", .kind = GRANT_INPUT},
        {"rpc", .kind = GRANT_EGRESS},
        {"api", .kind = GRANT_EGRESS},
        {"token", GRANT_SECRET, .egress = "api"},
        {"ruled", GRANT_EGRESS, .requests = strings_split(&arena, "GET /", ",")}};
    struct plan plan = {.grants = {grants, .count = COUNT_OF(grants)}};

    assert_false(
        amends(&arena, &plan, "api passthrough") || amends(&arena, &plan, "ruled passthrough") ||
        amends(&arena, &plan, "logs passthrough") || amends(&arena, &plan, "rpc include a") ||
        amends(&arena, &plan, "absent passthrough"));
    assert_true(amends(&arena, &plan, "rpc passthrough") &&
                amends(&arena, &plan, "logs include a b"));
    assert_true(grants[1].is_passthrough && !grants[2].is_passthrough && !grants[4].is_passthrough);
    assert_string_equal(grants[0].include.items[0], "a b");
}

TEST(a_user_can_only_take_amendments_away)
{
    static const char ours[] =
        "{\"amendments\": [\"" IMAGE " a passthrough\", \"" IMAGE " b passthrough\"]}";
    static const char theirs[] =
        "{\"amendments\": [\"" IMAGE " b passthrough\", \"" IMAGE " c passthrough\"]}";
    AUTO_ARENA struct arena arena = {0};
    struct policy system;
    struct policy user;
    struct error err;

    assert_succeeds(policy_parse(&arena, bytes_of_text(ours), &system, &err), &err);
    assert_succeeds(policy_parse(&arena, bytes_of_text(theirs), &user, &err), &err);
    policy_narrow(&arena, &system, &user);
    assert_int_equal(system.amendments.count, 1);
    assert_string_equal(system.amendments.items[0].grant, "b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fits_only_the_right_kind_of_grant),
        cmocka_unit_test(a_user_can_only_take_amendments_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
