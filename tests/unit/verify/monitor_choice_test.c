/* The choice of a monitor. */
#include "verify/monitor_choice.h"

#include "base/text.h"
#include "tests/support/unit.h"

TEST(with_no_wish_it_is_qemu)
{
    const char *name = NULL;
    struct error err;

    assert_succeeds(monitor_choose(&(struct monitor_wishes){0}, &name, &err), &err);
    assert_string_equal(name, "qemu");
}

TEST(a_refusal_names_those_that_disagree)
{
    static const struct {
        struct monitor_wishes wishes;
        const char *reason;
    } cases[] = {
        {{"builtin", .flag = "qemu"},
         "policy chooses the monitor builtin, and --monitor asks for qemu"},
        {{"qemu", .flag = "builtin"},
         "policy chooses the monitor qemu, and --monitor asks for builtin"},
        {{"builtin", .checkpoint = "qemu"},
         "that made it, qemu, and this host's policy chooses builtin"},
        {{.flag = "qemu", .checkpoint = "builtin"},
         "that made it, builtin, and --monitor chooses qemu"},
        {{"builtin", .emulate = true}, "--emulate needs QEMU, and this host's policy chooses"},
        {{.flag = "builtin", .emulate = true}, "--emulate needs QEMU, and --monitor chooses"},
        {{.checkpoint = "builtin", .emulate = true}, "needs QEMU, and the checkpoint chooses"},
        {{.checkpoint = "later"}, "the monitor \"later\" is neither qemu nor builtin"},
    };
    const char *name = NULL;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(monitor_choose(&cases[i].wishes, &name, &err), &err, cases[i].reason);
    assert_null(name);
}

TEST(a_monitor_is_chosen_exactly_if_nothing_asks_for_the_other)
{
    static const char *const names[] = {NULL, "qemu", "builtin"};

    for (unsigned i = 0; i < 3 * 3 * 3 * 2; i++) {
        const struct monitor_wishes wishes = {names[i % 3], names[i / 3 % 3], names[i / 9 % 3],
                                              i / 27};
        unsigned named = 1U << (i % 3) | 1U << (i / 3 % 3) | 1U << (i / 9 % 3);
        bool wants_qemu = (named & 1U << 1) || wishes.emulate;
        bool wants_builtin = named & 1U << 2;
        const char *name = NULL;
        struct error err;

        assert_int_equal(monitor_choose(&wishes, &name, &err), !(wants_qemu && wants_builtin));
        if (name)
            assert_string_equal(name, wants_builtin ? "builtin" : "qemu");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_wish_it_is_qemu),
        cmocka_unit_test(a_refusal_names_those_that_disagree),
        cmocka_unit_test(a_monitor_is_chosen_exactly_if_nothing_asks_for_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
