/* Packages that dpkg-deb built, laid into one tree. */
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "builder/dpkg/packages.h"
#include "builder/tree/host.h"
#include "tests/support/trees.h"
#include "tests/support/unit.h"

static struct package_file build_package(struct arena *arena, const char *name, const char *fields,
                                         const char *listing)
{
    const char *folder = trees_scratch_folder(arena);
    struct package_file package = {name, .path = arena_printf(arena, "%s.deb", folder)};
    const char *control =
        arena_printf(arena, "Package: %s\nVersion: 1\nArchitecture: all\n%s", name, fields);
    struct node file = node_file(bytes_of_text(control), 0644, NULL);
    struct tree *tree = trees_parse(arena, listing, NULL);
    struct process_output output;
    struct bytes bytes;
    struct error err;

    assert_succeeds(tree_add(tree, "/DEBIAN/control", &file, 0, &err), &err);
    assert_succeeds(tree_write_folder(tree->top, folder, 0, &err), &err);
    assert_succeeds(
        process_capture(arena, (const char *[]){"dpkg-deb", "--nocheck", "-z1", "-b", folder, NULL},
                        (struct bytes){0}, MIB, &output, &err),
        &err);
    assert_succeeds(file_read(arena, package.path, MIB, &bytes, &err), &err);
    package.digest = digest_of(bytes);
    return package;
}

static bool install(struct arena *arena, struct package_file first, struct package_file second,
                    struct tree **tree_out, struct error *err)
{
    struct package_file both[] = {first, second};

    *tree_out = tree_new(arena);
    return packages_install(*tree_out, trees_scratch_folder(arena),
                            &(struct package_files){both, 2, 2}, err);
}

TEST(merges_usr_and_picks_the_best_alternative)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct tree *tree = NULL;
    struct package_file low =
        build_package(&arena, "low", "",
                      "/bin/low * 1\n/lib/low.so = 2\n"
                      "/DEBIAN/postinst * update-alternatives --install /usr/bin/awk awk /bin/low "
                      "5 --slave /usr/bin/only only /bin/low;"
                      "update-alternatives --install /usr/bin/awk awk /bin/absent 99");
    struct package_file high =
        build_package(&arena, "high", "",
                      "/usr/bin/high * 3\n"
                      "/DEBIAN/postinst * p=10; update-alternatives --quiet --install /usr/bin/awk "
                      "awk /usr/bin/high $p --slave /usr/bin/nawk nawk /usr/bin/high");

    assert_succeeds(install(&arena, low, high, &tree, &err), &err);
    assert_string_equal(tree_find(tree, "/lib")->target, "usr/lib");
    assert_string_equal(tree_find(tree, "/usr/lib/low.so")->origin->name, "low");
    assert_string_equal(tree_resolve(tree, "/bin/awk")->path, "/usr/bin/high");
    assert_string_equal(tree_resolve(tree, "/bin/nawk")->path, "/usr/bin/high");
    assert_null(tree_find(tree, "/usr/bin/only"));
}

TEST(scripts_only_add_names_for_what_is_shipped)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct tree *tree = NULL;
    struct package_file first =
        build_package(&arena, "first", "",
                      "/usr/share/a.conf = 1\n/etc/kept = 2\n"
                      "/DEBIAN/postinst * ucf /usr/share/a.conf /etc/a.conf; cp /usr/share/a.conf "
                      "/etc/kept; rm /etc/kept;"
                      "ln -sf a.conf /etc/b.conf; ln -s absent /etc/c.conf; ln -s a.conf /etc/$X; "
                      "ln -s /etc /../x");

    assert_succeeds(install(&arena, first, build_package(&arena, "second", "", ""), &tree, &err),
                    &err);
    assert_contains(
        trees_list(tree),
        "/bin -> usr/bin\n/etc/a.conf = 1\n/etc/b.conf -> a.conf\n/etc/kept = 2\n/lib ");
    assert_null(tree_find(tree, "/x"));
}

TEST(one_path_needs_one_owner)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct tree *tree = NULL;
    struct package_file plain = build_package(&arena, "plain", "", "/usr/bin/x * plain");
    struct package_file winners[] = {
        build_package(&arena, "heir", "Replaces: other, plain (<< 2)\n", "/bin/x * winner"),
        build_package(&arena, "diverter", "",
                      "/usr/bin/x * winner\n/DEBIAN/preinst * dpkg-divert --add /usr/bin/x"),
    };

    assert_fails_with(
        install(&arena, plain, build_package(&arena, "rival", "", "/bin/x * rival"), &tree, &err),
        &err,
        "two sources claim /usr/bin/x: a file from package plain, and a file from package rival");
    for (size_t i = 0; i < COUNT_OF(winners); i++) {
        assert_succeeds(install(&arena, plain, winners[i], &tree, &err), &err);
        assert_contains(trees_list(tree), "/usr/bin/x * winner");
        assert_succeeds(install(&arena, winners[i], plain, &tree, &err), &err);
        assert_contains(trees_list(tree), "/usr/bin/x * winner");
    }
}

TEST(names_a_broken_package)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct tree *tree = NULL;
    struct package_file whole = build_package(&arena, "whole", "", "/a = 1");
    struct package_file broken = build_package(&arena, "broken", "", "/b = 2");
    struct stat status;

    assert_int_equal(stat(broken.path, &status), 0);
    assert_int_equal(truncate(broken.path, status.st_size - 20), 0);
    assert_fails_with(install(&arena, whole, broken, &tree, &err), &err,
                      "package broken: its data.tar is cut short");
    broken.path = trees_save(&arena, bytes_of_text("<html>Not found</html>"));
    assert_fails_with(install(&arena, whole, broken, &tree, &err), &err,
                      "package broken: the archive is damaged");
}

TEST(a_package_in_the_store_is_checked_before_it_is_unpacked)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct tree *tree = NULL;
    struct package_file honest = build_package(&arena, "honest", "", "/a = 1");
    struct package_file other = build_package(&arena, "other", "", "/b = 2");
    struct store store;

    assert_succeeds(store_open_at(&arena, trees_scratch_folder(&arena), &store, &err), &err);
    struct package_file swapped =
        package_in_store(&arena, &store, &(struct lock_package){"swapped", .digest = {{1}}});
    assert_int_equal(link(other.path, swapped.path), 0);
    assert_fails_with(install(&arena, honest, swapped, &tree, &err), &err, "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_usr_and_picks_the_best_alternative),
        cmocka_unit_test(scripts_only_add_names_for_what_is_shipped),
        cmocka_unit_test(one_path_needs_one_owner),
        cmocka_unit_test(names_a_broken_package),
        cmocka_unit_test(a_package_in_the_store_is_checked_before_it_is_unpacked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
