/* The remembered hashes of the host's files are used only while they are true. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/monitor/monitor.h"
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
    AUTO_HOST struct host host = {0};
    struct host_needs needs;
    struct digest held;

    assert_succeeds(monitor_qemu.list_files(&arena, &needs, &err) &&
                        host_load(&arena, &needs, &host, &err) &&
                        digest_fd(host_find(&host, "firmware")->fd, &held, &err),
                    &err);
    assert_true(digest_equal(&host_find(&host, "firmware")->digest, &expected));
    assert_true(digest_equal(&held, &expected));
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
