/* What every unit test includes: cmocka, checks for hutch's errors, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"

/* cmocka leaves a failed test by longjmp(), which analyzers don't see; abort() tells them. */
#define unit_fail(...) \
    do { \
        fail_msg(__VA_ARGS__); \
        abort(); \
    } while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))

/* $UNIT_TEST names the one test to run. */
__attribute__((constructor)) static void unit_pick_test(void)
{
    cmocka_set_test_filter(getenv("UNIT_TEST"));
}

/* CALL returns true; otherwise the test fails with ERR's message. */
#define assert_succeeds(call, err) \
    do { \
        if (!(call)) \
            unit_fail("%s failed: %s", #call, (err)->message); \
    } while (0)

/* CALL returns false, and ERR's message holds TEXT. */
#define assert_fails_with(call, err, text) \
    do { \
        if (call) \
            unit_fail("%s succeeded; expected \"%s\"", #call, (text)); \
        assert_contains((err)->message, (text)); \
    } while (0)

#define assert_contains(whole, part) \
    do { \
        if (!strstr((whole), (part))) \
            unit_fail("\"%s\" does not hold \"%s\"", (whole), (part)); \
    } while (0)

/* A number below BOUND from a xorshift generator. *SEED starts as any constant but 0. */
static inline uint64_t unit_random(uint64_t *seed, uint64_t bound)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed % bound;
}

/* The path of a file in tests/samples/. */
static inline const char *unit_sample(struct arena *arena, const char *name)
{
    const char *checkout = getenv("REPO");
    return arena_printf(arena, "%s/tests/samples/%s", checkout ? checkout : ".", name);
}
