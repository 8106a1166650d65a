/* Debian's versions, releases, indexes and mirrors. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "builder/debian/index.h"
#include "builder/debian/mirror.h"
#include "builder/debian/release.h"
#include "builder/debian/supplier.h"
#include "builder/debian/version.h"
#include "tests/support/unit.h"

#define GOOD "[GNUPG:] GOODSIG 1 Debian\n[GNUPG:] VALIDSIG 1\n"
#define MESSAGE "[GNUPG:] PLAINTEXT 74 0\n"

TEST(versions_ascend)
{
    static const char *const ascending[] = {
        "1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0-1+deb13u1",        "1.0-1+deb13u10", "1.0-2",
        "1.0a",  "1.0+",    "1.2", "1.10",  "99999999999999999999", "1:0.1-1-1",      "2:0",
    };

    for (size_t i = 0; i < COUNT_OF(ascending); i++)
        for (size_t j = 0; j < COUNT_OF(ascending); j++) {
            int order = debian_compare_versions(ascending[i], ascending[j]);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
    assert_int_equal(debian_compare_versions("0:1.01-0", "1.1"), 0);
}

static const char *random_version(struct arena *arena, uint64_t *seed)
{
    static const char *const pieces[] = {"0", "1", "10", "01", ".", "~", "+", "a", "Z", "-1"};
    const char *version = unit_random(seed, 8) ? "1" : "1:1";

    for (uint64_t count = unit_random(seed, 5); count > 0; count--)
        version = arena_printf(arena, "%s%s", version, pieces[unit_random(seed, COUNT_OF(pieces))]);
    return version;
}

TEST(versions_compare_as_for_dpkg)
{
    AUTO_ARENA struct arena arena = {0};
    struct process_output output;
    struct error err;
    uint64_t seed = 5;

    if (!process_find(&arena, "dpkg")) {
        print_message("dpkg is not installed\n");
        skip();
    }
    for (int i = 0; i < 150; i++) {
        const char *a = random_version(&arena, &seed), *b = random_version(&arena, &seed);
        int order = debian_compare_versions(a, b);
        const char *relation = order == 0 ? "eq" : order < 0 ? "lt" : "gt";
        const char *const arguments[] = {"dpkg", "--compare-versions", a, relation, b, NULL};
        assert_succeeds(process_capture(&arena, arguments, bytes_of_text(""), KIB, &output, &err),
                        &err);
        if (output.status != 0)
            unit_fail("dpkg does not agree that %s %s %s", a, relation, b);
    }
}

TEST(one_good_signature_is_needed_and_enough)
{
    struct error err;

    assert_succeeds(release_judge_signatures(MESSAGE GOOD "[GNUPG:] NO_PUBKEY 2\n", &err), &err);
    assert_fails_with(release_judge_signatures(MESSAGE "[GNUPG:] NO_PUBKEY 2\n", &err), &err,
                      "no key in force");
    assert_fails_with(
        release_judge_signatures(MESSAGE "[GNUPG:] EXPKEYSIG 1\n[GNUPG:] VALIDSIG 1\n", &err), &err,
        "no key in force");
    assert_fails_with(release_judge_signatures(MESSAGE GOOD "[GNUPG:] BADSIG 2\n", &err), &err,
                      "changed after it was signed");
    assert_fails_with(release_judge_signatures(MESSAGE GOOD MESSAGE, &err), &err, "not one whole");
    assert_fails_with(release_judge_signatures("", &err), &err, "not one whole");
}

TEST(a_malformed_release_is_refused)
{
    static const char *const cases[][2] = {
        {"Codename: trixie\n", "its Date"},
        {"Date: Thu, 24 Dec 2026 02:13:43 UTC\nValid-Until: soon\n", "its Valid-Until"},
        {"Date: Thu, 24 Dec 2026 02:13:43 UTC\nSHA256:\n abc 1 x\n", "not a SHA-256"},
        {"Codename: a\ncodename: b\n", "repeats a field"},
        {"<html>\n", "is not a field"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct release release;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(release_parse(&arena, bytes_of_text(cases[i][0]), &release, &err), &err,
                          cases[i][1]);
}

TEST(folded_fields_and_tabs_stay_in_their_columns)
{
    AUTO_BUFFER struct buffer table = {0};
    struct error err;

    assert_succeeds(index_tabulate(bytes_of_text("\nPackage: a\nDescription: x\n Version: 9\n"
                                                 "Version: 1\nDepends: b,\n\tc\nPre-Depends: d\n"),
                                   &table, &err),
                    &err);
    assert_string_equal(table.data, "a\t1\t\t\t\t\t\td,b,  c\t\t,\n");
    assert_fails_with(index_tabulate(bytes_of_text("Package: a\n"), &table, &err), &err, "lacks");
}

TEST(only_debians_own_archives_count_as_mirrors)
{
    static const char targets[] = "https://vendor.example.org/debian/ bookworm\n"
                                  "http://other.example.org/ubuntu/ noble-updates\n"
                                  "http://other.example.org/ubuntu/ noble-security\n"
                                  "http://example.org/debian-security/ bookworm-security\n"
                                  "http://example.org/debian/ bookworm-updates\n";
    AUTO_ARENA struct arena arena = {0};

    assert_string_equal(apt_pick_mirror(&arena, targets, false), "http://example.org/debian/");
    assert_string_equal(apt_pick_mirror(&arena, targets, true),
                        "http://example.org/debian-security/");
    assert_string_equal(apt_pick_mirror(&arena, "http://example.org/d/ sid Debian\n", false),
                        "http://example.org/d/");
    assert_null(apt_pick_mirror(&arena, "http://example.org/d/ sid Debian\n", true));
}

TEST(apts_logins_are_for_a_scheme_a_host_a_port_and_a_path)
{
    static const struct {
        const char *machine, *url;
        bool matches;
    } cases[] = {
        {"example.org", "https://example.org/debian/", true},
        {"example.org", "https://example.org:8443/debian/", true},
        {"example.org/deb", "https://example.org/debian/", true},
        {"http://example.org:81/debian/", "http://example.org:81/debian/", true},
        {"example.org", "http://example.org/debian/", false},
        {"http://example.org", "https://example.org/debian/", false},
        {"example.org", "https://example.org.example.net/debian/", false},
        {"example.org:443", "https://example.org/debian/", false},
        {"example.org:44", "https://example.org:443/debian/", false},
        {"example.org/deb/", "https://example.org/debian/", false},
        {"https://", "https://example.org/", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        const char *text = arena_printf(&arena,
                                        "machine other.example.org login a password machine\n"
                                        "machine %s\n\tlogin me note password \"open sesame\"\n"
                                        "machine later.example.org login b password c",
                                        cases[i].machine);
        struct apt_login login;

        assert_int_equal(apt_find_login(&arena, text, cases[i].url, &login), cases[i].matches);
        assert_string_equal(login.user, cases[i].matches ? "me" : "");
        assert_string_equal(login.password, cases[i].matches ? "open sesame" : "");
    }
}

TEST(contents_name_the_package_that_has_the_file_in_its_usual_place)
{
    static const char contents[] = "usr/bin/convert                      graphics/magick\n"
                                   "usr/lib/private/libq.so.1            libs/private\n"
                                   "usr/lib/x86_64-linux-gnu/libq.so.1   libs/quick,libs/other\n"
                                   "usr/lib/x86_64-linux-gnu/libq.so.10  libs/later\n";
    static const char *const cases[][2] = {
        {"libq.so.1", "quick"}, {"convert", "magick"}, {"/bin/convert", "magick"}, {"vert", NULL}};
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = memfd_create("contents", MFD_CLOEXEC);
    struct error err;

    assert_succeeds(fd_write(fd, contents, strlen(contents), &err), &err);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
        assert_true(text_equal(debian_search_contents(&arena, fd, cases[i][0]), cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_ascend),
        cmocka_unit_test(versions_compare_as_for_dpkg),
        cmocka_unit_test(one_good_signature_is_needed_and_enough),
        cmocka_unit_test(a_malformed_release_is_refused),
        cmocka_unit_test(folded_fields_and_tabs_stay_in_their_columns),
        cmocka_unit_test(only_debians_own_archives_count_as_mirrors),
        cmocka_unit_test(apts_logins_are_for_a_scheme_a_host_a_port_and_a_path),
        cmocka_unit_test(contents_name_the_package_that_has_the_file_in_its_usual_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
