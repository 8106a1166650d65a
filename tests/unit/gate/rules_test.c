/* Names, patterns and paths: what matches, and above all what does not. */
#include "launch/gate/rules.h"

#include "tests/support/unit.h"

static bool host_matches(const char *pattern_text, const char *name)
{
    struct destination_pattern pattern;
    struct host_name host;

    assert_true(pattern_parse(pattern_text, &pattern));
    return host_parse(bytes_of_text(name), &host) && pattern_matches_host(&pattern, &host);
}

TEST(names_match_whole_labels)
{
    assert_true(host_matches("example.org:1", "EXAMPLE.org."));
    assert_false(host_matches("example.org:1", "a.example.org"));
    assert_false(host_matches("example.org:1", "example.org.."));
    assert_true(host_matches("*.example.org:1", "a.example.org"));
    assert_true(host_matches("*.example.org:1", "a.b.Example.org."));
    assert_false(host_matches("*.example.org:1", "example.org"));
    assert_false(host_matches("*.example.org:1", ".example.org"));
    assert_false(host_matches("*.example.org:1", "anexample.org"));
    assert_false(host_matches("*.example.org:1", "a.example.org.example.net"));
    assert_false(host_matches("*.example.org:1", "example.net/.example.org"));
    assert_false(host_matches("*.example.org:1", "a,DNS:b.example.org"));
}

TEST(only_dotted_decimal_is_an_address)
{
    const char *const disguised[] = {"0x7f.1", "2130706433", "127.1", "0177.0.0.1", "::1"};
    struct destination_pattern pattern;
    struct host_name host;

    for (size_t i = 0; i < COUNT_OF(disguised); i++)
        assert_false(host_parse(bytes_of_text(disguised[i]), &host));
    assert_true(host_matches("192.0.2.1:1", "192.0.2.1"));
    assert_false(pattern_parse("example.org", &pattern));
    assert_false(pattern_parse("example.org:65536", &pattern));
    assert_false(pattern_parse("*:443", &pattern));
}

TEST(paths_get_their_normal_form)
{
    const char *const pairs[][2] = {
        {"/a/b/c/./../../g", "/a/g"}, {"/a/..", "/"},
        {"/../../a", "/a"},           {"/a/.", "/a/"},
        {"/%7e%41%2f", "/~A%2F"},     {"/a//b/", "/a//b/"},
        {"/a/%2E%2e/b", "/b"},        {"/a\\b\xc3", "/a%5Cb%C3"},
        {"/.../..a", "/.../..a"},
    };
    const char *const malformed[] = {"", "a", "/%", "/%4", "/%zz", "/a b", "/a#b"};
    struct path path = {0};

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_true(path_parse(bytes_of_text(pairs[i][0]), &path));
        assert_string_equal(buffer_text(&path.normal), pairs[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(path_parse(bytes_of_text(malformed[i]), &path));
    path_free(&path);
}

TEST(paths_match_in_every_reading)
{
    const struct {
        const char *pattern, *path;
        bool matches;
    } cases[] = {
        {"/v1/*", "/v1/", true},
        {"/v1/*", "/v1/a/b", true},
        {"/v1/*", "/v1/@scope%2fname", true},
        {"/v1/*", "/v1", false},
        {"/v1/*", "/V1/a", false},
        {"/v1/*", "/v1%2Fa", false},
        {"/v1/*", "/v1/..%2fa", false},
        {"/v1/*", "/v1/..%5ca", false},
        {"/v1/*", "/v1/%252e%252e/a", false},
        {"/v1/*", "/v1/%25%32%65./a", false},
        {"/v1/*", "/v1/..;x/a", false},
        {"/v1/*", "/v1/..%20/a", false},
        {"/v1/*", "/v1/a%00", false},
        {"/a/*/c", "/a/b/c", true},
        {"/a/*/c", "/a/b/b/c", false},
        {"/a/*/c", "/a/b%2Fb/c", false},
        {"/a/*/c", "/a//c", false},
        {"/a/*/c", "/a/b%3F/c", false},
        {"/a/*/c", "/a/b/c/", false},
        {"/a/*.whl", "/a/b.whl.whl", true},
        {"/a/b%2fb/c", "/a/b%2Fb/c", true},
    };
    struct path pattern = {0};
    struct path path = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(path_parse(bytes_of_text(cases[i].pattern), &pattern));
        assert_true(path_parse(bytes_of_text(cases[i].path), &path));
        if (path_matches(&pattern, &path) != cases[i].matches)
            unit_fail("%s against %s", cases[i].path, cases[i].pattern);
    }
    path_free(&pattern);
    path_free(&path);
}

static struct strings one(struct arena *arena, const char *text)
{
    struct strings strings = {0};

    *list_push(arena, &strings) = text;
    return strings;
}

/* Whatever is in force, a verdict rests only on grants in force, and a secret only on its own. */
TEST(no_set_of_grants_lets_a_secret_stray)
{
    enum { READ, WRITE, TOKEN, COUNT };
    AUTO_ARENA struct arena arena = {0};
    struct grant grants[COUNT] = {
        {"read", GRANT_EGRESS, .destinations = one(&arena, "*.example.org:443")},
        {"write", GRANT_EGRESS, .destinations = one(&arena, "api.example.org:443"),
         .requests = one(&arena, "POST /a")},
        {"token", GRANT_SECRET, .egress = "write"},
    };
    struct plan plan = {.grants = {grants, COUNT, COUNT}};
    struct destination api = {{"api.example.org"}, 443};
    struct path path = {0};
    struct rules rules;
    struct error err;

    assert_succeeds(rules_compile(&arena, &plan, &rules, &err), &err);
    assert_true(path_parse(bytes_of_text("/a"), &path));
    assert_int_equal(rules_secrets_for(&rules, &api), GRANT_BIT(TOKEN));
    assert_int_equal(rules_secrets_for(&rules, &(struct destination){{"b.example.org"}, 443}), 0);
    for (unsigned bits = 0; bits < 1U << (COUNT + 3); bits++) {
        bool posts = bits & 8, has_secret = bits & 16, is_encrypted = bits & 32;
        struct request_facts facts = {
            posts ? "POST" : "GET", &path, has_secret ? GRANT_BIT(TOKEN) : 0,
            is_encrypted,           false, false};
        bool may_write = posts && (bits & GRANT_BIT(WRITE));

        rules.active = bits % 8;
        struct verdict verdict = rules_request(&rules, &api, &facts);
        assert_int_equal(verdict.is_allowed,
                         has_secret ? may_write && is_encrypted && (bits & GRANT_BIT(TOKEN))
                                    : may_write);
        assert_int_equal(verdict.uses & ~rules.active, 0);
        assert_int_equal(verdict.uses != 0, verdict.is_allowed);
    }
    path_free(&path);
    rules_free(&rules);
}

/* Whatever is in force, and in whichever order the plan has them. */
TEST(the_most_specific_grant_decides)
{
    const char *const patterns[] = {"*.example.org:443", "*.b.example.org:443",
                                    "a.b.example.org:443"};
    const char *const hosts[] = {"c.example.org", "c.b.example.org", "a.b.example.org"};
    enum { COUNT = COUNT_OF(patterns) };

    for (size_t shift = 0; shift < COUNT; shift++) {
        AUTO_ARENA struct arena arena = {0};
        struct grant *grants = arena_array(&arena, COUNT + 1, sizeof *grants);
        struct plan plan = {.grants = {grants, COUNT + 1, COUNT + 1}};
        struct rules rules;
        struct error err;

        grants[COUNT] = (struct grant){"other-port", GRANT_EGRESS,
                                       .destinations = one(&arena, "c.example.org:80")};
        for (size_t i = 0; i < COUNT; i++)
            grants[(i + shift) % COUNT] =
                (struct grant){patterns[i], GRANT_EGRESS, .destinations = one(&arena, patterns[i]),
                               .is_passthrough = i == 1};
        assert_succeeds(rules_compile(&arena, &plan, &rules, &err), &err);
        for (rules.active = 0; rules.active < GRANT_BIT(COUNT + 1); rules.active++) {
            for (size_t i = 0; i < COUNT; i++) {
                const struct grant *decider = &grants[(i + shift) % COUNT];
                bool is_active = rules.active & GRANT_BIT((i + shift) % COUNT);
                struct destination to = {.port = 443};

                assert_true(host_parse(bytes_of_text(hosts[i]), &to.host));
                assert_ptr_equal(rules_connect(&rules, &to).grant, decider);
                assert_int_equal(rules_connect(&rules, &to).is_allowed, is_active);
                assert_ptr_equal(rules_reader(&rules, &to), is_active && i != 1 ? decider : NULL);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_whole_labels),
        cmocka_unit_test(only_dotted_decimal_is_an_address),
        cmocka_unit_test(paths_get_their_normal_form),
        cmocka_unit_test(paths_match_in_every_reading),
        cmocka_unit_test(the_most_specific_grant_decides),
        cmocka_unit_test(no_set_of_grants_lets_a_secret_stray),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
