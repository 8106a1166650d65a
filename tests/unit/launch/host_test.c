/* The remembered hashes of the host's files are used only while they are true. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/host/host.h"
#include "tests/support/unit.h"

static struct arena arena;
static struct error err;

static void put(const char *path, struct bytes content)
{
    assert_succeeds(folder_make(path_parent(&arena, path), 0755, &err) &&
                        file_write(path, content, 0755, DRAFT_REPLACE, &err),
                    &err);
}

static struct bytes get(const char *path)
{
    struct bytes content;

    assert_succeeds(file_read(&arena, path, 1 << 24, &content, &err), &err);
    return content;
}

/* A QEMU of our own, first in PATH, whose files can be changed. */
static int set_up(void **state)
{
    (void)state;
    put("qemu/bin/qemu-system-x86_64", get("/usr/bin/env"));
    put("qemu/share/qemu/qboot.rom", bytes_of_text("first"));
    put("qemu/share/qemu/pvh.bin", bytes_of_text("rom"));
    return setenv("PATH", "/proc/self/cwd/qemu/bin", 1);
}

static void assert_firmware_is(const char *content)
{
    struct digest expected = digest_of(bytes_of_text(content));
    struct host host;

    assert_succeeds(host_load(&arena, &host, &err), &err);
    LIST_EACH (file, &host.files)
        if (text_equal(file->path, host.firmware) && digest_equal(&file->digest, &expected))
            return;
    unit_fail("the firmware's digest is not that of \"%s\"", content);
}

static const char *memory_path(void)
{
    const char *folder = NULL;
    struct strings names;

    assert_succeeds(home_path(&arena, HOME_STATE, "host", &folder, &err) &&
                        folder_list(&arena, folder, &names, &err),
                    &err);
    assert_int_equal(names.count, 1);
    return path_join(&arena, folder, names.items[0]);
}

TEST(unchanged_files_are_not_read_again)
{
    struct stat before;
    struct stat after;

    assert_firmware_is("first");
    assert_int_equal(stat(memory_path(), &before), 0);
    assert_firmware_is("first");
    assert_int_equal(stat(memory_path(), &after), 0);
    assert_int_equal(before.st_ino, after.st_ino);
}

TEST(a_changed_file_is)
{
    assert_firmware_is("first");
    put("qemu/share/qemu/qboot.rom", bytes_of_text("other"));
    assert_firmware_is("other");
}

TEST(a_damaged_or_foreign_memory_is_replaced)
{
    assert_firmware_is("first");
    put(memory_path(), bytes_of_text("{\"version\":1,"));
    assert_firmware_is("first");
    put(memory_path(), get(path_join(&arena, getenv("REPO"), "tests/samples/host-1.json")));
    assert_firmware_is("first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(unchanged_files_are_not_read_again, set_up),
        cmocka_unit_test_setup(a_changed_file_is, set_up),
        cmocka_unit_test_setup(a_damaged_or_foreign_memory_is_replaced, set_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
