/* Remembers the hashes of the host's files, for as long as none of them changes. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/setting.h"
#include "launch/confine/host.h"
#include "launch/confine/host_counter.h"

/* Changes with each boot of the host, and with any file: nobody can set a file's change time. */
static struct digest fingerprint(const struct host *host)
{
    AUTO_ARENA struct arena arena = {0};
    struct hasher hasher = hasher_start();

    hasher_add_text(&hasher, setting_read(&arena, HOST_BOOT_ID));
    LIST_EACH (file, &host->files) {
        struct stat status = {0};
        fstat(file->fd, &status);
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
    uint64_t size = 0;

    if (!json_load(arena, path, HOST_LISTING_MAX, &root, err) ||
        !json_need_version(root, "version", HOST_CACHE_FORMAT, err) ||
        !json_need_number(root, "counter_khz", &host->counter_khz, err) ||
        !json_need_digest(root, "fingerprint", &remembered, err))
        return false;
    JSON_EACH (item, json_get(root, "files")) {
        struct host_file *file = list_push(arena, &host->files);
        file->fd = -1;
        if (!json_need_text(item, "role", &file->role, err) ||
            !json_need_text(item, "path", &file->path, err) ||
            !json_need_digest(item, "digest", &file->digest, err) ||
            !json_need_bool(item, "jailed", &file->is_jailed, err) ||
            !file_open(file->path, &file->fd, &size, err))
            return false;
    }
    struct digest current = fingerprint(host);
    return digest_equal(&current, &remembered);
}

static bool remember(const char *path, const struct host *host, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 2};
    struct digest current = fingerprint(host);

    json_begin_object(&json, NULL);
    json_put_number(&json, "version", HOST_CACHE_FORMAT);
    json_put_digest(&json, "fingerprint", &current);
    json_put_number(&json, "counter_khz", host->counter_khz);
    host_put_files(&json, host);
    json_end_object(&json);
    return file_write(path, buffer_bytes(&text), 0600, DRAFT_REPLACE, err);
}

bool host_load(struct arena *arena, const struct host_needs *needs, struct host *host,
               struct error *err)
{
    const char *folder = NULL;
    char own[PATH_MAX] = "";

    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0)
        return error_system(err, "can't tell where hutch is installed");
    if (!home_folder(arena, HOME_STATE, "host", &folder, err))
        return false;

    struct digest key = digest_of(bytes_of_text(
        arena_printf(arena, "%s\n%s", path_parent(arena, own), needs->items[0].path)));
    const char *path = arena_printf(arena, "%s/%.16s.json", folder, digest_hex(&key).s);
    if (recall(arena, path, host, err))
        return true;
    host_close(host);
    host->counter_khz = host_counter_khz();
    return host_read(arena, needs, host, err) && remember(path, host, err);
}
