/* The kit's packed form, and the kits that hutch ships. */
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/kit/kit.h"
#include "tests/support/unit.h"

static const char *in_repository(struct arena *arena, const char *name)
{
    return path_join(arena, getenv("REPO"), name);
}

TEST(the_sample_opens_and_packs_to_the_same_bytes)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = in_repository(&arena, "tests/samples/kit-1.kit");
    struct strings packages;
    struct kit kit, again;
    struct bytes sample;
    struct error err;

    assert_succeeds(file_read(&arena, path, KIT_SIZE_MAX, &sample, &err), &err);
    assert_succeeds(kit_parse(&arena, sample, &kit, &err), &err);
    assert_string_equal(digest_hex(&kit.digest).s,
                        "11f431543f57772fef3e8d0a4e424c03654a52f201e3bb7133c511716c55a010");
    assert_succeeds(kit_packages(&arena, &kit, "init", &packages, &err), &err);
    assert_string_equal(strings_join(&arena, &packages, " "), "gcc musl-dev");
    assert_fails_with(kit_packages(&arena, &kit, "other", &packages, &err), &err,
                      "has no steps/other.packages");

    struct kit_files reversed = {0};
    for (size_t i = kit.files.count; i > 0; i--)
        *list_push(&arena, &reversed) = kit.files.items[i - 1];
    assert_succeeds(kit_pack(&arena, &reversed, &again, &err), &err);
    assert_string_equal(again.packed.data, sample.data);
}

TEST(malformed_kits_are_refused)
{
    static const char *const cases[][2] = {
        {"", "does not begin"},
        {"hutch-kit 2\n", "has format 2"},
        {"hutch-kit 1\n1 a\n\xff\n", "not UTF-8"},
        {"hutch-kit 1\na\n", "lacks its size"},
        {"hutch-kit 1\n01 a\nx\n", "lacks its size"},
        {"hutch-kit 1\n2 a\nx\n", "stated size"},
        {"hutch-kit 1\n18446744073709551615 a\nx\n", "stated size"},
        {"hutch-kit 1\n0 b\n\n0 a\n\n", "out of order"},
        {"hutch-kit 1\n0 a\n\n0 a\n\n", "repeated"},
        {"hutch-kit 1\n0 a/../b\n\n", "can't be the name"},
        {"hutch-kit 1\n0 /a\n\n", "can't be the name"},
        {"hutch-kit 1\n0 a/\n\n", "can't be the name"},
        {"hutch-kit 1\n0 -a\n\n", "can't be the name"},
        {"hutch-kit 1\n0 a b\n\n", "can't be the name"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct kit kit;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(kit_parse(&arena, bytes_of_text(cases[i][0]), &kit, &err), &err,
                          cases[i][1]);
}

TEST(the_current_kit_is_the_repository_s_files)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes content;
    struct error err;
    struct kit kit;

    assert_succeeds(kit_current(&arena, &kit, &err), &err);
    assert_non_null(kit_find(&kit, "guest/wire.h"));
    assert_non_null(kit_find(&kit, "kernels/base.config"));
    assert_non_null(kit_find(&kit, "steps/kernel.sh"));
    LIST_EACH (file, &kit.files) {
        bool is_at_top =
            text_starts_with(file->name, "guest/") || text_starts_with(file->name, "kernels/");
        const char *folder = is_at_top ? "." : "builder/kit";
        const char *path = in_repository(&arena, path_join(&arena, folder, file->name));

        assert_succeeds(file_read(&arena, path, KIT_SIZE_MAX, &content, &err), &err);
        assert_int_equal(content.size, file->content.size);
        assert_string_equal(content.data, file->content.data);
    }
}

TEST(the_current_kit_and_each_released_one_are_shipped_and_no_other)
{
    AUTO_ARENA struct arena arena = {0};
    struct digest digest = digest_of(bytes_of_text("hutch-kit 1\n"));
    struct kit current, kit;
    struct strings names;
    struct error err;

    assert_fails_with(kit_shipped(&arena, &digest, &kit, &err), &err, "does not ship");
    assert_succeeds(kit_current(&arena, &current, &err), &err);
    assert_succeeds(kit_shipped(&arena, &current.digest, &kit, &err), &err);

    assert_succeeds(
        folder_list(&arena, in_repository(&arena, "builder/kit/released"), &names, &err), &err);
    LIST_EACH (name, &names) {
        if (!text_ends_with(*name, ".kit"))
            continue;
        assert_true(digest_parse_hex(arena_copy(&arena, *name, strlen(*name) - 4), &digest));
        assert_succeeds(kit_shipped(&arena, &digest, &kit, &err), &err);
        assert_true(digest_equal(&kit.digest, &digest));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_opens_and_packs_to_the_same_bytes),
        cmocka_unit_test(malformed_kits_are_refused),
        cmocka_unit_test(the_current_kit_is_the_repository_s_files),
        cmocka_unit_test(the_current_kit_and_each_released_one_are_shipped_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
