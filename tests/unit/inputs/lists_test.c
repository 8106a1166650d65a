/* Requirements files, wheels' names, package-lock.json, image names and addresses. */
#include <string.h>

#include "base/text.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"
#include "builder/inputs/git_address.h"
#include "builder/inputs/npm_registry.h"
#include "builder/inputs/wheel.h"
#include "builder/registry/registry.h"
#include "spec/pins/python_list.h"
#include "tests/support/unit.h"

#define HEX "00000000000000000000000000000000000000000000000000000000000000a"
#define COMMIT "0123456789012345678901234567890123456789"
#define HASH "--hash=sha256:" HEX

static bool parse(struct arena *arena, struct bytes text, struct requirements *out,
                  struct error *err)
{
    *out = (struct requirements){0};
    return requirements_add(arena, text, out, err);
}

TEST(requirements_are_read_as_their_tools_write_them)
{
    static const char text[] = "\xef\xbb\xbf# made by a tool\r\n"
                               "--index-url https://me:${TOKEN}@example.org/simple\r\n"
                               "--find-links \u03c4\u03c1\u03bf\u03c7\u03bf\u03af\r\n"
                               "Zope.Thing[a, b]==1.0 ; python_version < '3.14' \\\r\n"
                               "    " HASH "2 \\\r\n"
                               "\t" HASH "1\r\n"
                               "    # via something\r\n"
                               "b @ https://example.org/b-1-py3-none-any.whl#x " HASH "3";
    AUTO_ARENA struct arena arena = {0};
    struct requirements parsed;
    struct error err;

    assert_succeeds(parse(&arena, bytes_of_text(text), &parsed, &err), &err);
    assert_int_equal(parsed.list.count, 2);
    assert_string_equal(parsed.list.items[0].name, "zope-thing");
    assert_string_equal(parsed.list.items[0].extras, "[a, b]");
    assert_string_equal(parsed.list.items[0].version, "1.0");
    assert_string_equal(parsed.list.items[0].marker, "python_version < '3.14'");
    assert_string_equal(strings_join(&arena, &parsed.list.items[0].hashes, " "), HEX "1 " HEX "2");
    assert_string_equal(parsed.list.items[1].url, "https://example.org/b-1-py3-none-any.whl#x");
}

TEST(folders_commits_and_local_archives_are_read)
{
    static const char text[] = "-e .\r\n"
                               "--editable=file:libs/a%20b#egg=a\n"
                               "./\u03b2 c[fast] ; os_name == 'posix'\n"
                               "far @ git+ssh://git@example.org/far@" COMMIT "#subdirectory=py\n"
                               "wheels/My_Lib-1-py3-none-any.whl " HASH "1\n"
                               "-r more lists.txt\n-c limits.txt\n--no-binary A_b,c\n";
    AUTO_ARENA struct arena arena = {0};
    struct requirements parsed;
    struct error err;

    assert_succeeds(parse(&arena, bytes_of_text(text), &parsed, &err), &err);
    const struct requirement *read = parsed.list.items;
    assert_int_equal(parsed.list.count, 5);
    assert_true(read[0].kind == REQUIREMENT_FOLDER && read[0].is_editable && !read[2].is_editable);
    assert_string_equal(read[0].path, ".");
    assert_string_equal(read[1].path, "libs/a b");
    assert_string_equal(read[2].path, "./\u03b2 c");
    assert_string_equal(read[2].marker, "os_name == 'posix'");
    assert_string_equal(read[3].url, "ssh://git@example.org/far");
    assert_string_equal(read[3].commit, COMMIT);
    assert_string_equal(read[3].subdirectory, "py");
    assert_int_equal(read[4].kind, REQUIREMENT_ARCHIVE);
    assert_string_equal(read[4].name, "my-lib");
    assert_string_equal(strings_join(&arena, &parsed.includes, "|"), "more lists.txt");
    assert_string_equal(strings_join(&arena, &parsed.no_binary, "|"), "a-b|c");
}

/* Each file includes one with a longer name. */
static bool read_endless(struct arena *arena, const void *context, const char *path,
                         struct bytes *text_out, struct error *err)
{
    (void)context;
    (void)err;
    *text_out = bytes_of_text(arena_printf(arena, "-r %sx", path));
    return true;
}

TEST(other_tools_locks_and_endless_includes_are_refused)
{
    static const struct {
        enum lock_input_kind kind;
        const char *path, *advice;
    } cases[] = {
        {LOCK_INPUT_PIP, "a/poetry.lock", "poetry export"},
        {LOCK_INPUT_PIP, "Pipfile.lock", "pipenv requirements --hash"},
        {LOCK_INPUT_PIP, "pyproject.toml", "uv lock"},
        {LOCK_INPUT_NPM, "a/yarn.lock", "npm install --package-lock-only"},
        {LOCK_INPUT_NPM, "pnpm-lock.yaml", "npm install --package-lock-only"},
    };
    const struct pins_reader reader = {read_endless, NULL};
    AUTO_ARENA struct arena arena = {0};
    struct python_list list;
    const char *revision = NULL;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct lock_input input = {cases[i].kind, cases[i].path, .ref = ""};
        assert_false(pins_revision(&arena, &reader, &input, &revision, &err));
        assert_non_null(strstr(err.help, cases[i].advice));
    }
    assert_fails_with(python_list_load(&arena, &reader, "a", &list, &err), &err, "more than 64");
}

TEST(loose_requirements_are_refused)
{
    static const char *const cases[][2] = {
        {"\na>=1 " HASH "1", "line 2: \"a\" is not pinned"},
        {"a==1.* " HASH "1", "is not pinned"},
        {"a==1", "a has no --hash"},
        {"a==1 --hash=md5:00", "a has no --hash"},
        {"a==1 " HASH, "64 digits"},
        {"a\xc2\xa0==1 " HASH "1", "a no-break space (U+00A0)"},
        {"a==1 ; os_name == \u201cposix\u201d " HASH "1", "a curly quote (U+201C)"},
        {"caf\xe9==1 " HASH "1", "is not ASCII (U+00E9)"},
        {"-i\xc2\xa0https://me:secret@example.org/", "it holds a no-break space"},
        {"-f \u2018wheels\u2019", "a curly quote"},
        {"a @ https://example.org/a.whl?X-Amz-Signature=1 " HASH "1", "in its query"},
        {"--config-settings a=b", "does not take the option --config-settings"},
        {"-e file:///home/me/a", "a path of one machine"},
        {"a @ git+https://example.org/a@v1", "all the digits of a commit"},
        {"a @ git+https://token@example.org/a@" COMMIT, "holds a login"},
        {"https://example.org/main.zip " HASH "1", "has no project's name"},
        {"./a-1-py3-none-any.whl", "a has no --hash"},
        {"-r https://me:secret@example.org/a", "holds a login"},
        {"-i https://me:secret@example.org/", "https://example.org/ holds a login"},
        {"a @ https://token@example.org/a.whl " HASH "1", "holds a login"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct requirements parsed;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(parse(&arena, bytes_of_text(cases[i][0]), &parsed, &err), &err,
                          cases[i][1]);
    assert_fails_with(parse(&arena, (struct bytes){"a\0b\0", 4}, &parsed, &err), &err, "UTF-16");
}

static size_t score(const char *ending)
{
    AUTO_ARENA struct arena arena = {0};
    struct wheel_target target = wheel_target_of(
        &arena, "3.13", strings_split(&arena, "cp313-cp313-new cp39-abi3-old py3-none-any", " "));
    struct wheel_name name;

    assert_true(wheel_parse_name(&arena, arena_printf(&arena, "a-1%s", ending), &name));
    return wheel_score(&name, &target);
}

TEST(wheels_rank_by_their_best_tag_and_above_sources)
{
    static const char *const best_first[] = {"-cp313-cp313-other.new.whl", "-7-cp39-abi3-old.whl",
                                             "-py2.py3-none-any.whl", ".tar.gz"};

    for (size_t i = 0; i < COUNT_OF(best_first); i++)
        assert_true(score(best_first[i]) >
                    (i + 1 < COUNT_OF(best_first) ? score(best_first[i + 1]) : 0));
    assert_int_equal(score("-cp313-abi3-new.whl"), 0);
    assert_true(wheel_same_version("1.0.0", "1"));
    assert_false(wheel_same_version("1.10", "1.1"));
}

static bool parse_entry(struct arena *arena, const char *entry, struct package_lock *lock,
                        struct error *err)
{
    const char *text = arena_printf(arena, "{\"lockfileVersion\": 3, \"packages\": {%s}}", entry);

    return package_lock_parse(arena, bytes_of_text(text), (struct npm_choice){0}, lock, err);
}

TEST(npm_entries_that_cannot_be_pinned_are_refused)
{
    static const char *const cases[][2] = {
        {"\"node_modules/a\": {\"link\": true, \"resolved\": \"../a\"}", "not within the project"},
        {"\"../a/node_modules/b\": {\"version\": \"1\"}", "outside the project"},
        {"\"node_modules/a\": {\"resolved\": \"git+https://token@example.org/a\"}", "login"},
        {"\"node_modules/a\": {\"resolved\": \"git+ssh://example.org/a\"}", "nor a commit"},
        {"\"node_modules/a\": {\"version\": \"1\", \"integrity\": \"md5-AA==\"}", "no SHA-512"},
        {"\"node_modules/../a\": {\"version\": \"1\"}", "not a package's name"},
        {"\"node_modules/a\": {\"version\": \"1/../x\"}", "not a version"},
        {"\"node_modules/a\": {\"dev\": true, \"resolved\": \"https://a:b@example.org\"}", "login"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct package_lock lock;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(parse_entry(&arena, cases[i][0], &lock, &err), &err, cases[i][1]);
}

static const char *login_for(const struct npm_registry *registry, const char *url)
{
    struct http_request request = {.url = url};
    struct error err;

    assert_succeeds(npm_registry_log_in(registry, "@team/b", &request, &err), &err);
    return request.authorization;
}

TEST(an_npm_login_is_only_for_its_own_registry)
{
    AUTO_ARENA struct arena arena = {0};
    struct npm_registry registry = {.job = &(struct input_job){.arena = &arena}};

    settings_parse(&arena, "; a comment\r\n//example.org/a/:_authToken = \"secret\"\r\n",
                   &registry.own);
    assert_string_equal(login_for(&registry, "https://example.org/a/b.tgz"), "Bearer secret");
    assert_null(login_for(&registry, "https://example.org/ab/b.tgz"));
    assert_null(login_for(&registry, "https://example.org.example.net/a/"));

    settings_parse(&arena, "@team:registry=https://example.org/a\n", &registry.own);
    assert_string_equal(login_for(&registry, "https://example.org/ab/b.tgz"), "Bearer secret");
    assert_null(login_for(&registry, "https://example.org:444/ab/b.tgz"));
    assert_null(login_for(&registry, "http://example.org/a/b.tgz"));
}

TEST(git_addresses)
{
    static const char *const remote[] = {"https://example.org/a::b", "git@example.org:a/-b",
                                         "ssh://me@[::1]:22/a", "[::1]:a", "git://example.org/a"};
    static const char *const refused[] = {"ext::sh",
                                          "fd::3",
                                          "hg::https://example.org",
                                          "ftp://example.org/a",
                                          "-oA=b:c",
                                          "me@-oA=b:c",
                                          "[-oA]:c",
                                          "ssh://%2doA=b/c",
                                          "::a",
                                          "file://host/a",
                                          "ssh:///a",
                                          "https://example.org/a\nb"};
    AUTO_ARENA struct arena arena = {0};
    const char *path = NULL;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(remote); i++) {
        assert_succeeds(git_address_check(&arena, remote[i], &path, &err), &err);
        assert_null(path);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_fails_with(git_address_check(&arena, refused[i], &path, &err), &err,
                          "not an address");
    assert_succeeds(git_address_check(&arena, "file:///a%20b", &path, &err), &err);
    assert_string_equal(path, "/a b");
    assert_succeeds(git_address_check(&arena, "./a:b", &path, &err), &err);
    assert_string_equal(path, "./a:b");
}

TEST(image_names)
{
    static const char *const refused[][2] = {
        {"python:3.13", "does not begin with a registry's host"},
        {"team/app", "does not begin with a registry's host"},
        {"example.org/App", "malformed repository"},
        {"example.org/a/../b", "malformed repository"},
        {"example.org/a:", "malformed tag"},
        {"example.org/a@sha256:0", "64 digits"},
        {"me:secret@example.org/a", "\"example.org/a\" holds a login"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct reference reference;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_fails_with(reference_parse(&arena, refused[i][0], &reference, &err), &err,
                          refused[i][1]);
    assert_succeeds(reference_parse(&arena, "127.0.0.1:5/a/b:1@sha256:" HEX "1", &reference, &err),
                    &err);
    assert_string_equal(reference.repository, "a/b");
    assert_string_equal(reference.version, "sha256:" HEX "1");
    assert_true(reference_is_on_loopback(&reference));
    assert_false(reference_is_on_loopback(&(struct reference){.host = "127.0.0.1.example.org"}));
    assert_string_equal(registry_challenge_parameter(
                            &arena, "Bearer realm=\"x,scope=no\",scope=\"a:b,c\"", "scope"),
                        "a:b,c");
}

TEST(a_login_in_a_query_is_found)
{
    static const char *const cases[][2] = {
        {"https://example.org/a?v=1&private_token=x", "private_token"},
        {"https://example.org/a?se=1&sig=x#top", "sig"},
        {"https://example.org/a?token=${TOKEN}", "none"},
        {"https://example.org/a?tokenizer=bpe&token=&design=1", "none"},
        {"https://example.org/a#b?token=x", "none"},
        {"folder?token=x", "none"},
    };
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *name = url_secret_parameter(&arena, cases[i][0]);
        assert_string_equal(name ? name : "none", cases[i][1]);
    }
}

TEST(addresses_are_shown_without_secrets)
{
    assert_string_equal(url_shown("https://me:p@ss?@example.org/a@b?token=1#x").s,
                        "https://example.org/a@b");
    assert_true(url_same_origin("https://EXAMPLE.org:443/a", "https://me@example.org/b"));
    assert_false(url_same_origin("https://example.org", "http://example.org"));
    assert_false(url_same_origin("https://example.org", "https://example.org:444"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requirements_are_read_as_their_tools_write_them),
        cmocka_unit_test(folders_commits_and_local_archives_are_read),
        cmocka_unit_test(other_tools_locks_and_endless_includes_are_refused),
        cmocka_unit_test(loose_requirements_are_refused),
        cmocka_unit_test(wheels_rank_by_their_best_tag_and_above_sources),
        cmocka_unit_test(npm_entries_that_cannot_be_pinned_are_refused),
        cmocka_unit_test(an_npm_login_is_only_for_its_own_registry),
        cmocka_unit_test(git_addresses),
        cmocka_unit_test(image_names),
        cmocka_unit_test(a_login_in_a_query_is_found),
        cmocka_unit_test(addresses_are_shown_without_secrets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
