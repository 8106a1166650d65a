/* How trials add up to a status, and that a guest's words stay text in the report. */
#include "cli/check/verdicts.h"

#include "tests/support/unit.h"

static int status_of(enum grade first, enum grade second)
{
    struct assessment items[] = {{.grade = first}, {.grade = second}};

    return assessments_status(&(struct assessments){items, 2, 2});
}

TEST(the_worst_grade_sets_the_status)
{
    assert_int_equal(status_of(GRADE_HOLDS, GRADE_HOLDS), 0);
    assert_int_equal(status_of(GRADE_EXCUSED, GRADE_HOLDS), 0);
    assert_int_equal(status_of(GRADE_UNTRIED, GRADE_EXCUSED), 2);
    assert_int_equal(status_of(GRADE_FAILS, GRADE_UNTRIED), 1);
    assert_string_equal(grade_verdict(GRADE_EXCUSED), "not shown");
    assert_string_equal(grade_verdict(GRADE_UNTRIED), "not shown");
}

TEST(evidence_can_forge_no_verdict)
{
    AUTO_BUFFER struct buffer text = {0};
    struct trial_result result = {property_grants.trials, GRADE_FAILS,
                                  "\033[2J\r`\n   scope           holds"};
    struct assessment assessment = {2, &property_grants, GRADE_FAILS, {&result, 1, 1}};

    verdicts_put_property(&assessment, false, &text);
    assert_null(strpbrk(text.data, "\033\r"));
    assert_null(strstr(text.data, "\n   scope"));
    assert_non_null(strstr(text.data, "\n   nothing         fails\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worst_grade_sets_the_status),
        cmocka_unit_test(evidence_can_forge_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
