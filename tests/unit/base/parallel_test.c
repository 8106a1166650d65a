/* Tasks in parallel: each runs once, and a failure reads as it would from a loop. */
#include <stdatomic.h>
#include <unistd.h>

#include "base/parallel.h"
#include "tests/support/unit.h"

#define TASKS 10000

/* Ten seconds, in milliseconds: only a broken parallel_each() makes a task wait so long. */
#define PATIENCE 10000

static bool count_run(void *runs, size_t index, struct error *err __attribute__((unused)))
{
    ((atomic_uint *)runs)[index]++;
    return true;
}

TEST(each_task_runs_once)
{
    static atomic_uint runs[TASKS + 1];
    struct error err;

    assert_succeeds(parallel_each(0, count_run, runs, &err), &err);
    assert_succeeds(parallel_each(TASKS, count_run, runs, &err), &err);
    for (size_t i = 0; i <= TASKS; i++)
        assert_int_equal(runs[i], i < TASKS);
}

/* Every task fails, and the first only after another has. */
static bool fail_first_last(void *context, size_t index, struct error *err)
{
    atomic_uint *failed = context;

    for (unsigned waited = 0; index == 0 && *failed == 0 && waited < PATIENCE; waited++)
        usleep(1000);
    if (index == 0)
        usleep(10000);
    ++*failed;
    return error_set(err, ERROR_FAILED, "task %zu failed", index);
}

TEST(the_error_is_the_first_task_s_and_the_rest_are_not_started)
{
    atomic_uint failed = 0;
    struct error err;

    assert_fails_with(parallel_each(TASKS, fail_first_last, &failed, &err), &err, "task 0 failed");
    assert_in_range(failed, 2, parallel_processors() + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(the_error_is_the_first_task_s_and_the_rest_are_not_started),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
