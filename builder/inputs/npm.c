/* An `npm` input: the tarballs that a package-lock.json names, checked against its hashes. */
#include <string.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/fetch/download.h"
#include "builder/inputs/installer.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/npm_registry.h"
#include "builder/inputs/npm_tarball.h"
#include "builder/inputs/runtime.h"

#define LOCAL_PREFIX "file:"

struct tarball_hunt {
    const struct input_job *job;
    const char *project_folder; /* NULL without a checkout */
    struct npm_choice choice;
    struct npm_packages packages;
    const char *revision;
    struct npm_registry registry;
    struct downloads downloads;
};

static bool check_download(const struct download *download, int fd, struct error *err)
{
    return npm_tarball_check(download->expected, fd, err);
}

/* To fetch, the list only says where the pinned tarballs are, so every reading of it counts. */
static bool list_any_packages(struct tarball_hunt *hunt, struct bytes list, struct error *err)
{
    bool has_dev = hunt->choice.has_dev, is_read = false;
    const struct npm_choice choices[] = {
        {has_dev, .is_format_1 = true}, {has_dev, .is_musl = true}, {.has_dev = has_dev}};
    struct package_lock lock;

    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (!package_lock_parse(hunt->job->arena, list, choices[i], &lock, err))
            continue;
        is_read = true;
        LIST_EACH (package, &lock.packages)
            *list_push(hunt->job->arena, &hunt->packages) = *package;
    }
    return is_read;
}

static bool list_packages(struct tarball_hunt *hunt, struct bytes list, struct error *err)
{
    const struct input_job *job = hunt->job;
    struct package_lock lock;
    struct runtime runtime;

    if (!job->lock)
        return list_any_packages(hunt, list, err);
    if (!runtime_find(job->build, LOCK_INPUT_NPM, &runtime, err))
        return false;
    hunt->choice.is_musl = runtime.is_musl;
    hunt->choice.is_format_1 = !lock_rules(job->lock)->reads_package_lock_as_npm_does;
    if (!package_lock_parse(job->arena, list, hunt->choice, &lock, err))
        return false;
    hunt->packages = lock.packages;

    /* Whoever compares the file with the lock knows nothing of a base's libc. */
    struct npm_choice usual = {hunt->choice.has_dev, .is_format_1 = hunt->choice.is_format_1};
    if (runtime.is_musl && !package_lock_parse(job->arena, list, usual, &lock, err))
        return false;
    hunt->revision = package_lock_revision(job->arena, &lock.packages);
    return true;
}

static bool hunt_open(struct tarball_hunt *hunt, const struct lock_input *input, struct error *err)
{
    const struct input_job *job = hunt->job;
    const char *path = NULL;
    struct bytes list;

    hunt->choice.has_dev = text_equal(input->ref, LOCK_REF_DEV);
    if (job->folder || job->lock) {
        if (!package_lock_check_name(pins_file_name(input->source), err) ||
            !input_local_path(job, input->source, &path, err) ||
            !input_read_list(job, input, &list, err) || !list_packages(hunt, list, err))
            return false;
        hunt->project_folder = path_parent(job->arena, path);
    }
    hunt->registry = npm_registry_open(job, hunt->project_folder);
    return true;
}

/* The user's registry comes first, as it does for npm; then what the file says. */
static bool add_places(struct tarball_hunt *hunt, const struct npm_package *package,
                       struct download *download, struct error *err)
{
    struct arena *arena = hunt->job->arena;
    struct http_request usual = {0};

    download->name = arena_printf(arena, "%s@%s", package->name, package->version);
    if (!download_check_online(hunt->job->store, download->name, err))
        return false;
    if (!package->resolved || npm_registry_is_set(&hunt->registry, package)) {
        if (!npm_registry_locate(&hunt->registry, package, &usual, err))
            return false;
        *list_push(arena, &download->places) = usual;
    }
    if (package->resolved && !text_equal(package->resolved, usual.url))
        list_push(arena, &download->places)->url = package->resolved;
    LIST_EACH (request, &download->places)
        if (!npm_registry_log_in(&hunt->registry, package->name, request, err))
            return false;
    return true;
}

static bool is_local(const struct npm_package *package)
{
    return package->resolved && text_starts_with(package->resolved, LOCAL_PREFIX);
}

static bool take_local(const struct tarball_hunt *hunt, const struct npm_package *package,
                       struct lock_file *file, struct error *err)
{
    const char *path =
        path_join(hunt->job->arena, hunt->project_folder, package->resolved + strlen(LOCAL_PREFIX));
    AUTO_CLOSE int fd = -1;

    if (!store_put_file(hunt->job->store, path, &file->digest, &file->size, err) ||
        !store_open_file(hunt->job->store, &file->digest, &fd, err))
        return false;
    return npm_tarball_check(package->integrity, fd, err) ||
           error_wrap(err, "%s", text_printable(path).s);
}

static bool is_stored(const struct store *store, const struct lock_file *file,
                      const struct npm_package *package)
{
    AUTO_CLOSE int fd = -1;
    struct error ignored;

    return file && store_open_file(store, &file->digest, &fd, &ignored) &&
           (package->commit || npm_tarball_check(package->integrity, fd, &ignored));
}

static struct map files_by_name(struct arena *arena, const struct lock_input *input)
{
    struct map files = {0};

    for (size_t i = 0; input && i < input->files.count; i++)
        map_put(arena, &files, input->files.items[i].name, &input->files.items[i]);
    return files;
}

/* Fills in FILE if that takes no download; else plans one, unless PLANNED has it already. */
static bool plan_package(struct tarball_hunt *hunt, const struct npm_package *package,
                         const struct lock_file *previous, struct map *planned,
                         struct lock_file *file, struct error *err)
{
    struct arena *arena = hunt->job->arena;

    if (is_stored(hunt->job->store, previous, package)) {
        *file = *previous;
        return true;
    }
    if (package->has_install_script &&
        !strings_contain(&hunt->job->build->spec->npm_scripts, package->name))
        message_warning(
            "%s@%s has an install script, which runs only if `scripts` in `npm` names it",
            package->name, package->version);
    if (package->commit)
        return installer_check_kit(hunt->job->build->kit, "git dependencies", err) &&
               input_store_commit(hunt->job, package->resolved, package->commit, file, err);
    if (is_local(package))
        return take_local(hunt, package, file, err);
    if (map_put(arena, planned, package->integrity, package))
        return true;

    struct download *download = list_push(arena, &hunt->downloads);
    *download = (struct download){.check = check_download, .expected = package->integrity};
    /* Two tarballs can be made to have one SHA-1, so the lock's own digest keeps counting. */
    if (previous && text_starts_with(package->integrity, "sha1-")) {
        download->is_pinned = true;
        download->digest = previous->digest;
    }
    return add_places(hunt, package, download, err);
}

/* Many an npm writes no `libc` into its lock, so only a tarball can say that it is for musl. */
static bool drop_for_other_libc(const struct tarball_hunt *hunt, struct lock_files *files,
                                struct error *err)
{
    size_t kept = 0;

    for (size_t i = 0; i < hunt->packages.count; i++) {
        const struct store *store = hunt->job->store;
        AUTO_CLOSE int fd = -1;

        if (hunt->packages.items[i].may_need_other_libc &&
            !store_open_file(store, &files->items[i].digest, &fd, err))
            return false;
        if (fd < 0 || npm_tarball_allows_libc(fd, hunt->choice.is_musl))
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    return true;
}

static bool pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    struct tarball_hunt hunt = {.job = job};
    struct map previous = files_by_name(job->arena, job->previous), planned = {0}, downloaded = {0};

    if (!hunt_open(&hunt, input, err))
        return false;
    LIST_EACH (package, &hunt.packages) {
        struct lock_file *file = list_push(job->arena, &input->files);
        file->name = npm_package_label(job->arena, package);
        if (!plan_package(&hunt, package, map_get(&previous, file->name), &planned, file, err))
            return false;
    }
    if (!download_all(job->store, &hunt.downloads, "npm's packages", err))
        return false;

    LIST_EACH (download, &hunt.downloads)
        map_put(job->arena, &downloaded, download->expected, download);
    for (size_t i = 0; i < hunt.packages.count; i++) {
        const struct download *download = map_get(&downloaded, hunt.packages.items[i].integrity);
        if (download)
            input->files.items[i] =
                (struct lock_file){input->files.items[i].name, download->digest, download->size};
    }
    input->revision = hunt.revision;
    return drop_for_other_libc(&hunt, &input->files, err);
}

static bool find_again(struct tarball_hunt *hunt, const struct lock_file *file,
                       const struct npm_package *listed, struct error *err)
{
    struct arena *arena = hunt->job->arena;
    struct npm_package package;
    struct lock_file ignored;

    if (store_has(hunt->job->store, &file->digest))
        return true;
    if (listed && is_local(listed))
        return take_local(hunt, listed, &ignored, err);
    if (listed && listed->commit)
        return input_store_commit(hunt->job, listed->resolved, listed->commit, &ignored, err);
    if (!npm_package_from_label(arena, file->name, &package, err))
        return false;
    if (package.commit)
        return input_refuse_unlisted(file, err);

    struct download *download = list_push(arena, &hunt->downloads);
    *download = (struct download){.is_pinned = true, .digest = file->digest, .size = file->size};
    return add_places(hunt, listed ? listed : &package, download, err);
}

static bool fetch(const struct input_job *job, const struct lock_input *input, struct error *err)
{
    struct tarball_hunt hunt = {.job = job};
    struct map listed = {0};

    if (!hunt_open(&hunt, input, err))
        return false;
    LIST_EACH (package, &hunt.packages)
        map_put(job->arena, &listed, npm_package_label(job->arena, package), package);
    LIST_EACH (file, &input->files)
        if (!find_again(&hunt, file, map_get(&listed, file->name), err))
            return false;
    return download_all(job->store, &hunt.downloads, "npm's packages", err);
}

const struct input_kind input_npm = {.pin = pin, .fetch = fetch};
