/* How long hutch waits for a server, and that it always stops. */
#include "builder/fetch/retry.h"

#include "tests/support/unit.h"

static uint64_t seconds_in_all(enum retry_cause cause, bool is_patient)
{
    struct retry_case facts = {cause, 1, 0, is_patient};
    uint64_t total = 0;

    for (uint64_t delay = 0; retry_decide(&facts, &delay); facts.attempts++) {
        assert_in_range(facts.attempts, 1, 20);
        assert_in_range(delay, 1, 60000);
        total += delay;
    }
    return total / 1000;
}

TEST(patience_depends_on_the_cause_and_the_place)
{
    assert_int_equal(seconds_in_all(RETRY_NEVER, true), 0);
    assert_int_equal(seconds_in_all(RETRY_FAULT, false), 1);
    assert_int_equal(seconds_in_all(RETRY_NO_CONTACT, true), 1);
    assert_int_equal(seconds_in_all(RETRY_RATE, false), 63);
    assert_int_equal(seconds_in_all(RETRY_RATE, true), 303);
    assert_int_equal(seconds_in_all(RETRY_FAULT, true), 303);
}

TEST(retry_after_is_obeyed_up_to_a_limit)
{
    uint64_t delay = 0;

    assert_true(retry_decide(&(struct retry_case){RETRY_RATE, 1, 60, false}, &delay));
    assert_int_equal(delay, 60000);
    assert_false(retry_decide(&(struct retry_case){RETRY_RATE, 1, 61, false}, &delay));
    assert_true(retry_decide(&(struct retry_case){RETRY_RATE, 1, 600, true}, &delay));
    assert_int_equal(delay, 600000);
    assert_false(retry_decide(&(struct retry_case){RETRY_RATE, 1, UINT64_MAX, true}, &delay));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patience_depends_on_the_cause_and_the_place),
        cmocka_unit_test(retry_after_is_obeyed_up_to_a_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
