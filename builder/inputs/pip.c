/* A `pip` input: for each requirement, the best wheel that its hashes allow. */
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "base/text.h"
#include "builder/fetch/download.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/wheel_index.h"

struct wheel_hunt {
    const struct input_job *job;
    struct requirements requirements;
    struct wheel_index index;
    struct downloads downloads;
    struct lock_files found;
};

/* The 13 of "3.13.5-1". */
static unsigned minor_version(const struct lock_package *package)
{
    const char *dot = strchr(package->version, '.');

    return dot ? (unsigned)strtoul(dot + 1, NULL, 10) : 0;
}

static bool find_target(const struct lock *lock, struct wheel_target *target, struct error *err)
{
    const struct lock_set *root = lock_find_set(lock, LOCK_SET_ROOT);
    const struct lock_package *python = lock_find_package(root, "python3-minimal");
    const struct lock_package *libc = lock_find_package(root, "libc6");

    if (!python || !libc) {
        error_set(err, ERROR_INVALID, "wheels are installed for Debian's Python, which is absent");
        return error_help(err, "add python3 to `packages`");
    }
    *target = (struct wheel_target){minor_version(python), minor_version(libc)};
    return true;
}

/* Without a checkout, only pip's settings say where wheels are. */
static bool hunt_open(struct wheel_hunt *hunt, const struct lock_input *input, struct error *err)
{
    const struct input_job *job = hunt->job;
    const char *path = ".";
    struct bytes list;

    if ((job->folder || job->lock) &&
        (!input_local_path(job, input->source, &path, err) ||
         !input_read_list(job, input, &list, err) ||
         !requirements_parse(job->arena, list, &hunt->requirements, err)))
        return false;
    return wheel_index_open(job, path, &hunt->requirements.sources, &hunt->index, err);
}

static bool check_listed(const char *name, const struct digest *digest, const char *hashes,
                         struct error *err)
{
    return strstr(hashes, digest_hex(digest).s) ||
           error_set(err, ERROR_INVALID, "%s has the hash %s, which is not the pinned one",
                     text_printable(name).s, digest_text(digest).s);
}

static bool check_download(const struct download *download, int fd, struct error *err)
{
    struct digest digest;

    return digest_fd(fd, &digest, err) &&
           check_listed(download->name, &digest, download->expected, err);
}

/* Stores a wheel from a folder, or plans its download. HASHES lists the digests that will do. */
static bool take_wheel(struct wheel_hunt *hunt, const struct wheel_link *link, const char *hashes,
                       struct error *err)
{
    struct arena *arena = hunt->job->arena;
    struct lock_file file = {.name = arena_text(arena, link->file_name)};

    if (link->path) {
        if (!store_put_file(hunt->job->store, link->path, &file.digest, &file.size, err) ||
            !check_listed(link->file_name, &file.digest, hashes, err))
            return false;
        *list_push(arena, &hunt->found) = file;
        return true;
    }

    bool is_pinned = link->sha256 && digest_parse_hex(link->sha256, &file.digest);
    if (is_pinned && store_check(hunt->job->store, &file.digest, err) &&
        store_size(hunt->job->store, &file.digest, &file.size)) {
        *list_push(arena, &hunt->found) = file;
        return true;
    }

    const char *authorization = link->request.authorization;
    struct download *download = list_push(arena, &hunt->downloads);
    *download = (struct download){
        .name = file.name,
        .is_pinned = is_pinned,
        .digest = file.digest,
        .check = check_download,
        .expected = hashes,
    };
    *list_push(arena, &download->places) = (struct http_request){
        .url = arena_text(arena, link->request.url),
        .written = link->request.written ? arena_text(arena, link->request.written) : NULL,
        .authorization = authorization ? arena_text(arena, authorization) : NULL,
    };
    return true;
}

struct wheel_choice {
    const struct wheel_link *best; /* NULL if none will do */
    size_t offered;                /* of that version */
    const char *unlisted;          /* one that would do, but for its hash */
};

/* The wheel may well be in the index that gave no answer. */
static bool blame_index(const struct wheel_offer *offer, struct error *err)
{
    return offer->failure &&
           error_help(err, "an index that may have it gave no answer: %s", offer->failure);
}

static bool refuse_requirement(const struct requirement *requirement,
                               const struct wheel_target *target, const struct wheel_choice *choice,
                               struct error *err)
{
    const char *version = requirement->version ? requirement->version : "at its address";

    if (choice->unlisted)
        return error_set(err, ERROR_INVALID, "the hash of %s is not among those listed for %s",
                         choice->unlisted, requirement->name);
    if (choice->offered == 0)
        error_set(err, ERROR_MISSING, "no wheel of %s %s was found", requirement->name, version);
    else
        error_set(err, ERROR_MISSING,
                  "none of the %zu wheels of %s %s is for Python 3.%u on x86-64 Linux",
                  choice->offered, requirement->name, version, target->python_minor);
    return error_help(err, "hutch builds no source distribution: pin another version, use "
                           "Debian's package, or make the wheel and add --find-links");
}

/* No page says what a wheel in a folder is. One that can't be read fails if it is taken. */
static void hash_local(struct arena *arena, struct wheel_link *link)
{
    AUTO_CLOSE int fd = -1;
    struct digest digest;
    struct error ignored;
    uint64_t size = 0;

    if (link->path && !link->sha256 && file_open(link->path, &fd, &size, &ignored) &&
        digest_fd(fd, &digest, &ignored))
        link->sha256 = arena_text(arena, digest_hex(&digest).s);
}

static struct wheel_choice choose(struct arena *arena, struct wheel_links *links,
                                  const struct requirement *requirement,
                                  const struct wheel_target *target)
{
    struct wheel_choice choice = {0};
    unsigned best_score = 0;

    LIST_EACH (link, links) {
        unsigned score = wheel_score(&link->name, target);
        bool has_version =
            !requirement->version || wheel_same_version(link->name.version, requirement->version);

        if (has_version && score > 0)
            hash_local(arena, link);
        bool is_listed = link->sha256 && strings_contain(&requirement->hashes, link->sha256);
        if (!is_listed && !has_version)
            continue;
        choice.offered++;
        if (score > 0 && link->sha256 && !is_listed) {
            choice.unlisted = link->file_name;
        } else if (score > best_score) {
            choice.best = link;
            best_score = score;
        }
    }
    return choice;
}

/* The indexes hear of a project only if --find-links has no wheel that will do. */
static bool choose_wheel(struct wheel_hunt *hunt, const struct requirement *requirement,
                         const struct wheel_target *target, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct wheel_offer offer;

    if (!wheel_index_list_named(&arena, &hunt->index, requirement->name, requirement->url, &offer,
                                err))
        return false;

    struct wheel_choice choice = choose(&arena, &offer.links, requirement, target);
    if (!choice.best && !requirement->url) {
        if (!wheel_index_ask(&arena, &hunt->index, requirement->name, &offer, err))
            return false;
        choice = choose(&arena, &offer.links, requirement, target);
    }
    if (choice.best)
        return take_wheel(hunt, choice.best,
                          strings_join(hunt->job->arena, &requirement->hashes, " "), err);
    /* It may be for another platform. If its marker does hold, pip says so when it installs. */
    if (requirement->marker[0] && !choice.unlisted && (offer.links.count > 0 || !offer.failure))
        return true;
    return refuse_requirement(requirement, target, &choice, err) || blame_index(&offer, err);
}

/* A wheel that is pinned already stays, if the requirement still allows it. */
static bool keep_wheel(struct wheel_hunt *hunt, const struct requirement *requirement)
{
    for (size_t i = 0; hunt->job->previous && i < hunt->job->previous->files.count; i++) {
        const struct lock_file *file = &hunt->job->previous->files.items[i];
        if (strings_contain(&requirement->hashes, digest_hex(&file->digest).s)) {
            *list_push(hunt->job->arena, &hunt->found) = *file;
            return true;
        }
    }
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct lock_file *)a)->name, ((const struct lock_file *)b)->name);
}

static bool pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    struct wheel_hunt hunt = {.job = job};
    struct wheel_target target;

    if (!find_target(job->lock, &target, err) || !hunt_open(&hunt, input, err))
        return false;

    struct progress progress = progress_start("finding wheels");
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < hunt.requirements.list.count; i++) {
        const struct requirement *requirement = &hunt.requirements.list.items[i];
        progress_update(&progress, i, hunt.requirements.list.count);
        is_fine = keep_wheel(&hunt, requirement) || choose_wheel(&hunt, requirement, &target, err);
    }
    progress_finish(&progress, is_fine);
    if (!is_fine || !download_all(job->store, &hunt.downloads, "wheels", err))
        return false;

    LIST_EACH (download, &hunt.downloads)
        *list_push(job->arena, &hunt.found) =
            (struct lock_file){download->name, download->digest, download->size};
    list_sort(&hunt.found, compare_names);
    LIST_EACH (file, &hunt.found)
        if (file == hunt.found.items || compare_names(file, file - 1) != 0)
            *list_push(job->arena, &input->files) = *file;
    input->revision = requirements_revision(job->arena, &hunt.requirements);
    return true;
}

static const struct wheel_link *find_link(struct arena *arena, struct wheel_links *links,
                                          const char *file_name, const char *hash)
{
    LIST_EACH (link, links) {
        if (!text_equal(link->file_name, file_name))
            continue;
        hash_local(arena, link);
        if (!link->sha256 || text_equal(link->sha256, hash))
            return link;
    }
    return NULL;
}

static bool find_again(struct wheel_hunt *hunt, const struct lock_file *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *hash = arena_text(hunt->job->arena, digest_hex(&file->digest).s);
    const char *url = NULL;
    struct wheel_offer offer;
    struct wheel_name name;

    if (!wheel_parse_name(&arena, file->name, &name))
        return error_set(err, ERROR_INVALID, "%s is no wheel", text_printable(file->name).s);
    LIST_EACH (requirement, &hunt->requirements.list)
        if (strings_contain(&requirement->hashes, hash))
            url = requirement->url;
    if (!wheel_index_list_named(&arena, &hunt->index, name.project, url, &offer, err) ||
        (!url && !find_link(&arena, &offer.links, file->name, hash) &&
         !wheel_index_ask(&arena, &hunt->index, name.project, &offer, err)))
        return false;

    const struct wheel_link *link = find_link(&arena, &offer.links, file->name, hash);
    if (link)
        return take_wheel(hunt, link, hash, err);
    error_set(err, ERROR_MISSING, "no index or folder offers %s with the locked hash", file->name);
    return blame_index(&offer, err);
}

static bool fetch(const struct input_job *job, const struct lock_input *input, struct error *err)
{
    struct wheel_hunt hunt = {.job = job};

    if (!hunt_open(&hunt, input, err))
        return false;
    LIST_EACH (file, &input->files)
        if (!store_has(job->store, &file->digest) && !find_again(&hunt, file, err))
            return false;
    return download_all(job->store, &hunt.downloads, "wheels", err);
}

const struct input_kind input_pip = {.pin = pin, .fetch = fetch};
