/* The host's share of the trusted computing base: the files of the launcher and the monitor. */
#include "launch/host/host.h"

#include <cpuid.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/process.h"
#include "base/version.h"
#include "launch/chore.h"
#include "launch/host/setting.h"

#define MONITOR_NAME "qemu-system-x86_64"
#define INSTALL_HELP \
    "install QEMU: qemu-system-x86 on Debian and Ubuntu, qemu-system-x86-core on Fedora"

bool host_can_virtualize(void)
{
    enum { BASIC_FEATURES = 1, VMX = 1 << 5, SVM = 1 << 2 };
    const unsigned extended_features = 0x80000001;
    unsigned features = 0;
    unsigned unused = 0;

    return (__get_cpuid(BASIC_FEATURES, &unused, &unused, &features, &unused) && features & VMX) ||
           (__get_cpuid(extended_features, &unused, &unused, &features, &unused) && features & SVM);
}

bool host_locate(struct arena *arena, struct host *host, const char **own_folder_out,
                 struct error *err)
{
    const char *found = process_find(arena, MONITOR_NAME);
    char path[PATH_MAX];

    *host = (struct host){0};
    if (!found || !realpath(found, path))
        return error_set(err, ERROR_MISSING, MONITOR_NAME " is not installed") ||
               error_help(err, INSTALL_HELP);
    host->monitor = arena_text(arena, path);

    const char *prefix = path_parent(arena, path_parent(arena, path));
    host->firmware = path_join(arena, prefix, "share/qemu/qboot.rom");
    host->pvh_rom = path_join(arena, prefix, "share/qemu/pvh.bin");
    if (!realpath("/proc/self/exe", path))
        return error_system(err, "can't tell where hutch is installed");
    *own_folder_out = path_parent(arena, path);
    return true;
}

void host_put_files(struct json_writer *json, const struct host *host)
{
    json_begin_array(json, "files");
    LIST_EACH (file, &host->files) {
        json_begin_object(json, NULL);
        json_put_text(json, "role", file->role);
        json_put_text(json, "path", file->path);
        json_put_digest(json, "digest", &file->digest);
        json_put_bool(json, "jailed", file->is_jailed);
        json_end_object(json);
    }
    json_end_array(json);
}

void host_put(struct json_writer *json, const char *key, const struct host *host)
{
    struct utsname system = {0};

    uname(&system);
    json_begin_object(json, key);
    json_put_text(json, "name", system.nodename);
    json_put_text(json, "kernel", system.release);
    json_put_text(json, "hutch", HUTCH_VERSION);
    host_put_files(json, host);
    json_end_object(json);
}

struct digest host_fingerprint(const struct host *host)
{
    AUTO_ARENA struct arena arena = {0};
    struct hasher hasher = hasher_start();

    hasher_add_text(&hasher, setting_read(&arena, HOST_BOOT_ID));
    LIST_EACH (file, &host->files) {
        struct stat status = {0};
        (void)stat(file->path, &status);
        hasher_add(&hasher, &status.st_ino, sizeof status.st_ino);
        hasher_add(&hasher, &status.st_size, sizeof status.st_size);
        hasher_add(&hasher, &status.st_ctim, sizeof status.st_ctim);
    }
    return hasher_finish(&hasher);
}

static bool recall(struct arena *arena, const char *path, struct host *host, struct error *err)
{
    const cJSON *root = NULL;
    struct digest remembered;

    host->files.count = 0;
    if (!json_load(arena, path, HOST_LISTING_MAX, &root, err) ||
        !json_need_version(root, "version", HOST_CACHE_FORMAT, err) ||
        !json_need_number(root, "counter_khz", &host->counter_khz, err) ||
        !json_need_digest(root, "fingerprint", &remembered, err))
        return false;
    JSON_EACH (item, json_get(root, "files")) {
        struct host_file *file = list_push(arena, &host->files);
        if (!json_need_text(item, "role", &file->role, err) ||
            !json_need_text(item, "path", &file->path, err) ||
            !json_need_digest(item, "digest", &file->digest, err) ||
            !json_need_bool(item, "jailed", &file->is_jailed, err))
            return false;
    }
    struct digest current = host_fingerprint(host);
    return digest_equal(&current, &remembered) ||
           error_set(err, ERROR_FAILED, "the host's files changed while they were read");
}

bool host_load(struct arena *arena, struct host *host, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};
    const char *own_folder = NULL;
    const char *folder = NULL;

    if (!host_locate(arena, host, &own_folder, err) ||
        !home_folder(arena, HOME_STATE, "host", &folder, err))
        return false;

    struct digest key =
        digest_of(bytes_of_text(arena_printf(arena, "%s\n%s", own_folder, host->monitor)));
    const char *path = arena_printf(arena, "%s/%.16s.json", folder, digest_hex(&key).s);
    return recall(arena, path, host, err) ||
           (draft_open(&draft, folder, 0600, err) &&
            chore_run("host", &(struct strings){0}, draft.fd, err) &&
            draft_commit(&draft, path, DRAFT_REPLACE, err) && recall(arena, path, host, err));
}
