/* Package URLs, the inventory, the source's index and the sources bundle. */
#include <sys/mman.h>
#include <unistd.h>

#include "builder/image/inventory.h"
#include "builder/image/source.h"
#include "builder/inputs/purl.h"
#include "builder/ship/sources.h"
#include "tests/support/unit.h"

TEST(package_urls_follow_their_specification)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock_package package = {
        .name = "libstdc++6",
        .version = "1:14.2-1+b1",
        .source = "gcc-14",
        .source_version = "1:14.2-1",
        .path = "pool/main/g/gcc-14/libstdc++6_14.2-1+b1_amd64.deb",
    };

    assert_string_equal(purl_of_debian(&arena, &package),
                        "pkg:deb/debian/libstdc%2B%2B6@1:14.2-1%2Bb1"
                        "?arch=amd64&distro=debian-13&upstream=gcc-14%401:14.2-1");
    assert_string_equal(library_of_wheel(&arena, "Typing_Extensions-4.1-py3-none-any.whl").purl,
                        "pkg:pypi/typing-extensions@4.1");
    assert_string_equal(library_of_tarball(&arena, "node_modules/@a/b @a/b@1.0.0").purl,
                        "pkg:npm/%40a/b@1.0.0");
}

static struct inventory open_and_write_back(struct arena *arena, const char *name)
{
    AUTO_BUFFER struct buffer written = {0};
    AUTO_CLOSE int fd = memfd_create("inventory", MFD_CLOEXEC);
    struct inventory inventory;
    struct bytes sample;
    struct error err;

    assert_succeeds(file_read(arena, unit_sample(arena, name), MIB, &sample, &err), &err);
    assert_succeeds(inventory_parse(arena, sample, &inventory, &err), &err);
    assert_succeeds(inventory_write(&inventory, fd, &err), &err);
    lseek(fd, 0, SEEK_SET);
    assert_succeeds(fd_read_all(fd, MIB, &written, &err), &err);
    assert_string_equal(buffer_text(&written), sample.data);
    return inventory;
}

TEST(the_sample_inventories_open_and_are_written_back_unchanged)
{
    AUTO_ARENA struct arena arena = {0};
    struct inventory inventory = open_and_write_back(&arena, "inventory-1.json");

    assert_string_equal(inventory.kernel.profile, "minimal");
    assert_string_equal(inventory.parts.items[0].files.items[0].path, "/usr/bin/jq");
    assert_int_equal(inventory.parts.items[0].files.items[0].roles, FILE_EXECUTABLE);
    assert_string_equal(inventory.toolchain.items[0].steps.items[0], "kernel");

    inventory = open_and_write_back(&arena, "inventory-2.json");
    assert_string_equal(distro_label(&arena, &inventory.distro), "alpine-3.20.3");
    assert_string_equal(distro_label(&arena, &inventory.other_distro), "debian-13");
    assert_string_equal(inventory.kernel.source.name, "linux");
    assert_string_not_equal(inventory.kernel.release, inventory.kernel.source.version);
    assert_string_equal(inventory.parts.items[inventory.parts.count - 1].source.name, "tls");
    assert_string_equal(inventory.toolchain.items[0].kind, "toolchain");
}

TEST(the_sample_source_index_opens)
{
    AUTO_ARENA struct arena arena = {0};
    struct image_source source = SOURCE_INIT;
    struct bytes sample;
    struct error err;

    assert_succeeds(file_read(&arena, unit_sample(&arena, "source-1.json"), MIB, &sample, &err),
                    &err);
    assert_succeeds(source_parse_index(&arena, sample, &source, &err), &err);
    assert_int_equal(tree_find(source.local, "/app/run")->mode, 0755);
    assert_string_equal(map_get(&source.held_at, "/app/run"), "/usr/bin/run");
    assert_string_equal(tree_find(source.local, "/app/100%\xff")->target, "run");
}

TEST(a_source_index_can_not_climb_or_cut_a_name)
{
    static const struct {
        const char *entry, *message;
    } cases[] = {
        {"{\"path\": \"/a/../../b\"}", ".."},
        {"{\"path\": \"/a/%2e%2e/b\"}", ".."},
        {"{\"path\": \"/a%00b\"}", "malformed escape"},
        {"{\"path\": \"/a%2\"}", "malformed escape"},
        {"{\"path\": \"/a\", \"target\": \"/etc\"}, {\"path\": \"/a/b\"}", "link"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        const char *text = arena_printf(&arena, "{\"format\": 1, \"local\": [%s]}", cases[i].entry);
        struct image_source source = SOURCE_INIT;
        struct error err;

        assert_fails_with(source_parse_index(&arena, bytes_of_text(text), &source, &err), &err,
                          cases[i].message);
    }
}

TEST(the_sample_sources_bundle_opens)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = unit_sample(&arena, "sources-1.tar");
    struct lock_files wanted = {0};
    struct store store;
    struct error err;

    *list_push(&arena, &wanted) = (struct lock_file){"x", digest_of(bytes_of_text("x")), 1};
    assert_succeeds(store_open_at(&arena, "store", &store, &err), &err);
    assert_succeeds(sources_import(path, &wanted, &store, &err), &err);
    assert_succeeds(store_check(&store, &wanted.items[0].digest, &err), &err);

    *list_push(&arena, &wanted) = (struct lock_file){"y", digest_of(bytes_of_text("y")), 1};
    assert_fails_with(sources_import(path, &wanted, &store, &err), &err, "lacks y");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(package_urls_follow_their_specification),
        cmocka_unit_test(the_sample_inventories_open_and_are_written_back_unchanged),
        cmocka_unit_test(the_sample_source_index_opens),
        cmocka_unit_test(the_sample_sources_bundle_opens),
        cmocka_unit_test(a_source_index_can_not_climb_or_cut_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
