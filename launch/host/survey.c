/* Finds and hashes the host's files. */
#include "launch/host/survey.h"

#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/host/counter.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"
#define LOADER_CACHE "/etc/ld.so.cache"

/* Where distributions put the emulator, if it is a module, beneath QEMU's prefix. */
static const char *const module_folders[] = {"lib/x86_64-linux-gnu", "lib64", "lib"};

static const struct {
    const char *role, *name;
} own_programs[] = {
    {"launcher", "hutch-launch"}, {"gate", "hutch-gate"}, {"operator", "hutch-host"}};

static bool add_file(struct arena *arena, struct host *host, const char *role, const char *path,
                     bool is_jailed, struct error *err)
{
    struct host_file file = {.role = role, .path = path, .is_jailed = is_jailed};
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    LIST_EACH (known, &host->files)
        if (text_equal(known->path, path))
            return true;
    if (!file_open(path, &fd, &size, err) || !digest_fd(fd, &file.digest, err))
        return error_wrap(err, "reading the host's %s", role);
    *list_push(arena, &host->files) = file;
    return true;
}

bool host_add_program(struct arena *arena, struct host *host, const char *role, const char *path,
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

bool host_survey(struct arena *arena, struct host *host, struct error *err)
{
    const char *own_folder = NULL;

    if (!host_locate(arena, host, &own_folder, err) ||
        !host_add_program(arena, host, "monitor", host->monitor, true, err) ||
        !add_file(arena, host, "firmware", host->firmware, true, err) ||
        !add_file(arena, host, "firmware", host->pvh_rom, true, err) ||
        (file_exists(LOADER_CACHE) && !add_file(arena, host, "library", LOADER_CACHE, true, err)))
        return false;

    const char *prefix = path_parent(arena, path_parent(arena, host->monitor));
    for (size_t i = 0; i < COUNT_OF(module_folders); i++) {
        const char *module = path_join(
            arena, prefix, path_join(arena, module_folders[i], "qemu/accel-tcg-x86_64.so"));
        if (file_exists(module) && !add_file(arena, host, "module", module, true, err))
            return false;
    }

    for (size_t i = 0; i < COUNT_OF(own_programs); i++) {
        const char *program = path_join(arena, own_folder, own_programs[i].name);
        if (file_exists(program) &&
            !host_add_program(arena, host, own_programs[i].role, program, false, err))
            return false;
    }
    return true;
}

bool host_write(char **arguments, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 2};
    struct host host;

    (void)arguments;
    if (!host_survey(&arena, &host, err))
        return false;

    struct digest current = host_fingerprint(&host);
    json_begin_object(&json, NULL);
    json_put_number(&json, "version", HOST_CACHE_FORMAT);
    json_put_digest(&json, "fingerprint", &current);
    json_put_number(&json, "counter_khz", counter_khz());
    host_put_files(&json, &host);
    json_end_object(&json);
    return fd_write(STDOUT_FILENO, text.data, text.size, err);
}
