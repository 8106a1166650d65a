/* A plan reads back as it was written, and whatever the launcher could not rely on is refused. */
#include "tests/support/samples.h"
#include "verify/plan.h"

TEST(format_2_is_written_back_and_format_1_has_none_of_its_members)
{
    static const char *const faults[][2] = {
        {"\"format\": 2", "\"format\": 1"},
        {"\"/app\"", "\"/app/..\""},
        {"\"kind\": \"input\"", "\"kind\": \"workspace\", \"size\": 1"},
        {"\"grace_ms\": 20000", "\"grace_ms\": 60001"},
        {"\"for\": \"api\"", "\"for\": \"rpc\""},
        {"\"query\"", "\"header\": \"X\", \"query\""},
    };
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer written = {0};
    struct bytes text = sample_read(&arena, "plan-2.json");
    struct plan plan;
    struct error err;

    assert_succeeds(plan_parse(&arena, text, &plan, &err), &err);
    assert_true(plan_grace(&plan) == 20000 && plan_grant(&plan, "rpc")->is_passthrough);
    plan_write(&plan, &written);
    assert_string_equal(buffer_text(&written), text.data);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_false(
            plan_parse(&arena, sample_edit(&arena, text, faults[i][0], faults[i][1]), &plan, &err));
}

TEST(the_sample_is_written_back_byte_for_byte)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer written = {0};
    struct bytes text = sample_read(&arena, "plan-1.json");
    struct plan plan;
    struct error err;

    assert_succeeds(plan_parse(&arena, text, &plan, &err), &err);
    assert_int_equal(plan.limits.millicpus, 500);
    assert_int_equal(plan.grants.count, GRANT_WORKSPACE); /* each kind of format 1 */
    assert_int_equal(plan_grant(&plan, "web")->port, 8080);
    assert_string_equal(plan_grant(&plan, "token")->egress, "api");
    assert_int_equal(plan_band(&plan, "observe")->grants.count, 4);
    plan_write(&plan, &written);
    assert_string_equal(buffer_text(&written), text.data);

    text = sample_edit(&arena, text, "\"time_ms\": 600000", "\"time_ms\": null");
    assert_succeeds(plan_parse(&arena, text, &plan, &err), &err);
    assert_true(plan.limits.time_ms == LIMIT_NONE);
}

TEST(each_broken_promise_is_refused)
{
    static const char *const edits[][3] = {
        {"\"format\": 1", "\"format\": 3", "it has format 3"},
        {"\"format\": 1", "\"format\": 1, \"qemu\": []", "\"qemu\" is unknown"},
        {"\"sample\"", "\"../sample\"", "\"name\" can't be"},
        {"\"sample\"", "\"<b>\"", "\"name\" can't be"},
        {"\"TZ=UTC\"", "\"TZ\"", "not NAME=value"},
        {"\"memory\": 268435456", "\"memory\": null", "\"memory\" must be"},
        {"\"millicpus\": 500", "\"millicpus\": 0", "can't be 0"},
        {"\"listen\"", "\"device\"", "kind is unknown"},
        {"8080", "65536", "can't be 65536"},
        {"8080", "80, \"path\": \"/x\"", "\"path\" is unknown"},
        {"\"/cache\"", "\"/cache/../etc\"", "\"path\" can't be"},
        {"\"/cache\"", "\"cache\"", "\"path\" can't be"},
        {"\"/cache\"", "\"/\"", "\"path\" can't be"},
        {"LOG_LEVEL", "A=B", "\"variable\" can't be"},
        {"\"cache\"", "\"api\"", "two grants are named api"},
        {"\"cache\"", "\"..\"", "\"name\" can't be"},
        {"\"act\"", "\"observe\"", "two bands are named observe"},
        {"\"web\"]", "\"root\"]", "root, which is no grant"},
        {"\"for\": \"api\"", "\"for\": \"web\"", "no egress grant"},
        {"\"rate_period_ms\": 1000", "\"rate_period_ms\": 0", "no period"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = sample_read(&arena, "plan-1.json");
    struct plan plan;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_fails_with(
            plan_parse(&arena, sample_edit(&arena, text, edits[i][0], edits[i][1]), &plan, &err),
            &err, edits[i][2]);
}

static bool parses_with_grants(enum grant_kind kind, size_t count, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer written = {0};
    struct plan plan;

    assert_succeeds(plan_parse(&arena, sample_read(&arena, "plan-1.json"), &plan, err), err);
    plan.grants.count = plan.bands.count = 0;
    for (size_t i = 0; i < count; i++)
        *list_push(&arena, &plan.grants) =
            (struct grant){arena_printf(&arena, "g%zu", i), kind, .path = "/x", .size = 1};
    plan_write(&plan, &written);
    return plan_parse(&arena, buffer_bytes(&written), &plan, err);
}

TEST(grants_and_volumes_are_bounded)
{
    struct error err;

    assert_succeeds(parses_with_grants(GRANT_INPUT, PLAN_GRANTS_MAX, &err), &err);
    assert_fails_with(parses_with_grants(GRANT_INPUT, PLAN_GRANTS_MAX + 1, &err), &err,
                      "more than");
    assert_succeeds(parses_with_grants(GRANT_VOLUME, PLAN_VOLUMES_MAX, &err), &err);
    assert_fails_with(parses_with_grants(GRANT_VOLUME, PLAN_VOLUMES_MAX + 1, &err), &err,
                      "more than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_2_is_written_back_and_format_1_has_none_of_its_members),
        cmocka_unit_test(the_sample_is_written_back_byte_for_byte),
        cmocka_unit_test(each_broken_promise_is_refused),
        cmocka_unit_test(grants_and_volumes_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
