/* A `pip` input: for each requirement, the best wheel that its hashes allow, or its source. */
#include <string.h>

#include "base/progress.h"
#include "base/text.h"
#include "builder/fetch/download.h"
#include "builder/inputs/installer.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/pip_step.h"
#include "builder/inputs/wheel_index.h"
#include "spec/pins/address.h"

struct wheel_hunt {
    const struct input_job *job;
    struct pip_survey survey; /* to fetch, only its requirements */
    struct wheel_index index;
    struct downloads downloads;
    struct lock_files found;
};

static bool read_list(struct wheel_hunt *hunt, const struct lock_input *input, struct error *err)
{
    const struct input_job *job = hunt->job;
    struct pins_reader reader = pins_in_folder(job->folder);
    struct python_list list;

    if (!python_list_load(job->arena, &reader, input->source, &list, err))
        return false;
    hunt->survey.requirements = list.requirements;
    return (!job->lock && !list.toml) ||
           pip_survey_take(job->build, &reader, input->source, &hunt->survey, err);
}

/* Without a checkout, only pip's settings say where wheels are. */
static bool hunt_open(struct wheel_hunt *hunt, const struct lock_input *input, struct error *err)
{
    const struct input_job *job = hunt->job;
    const char *path = ".";

    if ((job->folder || job->lock) &&
        (!input_local_path(job, input->source, &path, err) || !read_list(hunt, input, err)))
        return false;
    return wheel_index_open(job, path, &hunt->survey.requirements.sources, &hunt->index, err);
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
                  "none of the %zu wheels of %s %s is for Python %s on this platform",
                  choice->offered, requirement->name, version, target->python);
    return error_help(
        err, "nor is there a source distribution that the file allows: pin another version, use "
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

static bool is_among(const struct strings *names, const char *project)
{
    return strings_contain(names, project) || strings_contain(names, ":all:");
}

/* With --no-binary and --only-binary, where a name counts for more than ":all:". */
static size_t score_of(const struct wheel_hunt *hunt, const struct wheel_name *name)
{
    const struct requirements *file = &hunt->survey.requirements;
    const struct strings *against = name->is_source ? &file->only_binary : &file->no_binary;
    const struct strings *other = name->is_source ? &file->no_binary : &file->only_binary;

    return is_among(against, name->project) && !strings_contain(other, name->project)
               ? 0
               : wheel_score(name, &hunt->survey.target);
}

static struct wheel_choice choose(struct arena *arena, const struct wheel_hunt *hunt,
                                  struct wheel_links *links, const struct requirement *requirement)
{
    struct wheel_choice choice = {0};
    size_t best_score = 0;

    LIST_EACH (link, links) {
        size_t score = score_of(hunt, &link->name);
        bool has_version =
            !requirement->version || wheel_same_version(link->name.version, requirement->version);

        if (has_version && score > 0)
            hash_local(arena, link);
        bool is_listed = link->sha256 && strings_contain(&requirement->hashes, link->sha256);
        if (!is_listed && !has_version)
            continue;
        choice.offered += !link->name.is_source;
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
                         struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct wheel_offer offer;

    if (!wheel_index_list_named(&arena, &hunt->index, requirement, &offer, err))
        return false;

    struct wheel_choice choice = choose(&arena, hunt, &offer.links, requirement);
    if ((!choice.best || choice.best->name.is_source) && requirement->version) {
        if (!wheel_index_ask(&arena, &hunt->index, requirement->name, &offer, err))
            return false;
        choice = choose(&arena, hunt, &offer.links, requirement);
    }
    if (!choice.best)
        return refuse_requirement(requirement, &hunt->survey.target, &choice, err) ||
               blame_index(&offer, err);
    if (choice.best->name.is_source &&
        !installer_check_kit(hunt->job->build->kit, "source distributions", err))
        return error_wrap(err, "%s has no wheel for this Python", requirement->name);
    return take_wheel(hunt, choice.best, strings_join(hunt->job->arena, &requirement->hashes, " "),
                      err);
}

/* A file that is pinned already stays, if the requirement and the Python still allow it. */
static bool keep_wheel(struct wheel_hunt *hunt, const struct requirement *requirement)
{
    const struct input_job *job = hunt->job;
    struct wheel_name name;

    for (size_t i = 0; job->previous && i < job->previous->files.count; i++) {
        const struct lock_file *file = &job->previous->files.items[i];

        if (wheel_is_for(job->arena, requirement, file) &&
            wheel_parse_name(job->arena, file->name, &name) &&
            (requirement->commit ||
             (score_of(hunt, &name) > 0 && !(name.is_source && job->must_choose_anew)))) {
            *list_push(job->arena, &hunt->found) = *file;
            return true;
        }
    }
    return false;
}

static bool take_commit(struct wheel_hunt *hunt, const struct requirement *requirement,
                        struct error *err)
{
    struct lock_file *file = list_push(hunt->job->arena, &hunt->found);

    file->name = wheel_name_of_commit(hunt->job->arena, requirement);
    return input_store_commit(hunt->job, requirement->url, requirement->commit, file, err);
}

/* A folder is among the local files, and needs no pin. */
static bool pin_requirement(struct wheel_hunt *hunt, const struct requirement *requirement,
                            struct error *err)
{
    if (!pip_survey_needs(&hunt->survey, requirement))
        return true;
    if (requirement->kind != REQUIREMENT_ARCHIVE &&
        !installer_check_kit(hunt->job->build->kit, "folders and git as requirements", err))
        return false;
    return requirement->kind == REQUIREMENT_FOLDER || keep_wheel(hunt, requirement) ||
           (requirement->commit ? take_commit : choose_wheel)(hunt, requirement, err);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct lock_file *)a)->name, ((const struct lock_file *)b)->name);
}

static bool pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    struct wheel_hunt hunt = {.job = job};
    struct pins_reader reader = pins_in_folder(job->folder);
    const struct requirements *requirements = &hunt.survey.requirements;

    if (!hunt_open(&hunt, input, err))
        return false;

    struct progress progress = progress_start("finding wheels");
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < requirements->list.count; i++) {
        progress_update(&progress, i, requirements->list.count);
        is_fine = pin_requirement(&hunt, &requirements->list.items[i], err);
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
    return pins_revision(job->arena, &reader, input, &input->revision, err);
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
    struct wheel_offer offer;
    struct wheel_name name;

    if (!wheel_parse_name(&arena, file->name, &name))
        return error_set(err, ERROR_INVALID, "%s is no wheel", text_printable(file->name).s);

    struct requirement wanted = {.name = name.project, .version = name.version};
    LIST_EACH (requirement, &hunt->survey.requirements.list)
        if (wheel_is_for(&arena, requirement, file))
            wanted = *requirement;
    if (wanted.commit)
        return take_commit(hunt, &wanted, err);
    if (wanted.version &&
        (url_is_commit(wanted.version) || text_equal(wanted.version, WHEEL_VERSION_UNKNOWN)))
        return input_refuse_unlisted(file, err);
    if (!wheel_index_list_named(&arena, &hunt->index, &wanted, &offer, err) ||
        (wanted.version && !find_link(&arena, &offer.links, file->name, hash) &&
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
