/* Reading shell scripts without running them. */
#include "base/text.h"
#include "builder/dpkg/script.h"
#include "tests/support/unit.h"

/* The arguments of each call of `x`, with '?' for what is unknown. */
static const char *calls_of_x(struct arena *arena, const char *script)
{
    struct script_commands commands = script_read(arena, script, "configure");
    struct strings calls = {0};

    LIST_EACH (command, &commands)
        if (text_equal(command->words.items[0], "x"))
            *list_push(arena, &calls) = strings_join(arena, &command->words, "|");

    char *text = strings_join(arena, &calls, " ");
    for (char *at = text; (at = strchr(at, SCRIPT_UNKNOWN));)
        *at = '?';
    return text;
}

TEST(finds_commands)
{
    static const struct {
        const char *script, *calls;
    } cases[] = {
        {"x a \\\n  'b c' \"d e\" f\\ g # h", "x|a|b c|d e|f g"},
        {"x $1 >/dev/null 2>&1 || true; x b && x c", "x|configure x|b x|c"},
        {"if false; then x a; else x b; fi", "x|a x|b"},
        {"case $1 in\n configure|other) x a ;;\n *) x b ;;\nesac", "x|a x|b"},
        {"v='a b'\nfor i in $v c; do for j in 1 2\ndo x ${i}$j; done; done; x z",
         "x|a1 x|a2 x|b1 x|b2 x|c1 x|c2 x|z"},
        {"f() {\n local n=$1; shift\n x $n \"$@\"\n}\nf a b c\ng () { x never; }", "x|a|b|c"},
        {"x $(a (b) \")\") `c` $UNSET/d ${UNSET:-e} $DPKG_ROOT/f", "x|?|?|?/d|e|/f"},
        {"n=20; n=$(expr $n - 1); x $n", "x|20"},
        {"s=\"$s a\"; s=\"$s b\"; x $s", "x|?|a|b"},
        {"cat >f <<-'EOF'\n\tx don't\n\tEOF\nx after", "x|after"},
        {"x 'unfinished", "x|unfinished"},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(calls_of_x(&arena, cases[i].script), cases[i].calls);
}

TEST(ends_on_scripts_that_would_not)
{
    AUTO_ARENA struct arena arena = {0};

    assert_string_equal(calls_of_x(&arena, "x a; f() { f; f; f; f; }; f"), "x|a");
    assert_string_equal(calls_of_x(&arena, "x a; v=1; f() { v=$v$v$v$v$v$v; f; }; f"), "x|a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_commands),
        cmocka_unit_test(ends_on_scripts_that_would_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
