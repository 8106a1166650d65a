/* Admission: exact sums, races, and launchers that die. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/confine/admission.h"
#include "tests/support/unit.h"

#define LEDGER "."

static struct error err;

static const struct node_caps one_run = {.runs = 1};

TEST(each_cap_refuses_by_name)
{
    const struct node_caps share = {1, 1500, 300 * MIB, 50 * MIB};
    const struct {
        struct node_caps caps;
        const char *message;
    } rows[] = {
        {{1, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE}, "caps runs at 1"},
        {{2, 2999, LIMIT_NONE, LIMIT_NONE}, "caps cpus at 2.999, other runs hold 1.5"},
        {{2, 3000, 599 * MIB, LIMIT_NONE}, "caps memory at 599MiB, other runs hold 300MiB"},
        {{2, 3000, 600 * MIB, 99 * MIB}, "caps io at 99MiB/s"},
    };
    const struct node_caps just_enough = {2, 3000, 600 * MIB, 100 * MIB};
    AUTO_CLOSE int first = -1;
    AUTO_CLOSE int second = -1;

    assert_succeeds(admission_claim(LEDGER, &just_enough, &share, NULL, 0, &first, &err), &err);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_fails_with(admission_claim(LEDGER, &rows[i].caps, &share, NULL, 0, &second, &err),
                          &err, rows[i].message);
    assert_succeeds(admission_claim(LEDGER, &just_enough, &share, NULL, 0, &second, &err), &err);
}

TEST(it_admits_exactly_what_fits_as_runs_come_and_go)
{
    const struct node_caps caps = {LIMIT_NONE, 8000, LIMIT_NONE, LIMIT_NONE};
    int claims[32];
    uint64_t shares[COUNT_OF(claims)] = {0};
    uint64_t seed = 5;
    uint64_t used = 0;

    memset(claims, -1, sizeof claims);
    for (unsigned step = 0; step < 2000; step++) {
        size_t slot = unit_random(&seed, COUNT_OF(claims));
        struct node_caps share = {.runs = 1, .millicpus = 1 + unit_random(&seed, 1000)};

        fd_close(&claims[slot]);
        used -= shares[slot];
        bool fits = used + share.millicpus <= caps.millicpus;
        assert_int_equal(admission_claim(LEDGER, &caps, &share, NULL, 0, &claims[slot], &err),
                         fits);
        shares[slot] = fits ? share.millicpus : 0;
        used += shares[slot];
    }
    for (size_t slot = 0; slot < COUNT_OF(claims); slot++)
        fd_close(&claims[slot]);
}

/* Waits for START to close, claims, reports whether that worked, and stays until it is killed. */
static pid_t racer(const struct node_caps *caps, const int start[2], int report)
{
    pid_t pid = fork();
    char admitted = 0;
    int claim = -1;

    if (pid != 0)
        return pid;
    alarm(120);
    if (close(start[1]) == 0 && read(start[0], &admitted, 1) == 0)
        admitted = admission_claim(LEDGER, caps, &one_run, NULL, 0, &claim, &err) ? 1 : 0;
    if (write(report, &admitted, 1) == 1)
        pause();
    _exit(1);
}

TEST(racers_fill_the_node_exactly_and_killed_ones_free_it)
{
    const struct node_caps caps = {3, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE};

    for (unsigned round = 0; round < 100; round++) {
        pid_t racers[6];
        int start[2];
        int report[2];
        unsigned admitted = 0;

        assert_int_equal(pipe(start) | pipe(report), 0);
        for (size_t i = 0; i < COUNT_OF(racers); i++)
            assert_true((racers[i] = racer(&caps, start, report[1])) > 0);
        close(start[1]);
        for (size_t i = 0; i < COUNT_OF(racers); i++) {
            char answer = 0;
            admitted += read(report[0], &answer, 1) == 1 && answer;
        }
        for (size_t i = 0; i < COUNT_OF(racers); i++)
            assert_true(kill(racers[i], SIGKILL) == 0 && waitpid(racers[i], NULL, 0) > 0);
        assert_int_equal(close(start[0]) | close(report[0]) | close(report[1]), 0);
        assert_int_equal(admitted, caps.runs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cap_refuses_by_name),
        cmocka_unit_test(it_admits_exactly_what_fits_as_runs_come_and_go),
        cmocka_unit_test(racers_fill_the_node_exactly_and_killed_ones_free_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
