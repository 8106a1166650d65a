/* Where an engine's name for a cgroup leads. */
#include "launch/oci/engine_cgroup.h"
#include "tests/support/unit.h"

#define VERSION_2 "0::/system.slice/containerd.service"
#define VERSION_1 "3:pids:/a\n2:cpu,cpuacct:/a\n1:memory:/\n0::/b"

TEST(paths_start_at_the_root_or_nearby)
{
    static const struct {
        const char *membership, *text, *cpu, *memory;
    } examples[] = {
        {VERSION_2, "/pods//one/", "/pods/one", "/pods/one"},
        {VERSION_2, "/a:b:c", "/a:b:c", "/a:b:c"},
        {VERSION_2, "one", "/system.slice/one", "/system.slice/one"},
        {VERSION_1, "/one", "/cpu,cpuacct/one", "/memory/one"},
        {VERSION_1, "one", "/cpu,cpuacct/a/one", "/memory/one"},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO_ARENA struct arena arena = {0};
        const size_t root = strlen("/sys/fs/cgroup");
        struct cgroup_name name;
        struct error err;

        assert_succeeds(engine_cgroup_parse(&arena, examples[i].text, &name, &err), &err);
        struct cgroup found = engine_cgroup_locate(&arena, examples[i].membership, name.path);
        assert_string_equal(found.folders[CONTROLLER_CPU] + root, examples[i].cpu);
        assert_string_equal(found.folders[CONTROLLER_MEMORY] + root, examples[i].memory);
    }
}

TEST(three_words_name_a_scope)
{
    AUTO_ARENA struct arena arena = {0};
    struct cgroup_name name;
    struct error err;

    assert_succeeds(engine_cgroup_parse(&arena, "a-b.slice:cri-containerd:1f", &name, &err), &err);
    assert_null(name.path);
    assert_string_equal(name.slice, "a-b.slice");
    assert_string_equal(name.unit, "cri-containerd-1f.scope");
    assert_succeeds(engine_cgroup_parse(&arena, ":libpod:1f", &name, &err), &err);
    assert_null(name.slice);
}

TEST(no_name_is_the_root_or_leaves_it)
{
    static const char *const texts[] = {"/", "//", ".", "/a/..", "../a", "/a\n0::/"};

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct cgroup_name name;
        struct error err;

        assert_fails_with(engine_cgroup_parse(&arena, texts[i], &name, &err), &err, "can't name");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_start_at_the_root_or_nearby),
        cmocka_unit_test(three_words_name_a_scope),
        cmocka_unit_test(no_name_is_the_root_or_leaves_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
