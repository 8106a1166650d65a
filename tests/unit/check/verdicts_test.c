/* How trials add up to a status, and that a guest's words stay text in the report. */
#include "check/verdicts.h"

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

static const char *summary_on(struct arena *arena, const char *signature, bool emulate)
{
    AUTO_BUFFER struct buffer text = {0};
    struct check check = {.arena = arena,
                          .monitor = &monitor_qemu,
                          .emulate = emulate,
                          .platform = platform_of(signature)};

    verdicts_put_summary(&check, &(struct assessments){0}, false, &text);
    return arena_text(arena, buffer_text(&text));
}

TEST(the_summary_says_what_a_nested_or_emulated_host_does_not_show)
{
    AUTO_ARENA struct arena arena = {0};

    assert_string_equal(summary_on(&arena, NULL, false), "The monitor was QEMU.\nIn all:\n");
    assert_string_equal(summary_on(&arena, "KVMKVMKVM", true), "The monitor was QEMU.\nIn all:\n");
    assert_contains(summary_on(&arena, "KVMKVMKVM", false), "virtual machine, under \"KVMKVMKVM\"");
    assert_contains(summary_on(&arena, "TCGTCGTCGTCG", false), "processor is emulated");
    assert_null(strchr(summary_on(&arena, "\033[2J", false), '\033'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worst_grade_sets_the_status),
        cmocka_unit_test(evidence_can_forge_no_verdict),
        cmocka_unit_test(the_summary_says_what_a_nested_or_emulated_host_does_not_show),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
