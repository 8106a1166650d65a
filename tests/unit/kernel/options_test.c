/* Which features and options a spec's kernel gets. */
#include "base/text.h"
#include "builder/kernel/options.h"
#include "tests/support/unit.h"

static struct kernel_choice choose(struct arena *arena, const char *profile, const char *features,
                                   const struct spec_grant *grant)
{
    struct spec spec = {.kernel = {profile, strings_split(arena, features, " ")}};
    struct kernel_choice choice;
    struct error err;
    struct kit kit;

    if (grant)
        *list_push(arena, &spec.grants) = *grant;
    assert_succeeds(kit_current(arena, &kit, &err), &err);
    assert_succeeds(kernel_choose(arena, &kit, &spec, &choice, &err), &err);
    return choice;
}

TEST(a_profile_is_only_a_list_of_features)
{
    AUTO_ARENA struct arena arena = {0};
    struct kernel_choice standard = choose(&arena, "standard", "sockets", NULL);
    struct kernel_choice spelt =
        choose(&arena, "minimal", "aio cgroups ext4 inotify overlay sockets sysctl", NULL);
    struct kernel_choice minimal = choose(&arena, "minimal", "", NULL);

    assert_string_equal(strings_join(&arena, &standard.options, " "),
                        strings_join(&arena, &spelt.options, " "));
    assert_true(strings_contain(&standard.options, "CONFIG_INET=y"));
    assert_false(strings_contain(&minimal.options, "CONFIG_NET=y"));
    assert_true(strings_contain(&minimal.options, "CONFIG_EROFS_FS=y"));
}

TEST(grants_bring_the_features_that_they_need)
{
    static const char *const needs[] = {
        [SPEC_GRANT_INPUT] = "",
        [SPEC_GRANT_OUTPUT] = "",
        [SPEC_GRANT_WORKSPACE] = "ext4 overlay",
        [SPEC_GRANT_VOLUME] = "ext4",
        [SPEC_GRANT_ENV] = "",
        [SPEC_GRANT_EGRESS] = "sockets",
        [SPEC_GRANT_SECRET] = "sockets",
        [SPEC_GRANT_IDENTITY] = "sockets",
        [SPEC_GRANT_LISTEN] = "sockets",
    };
    AUTO_ARENA struct arena arena = {0};

    for (unsigned kind = 0; kind < COUNT_OF(needs); kind++) {
        struct kernel_choice choice =
            choose(&arena, "minimal", "", &(struct spec_grant){.kind = kind});
        assert_string_equal(strings_join(&arena, &choice.features, " "), needs[kind]);
    }
}

TEST(a_feature_that_the_lock_s_kit_lacks_is_named)
{
    AUTO_ARENA struct arena arena = {0};
    struct spec spec = {.kernel = {"minimal", strings_split(&arena, "later", " ")}};
    struct kernel_choice choice;
    struct error err;
    struct kit kit;

    assert_succeeds(kit_current(&arena, &kit, &err), &err);
    assert_fails_with(kernel_choose(&arena, &kit, &spec, &choice, &err), &err, "\"later\"");
    assert_contains(err.help, "hutch lock --update");
}

TEST(no_feature_adds_modules_or_a_device_and_each_is_described)
{
    static const char *const forbidden[] = {"MODULE", "PCI", "ACPI", "VIRTIO", "NETDEVICES", "USB"};
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    struct kit kit;

    assert_succeeds(kit_current(&arena, &kit, &err), &err);
    struct strings features = kit_names(&arena, &kit, "kernels/features/", ".config");
    assert_true(features.count > 10);
    LIST_EACH (feature, &features) {
        const char *name = arena_printf(&arena, "kernels/features/%s.config", *feature);
        struct strings options;

        assert_true(text_starts_with(kit_find(&kit, name)->content.data, "# summary: "));
        assert_succeeds(kit_lines(&arena, &kit, name, &options, &err), &err);
        assert_false(strings_contain(&options, "CONFIG_MODULES=y"));
        if (text_equal(*feature, "urunc")) /* its drivers are for another monitor's machine */
            continue;
        LIST_EACH (option, &options)
            for (size_t i = 0; i < COUNT_OF(forbidden); i++)
                if (!text_starts_with(*option, "CONFIG_") || strstr(*option, forbidden[i]))
                    unit_fail("%s holds %s", name, *option);
    }
}

TEST(full_has_every_feature_that_a_hint_or_a_package_asks_for)
{
    AUTO_ARENA struct arena arena = {0};
    struct kernel_choice full = choose(&arena, "full", "symbols urunc", NULL);
    struct error err;
    struct kit kit;

    assert_succeeds(kit_current(&arena, &kit, &err), &err);
    struct strings all = kit_names(&arena, &kit, "kernels/features/", ".config");
    strings_sort_unique(&all);
    assert_string_equal(strings_join(&arena, &full.features, " "), strings_join(&arena, &all, " "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_is_only_a_list_of_features),
        cmocka_unit_test(grants_bring_the_features_that_they_need),
        cmocka_unit_test(a_feature_that_the_lock_s_kit_lacks_is_named),
        cmocka_unit_test(no_feature_adds_modules_or_a_device_and_each_is_described),
        cmocka_unit_test(full_has_every_feature_that_a_hint_or_a_package_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
