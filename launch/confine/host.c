/* Finds and hashes the host's files. */
#include "launch/confine/host.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "base/version.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"

static const struct {
    const char *role, *name;
} own_programs[] = {{"launcher", "hutch-launch"},
                    {"worker", "hutch-worker"},
                    {"gate", "hutch-gate"},
                    {"workspace", "hutch-workspace"}};

static bool add_file(struct arena *arena, struct host *host, const char *role, const char *path,
                     bool is_jailed, struct error *err)
{
    uint64_t size = 0;

    LIST_EACH (known, &host->files)
        if (text_equal(known->path, path))
            return true;

    struct host_file *file = list_push(arena, &host->files);
    *file = (struct host_file){role, path, .is_jailed = is_jailed, .fd = -1};
    return (file_open(path, &file->fd, &size, err) && digest_fd(file->fd, &file->digest, err)) ||
           error_wrap(err, "reading the host's %s", role);
}

static bool add_program(struct arena *arena, struct host *host, const char *role, const char *path,
                        bool is_jailed, struct error *err)
{
    /* With no environment, as in the jail. */
    const char *const arguments[] = {"env", "-i", LOADER, "--list", path, NULL};
    struct process_output listing;

    if (!add_file(arena, host, role, path, is_jailed, err) ||
        !process_capture(arena, arguments, (struct bytes){0}, HOST_LISTING_MAX, &listing, err))
        return false;
    if (listing.status != 0)
        return error_set(err, ERROR_FAILED, "can't list the libraries of %s: %s",
                         text_printable(path).s, text_printable(listing.errors.data).s);

    struct strings words = strings_split(arena, listing.out.data, " \t\n");
    LIST_EACH (word, &words)
        if (**word == '/' && !add_file(arena, host, "library", *word, is_jailed, err))
            return false;
    return true;
}

bool host_read(struct arena *arena, const struct host_needs *needs, struct host *host,
               struct error *err)
{
    LIST_EACH (need, needs)
        if (!(need->is_program ? add_program : add_file)(arena, host, need->role, need->path, true,
                                                         err))
            return false;
    for (size_t i = 0; i < COUNT_OF(own_programs); i++) {
        const char *path = NULL;
        if (process_sibling(arena, own_programs[i].name, &path, err) &&
            !add_program(arena, host, own_programs[i].role, path, false, err))
            return false;
    }
    return true;
}

void host_close(struct host *host)
{
    LIST_EACH (file, &host->files)
        fd_close(&file->fd);
    *host = (struct host){0};
}

const struct host_file *host_find(const struct host *host, const char *role)
{
    LIST_EACH (file, &host->files)
        if (text_equal(file->role, role))
            return file;
    return NULL;
}

static struct digest digest_files(const struct host *host, bool is_all)
{
    struct hasher hasher = hasher_start();

    LIST_EACH (file, &host->files)
        if (is_all || text_equal(file->role, "monitor") || text_equal(file->role, "firmware"))
            hasher_add_text(&hasher, digest_text(&file->digest).s);
    return hasher_finish(&hasher);
}

struct digest host_digest_all(const struct host *host)
{
    return digest_files(host, true);
}

struct digest host_digest_monitor(const struct host *host)
{
    return digest_files(host, false);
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
