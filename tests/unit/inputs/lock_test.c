/* The lock's file format, and the store. */
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/store/store.h"
#include "spec/lock.h"
#include "tests/support/unit.h"

static const char *sample(struct arena *arena, const char *name)
{
    const char *repository = getenv("REPO");
    struct bytes text;
    struct error err;
    const char *path =
        arena_printf(arena, "%s/tests/samples/%s", repository ? repository : ".", name);

    assert_succeeds(file_read(arena, path, MIB, &text, &err), &err);
    return text.data;
}

static struct bytes replaced(struct arena *arena, const char *text, const char *old,
                             const char *new)
{
    const char *at = strstr(text, old);

    if (!at)
        unit_fail("the sample has no %s", old);
    return bytes_of_text(
        arena_printf(arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
}

TEST(the_sample_opens_and_is_written_back_unchanged)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer written = {0};
    const char *text = sample(&arena, "lock-1.lock");
    struct lock lock;
    struct error err;

    assert_succeeds(
        lock_parse(&arena, replaced(&arena, text, "{\n", "\xef\xbb\xbf{\r\n"), &lock, &err), &err);
    lock_write(&lock, &written);
    assert_string_equal(written.data, text);
    assert_string_equal(lock_find_package(lock_find_set(&lock, "root"), "libjq1")->source, "jq");
    assert_non_null(lock_find_input(&lock, LOCK_INPUT_GIT, "https://example.org/lib.git", "v1"));
    assert_null(lock_find_input(&lock, LOCK_INPUT_GIT, "https://example.org/lib.git", NULL));
    assert_int_equal(lock_all_files(&arena, &lock).count, 6);
}

TEST(each_format_keeps_its_number_and_its_rules)
{
    static const char *const names[] = {"lock-1.lock", "lock-2.lock"};
    AUTO_ARENA struct arena arena = {0};
    struct lock lock;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_BUFFER struct buffer written = {0};
        const char *text = sample(&arena, names[i]);

        assert_succeeds(lock_parse(&arena, bytes_of_text(text), &lock, &err), &err);
        lock_write(&lock, &written);
        assert_string_equal(written.data, text);
        assert_int_equal(lock.format, i + 1);
        assert_int_equal(lock_rules(&lock)->inventories_what_is_installed, i > 0);
    }
}

TEST(a_broken_lock_is_refused_with_its_cause)
{
    static const char *const cases[][3] = {
        {"\"format\": 1", "\"format\": 3", "it has format 3"},
        {"\"amd64\"", "\"arm64\"", "it is for arm64"},
        {"\"timestamp\"", "\"mirror\"", "mirror"},
        {"  \"kit\"", "<<<<<<< HEAD\n  \"kit\"", "merge conflict"},
        {"pool/main/j/jq/jq", "pool/../../jq", "packages.jq: path is"},
        {"pool/main/j/jq/jq", "//example.org/jq", "packages.jq: path is"},
        {"\"suite\": \"trixie\"", "\"suite\": \"sid\"", "its suite sid"},
        {"\"sha256\": \"", "\"sha256\": \"0", "not 64 hexadecimal digits"},
        {"\"libjq1\": \"jq\"", "\"libjq2\": \"jq\"", "libjq2 is not among"},
        {"\"libjq1\": \"jq\"", "\"libjq1\": \"yq\"", "needed by a locked package"},
        {"\"jq\": null,", "", "in no set"},
        {"\"kind\": \"git\"", "\"kind\": \"svn\"", "inputs[0]: the kind \"svn\""},
        {"\"files\": [", "\"files\": []}, {\"files\": [", "can't have 0 files"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct lock lock;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(
            lock_parse(&arena,
                       replaced(&arena, sample(&arena, "lock-1.lock"), cases[i][0], cases[i][1]),
                       &lock, &err),
            &err, cases[i][2]);
}

TEST(the_store_notices_damage_and_forgets_the_file)
{
    AUTO_ARENA struct arena arena = {0};
    const char *temporary = getenv("TMPDIR");
    char *folder = mkdtemp(path_join(&arena, temporary ? temporary : "/tmp", "store-XXXXXX"));
    struct store store;
    struct digest digest;
    struct bytes content;
    struct error err;

    assert_succeeds(store_open_at(&arena, folder, &store, &err), &err);
    assert_succeeds(store_put(&store, bytes_of_text("whole"), &digest, &err), &err);
    assert_succeeds(store_read(&arena, &store, &digest, KIB, &content, &err), &err);
    assert_string_equal(content.data, "whole");

    assert_int_equal(truncate(store_path(&arena, &store, &digest), 2), 0);
    assert_fails_with(store_check(&store, &digest, &err), &err, "was damaged");
    assert_fails_with(store_check(&store, &digest, &err), &err, "is not in the store");
    assert_succeeds(folder_remove(folder, &err), &err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_opens_and_is_written_back_unchanged),
        cmocka_unit_test(each_format_keeps_its_number_and_its_rules),
        cmocka_unit_test(a_broken_lock_is_refused_with_its_cause),
        cmocka_unit_test(the_store_notices_damage_and_forgets_the_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
