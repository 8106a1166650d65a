/* Reads a lock, strictly: what passes here is trusted to be well formed everywhere else. */
#include <string.h>

#include "base/json.h"
#include "base/json_bound.h"
#include "base/map.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/lock.h"

#define SUITES_MAX 16 /* a release of Debian has three */
#define SETS_MAX 1024 /* a few toolchains, and one for each build step */
/* A package takes nine and an input's file four, so all of Debian would fit. */
#define VALUES_MAX 1000000
#define SHA1_DIGITS 40

struct lock_reader {
    struct arena *arena;
    struct lock *lock;
    struct map packages;
};

typedef bool item_reader(struct lock_reader *reader, const cJSON *item, struct error *err);

static bool check_plain(const char *text, const char *what, struct error *err)
{
    return lock_is_plain_text(text) ||
           error_set(err, ERROR_INVALID, "%s is \"%s\", which Debian would not write", what,
                     text_printable(text).s);
}

static bool need_plain(const cJSON *object, const char *key, const char **out, struct error *err)
{
    return json_need_text(object, key, out, err) && check_plain(*out, key, err);
}

static bool optional_text(const cJSON *object, const char *key, const char **out, struct error *err)
{
    *out = "";
    return !json_get(object, key) || json_need_text(object, key, out, err);
}

static bool read_content(const cJSON *object, const char *keys, struct digest *digest,
                         uint64_t *size, struct error *err)
{
    const char *hex = NULL;

    if (!json_need_known_keys(object, keys, err) || !json_need_number(object, "size", size, err) ||
        !json_need_text(object, "sha256", &hex, err))
        return false;
    return digest_parse_hex(hex, digest) ||
           error_set(err, ERROR_INVALID, "sha256 is \"%s\", not 64 hexadecimal digits",
                     text_printable(hex).s);
}

static bool read_suite(struct lock_reader *reader, const cJSON *item, struct error *err)
{
    const cJSON *release = NULL, *index = NULL;

    if (reader->lock->suites.count == SUITES_MAX)
        return error_set(err, ERROR_INVALID, "there are more than %d suites", SUITES_MAX);

    struct lock_suite *suite = list_push(reader->arena, &reader->lock->suites);
    suite->name = item->string;
    suite->release.name = arena_printf(reader->arena, "%s/InRelease", suite->name);
    suite->index.name = arena_printf(reader->arena, "%s/Packages.xz", suite->name);
    if (!check_plain(suite->name, "the name", err) ||
        !json_need_known_keys(item, "date release index", err) ||
        !json_need_number(item, "date", &suite->date, err) ||
        !json_need_object(item, "release", &release, err) ||
        !json_need_object(item, "index", &index, err) ||
        !read_content(release, "size sha256 sha1", &suite->release.digest, &suite->release.size,
                      err) ||
        !need_plain(release, "sha1", &suite->release_sha1, err) ||
        !read_content(index, "size sha256", &suite->index.digest, &suite->index.size, err))
        return false;
    return strlen(suite->release_sha1) == SHA1_DIGITS ||
           error_set(err, ERROR_INVALID, "sha1 is not %d hexadecimal digits", SHA1_DIGITS);
}

static bool read_package(struct lock_reader *reader, const cJSON *item, struct error *err)
{
    struct lock_package *package = arena_new(reader->arena, struct lock_package);

    package->name = item->string;
    map_put(reader->arena, &reader->packages, package->name, package);
    if (!check_plain(package->name, "the name", err) ||
        !read_content(item, "version suite source source_version path size sha256",
                      &package->digest, &package->size, err) ||
        !need_plain(item, "version", &package->version, err) ||
        !need_plain(item, "suite", &package->suite, err) ||
        !need_plain(item, "source", &package->source, err) ||
        !need_plain(item, "source_version", &package->source_version, err) ||
        !need_plain(item, "path", &package->path, err))
        return false;
    return lock_find_suite(reader->lock, package->suite) ||
           error_set(err, ERROR_INVALID, "its suite %s is not among the lock's", package->suite);
}

static bool read_set(struct lock_reader *reader, const cJSON *item, struct error *err)
{
    const cJSON *members = NULL;

    if (reader->lock->sets.count == SETS_MAX)
        return error_set(err, ERROR_INVALID, "there are more than %d sets", SETS_MAX);

    struct lock_set *set = list_push(reader->arena, &reader->lock->sets);
    set->name = item->string;
    if (!check_plain(set->name, "the name", err) ||
        !json_need_known_keys(item, "wanted needed_by", err) ||
        !json_need_strings(reader->arena, item, "wanted", &set->wanted, err) ||
        !json_need_object(item, "needed_by", &members, err))
        return false;
    JSON_EACH (entry, members) {
        struct lock_member member = {map_get(&reader->packages, entry->string),
                                     cJSON_GetStringValue(entry)};
        if (!member.package)
            return error_set(err, ERROR_INVALID, "%s is not among the lock's packages",
                             text_printable(entry->string).s);
        if (member.needed_by ? !map_get(&reader->packages, member.needed_by) : !cJSON_IsNull(entry))
            return error_set(err, ERROR_INVALID, "%s must be needed by a locked package, or null",
                             member.package->name);
        *list_push(reader->arena, &set->members) = member;
    }
    return true;
}

static bool read_input(struct lock_reader *reader, const cJSON *item, struct error *err)
{
    struct lock_input *input = list_push(reader->arena, &reader->lock->inputs);
    const cJSON *files = NULL;
    const char *kind = NULL;

    if (!json_need_known_keys(item, "kind source ref revision files", err) ||
        !json_need_text(item, "kind", &kind, err) ||
        !json_need_text(item, "source", &input->source, err) ||
        !optional_text(item, "ref", &input->ref, err) ||
        !optional_text(item, "revision", &input->revision, err) ||
        !json_need_array(item, "files", &files, err))
        return false;
    while (!text_equal(kind, lock_input_kind_name(input->kind)))
        if (++input->kind == LOCK_INPUT_KINDS)
            return error_set(err, ERROR_INVALID, "the kind \"%s\" is unknown",
                             text_printable(kind).s);
    JSON_EACH (entry, files) {
        struct lock_file *file = list_push(reader->arena, &input->files);
        if (!read_content(entry, "name size sha256", &file->digest, &file->size, err) ||
            !json_need_text(entry, "name", &file->name, err))
            return false;
    }
    bool is_single = input->kind == LOCK_INPUT_GIT || input->kind == LOCK_INPUT_URL;
    if (is_single ? input->files.count != 1
                  : input->kind == LOCK_INPUT_IMAGE && !input->files.count)
        return error_set(err, ERROR_INVALID, "%s %s can't have %zu files", kind,
                         text_printable(input->source).s, input->files.count);
    return true;
}

static bool read_each(struct lock_reader *reader, const cJSON *parent, item_reader *read,
                      struct error *err)
{
    size_t index = 0;

    JSON_EACH (item, parent) {
        if (!read(reader, item, err))
            return item->string
                       ? error_wrap(err, "%s.%s", parent->string, text_printable(item->string).s)
                       : error_wrap(err, "%s[%zu]", parent->string, index);
        index++;
    }
    return true;
}

static bool check_whole(const struct lock_reader *reader, struct error *err)
{
    const struct lock *lock = reader->lock;

    if (!text_equal(lock->architecture, LOCK_ARCHITECTURE))
        return error_set(err, ERROR_INVALID, "it is for %s, and this hutch builds only for %s",
                         text_printable(lock->architecture).s, LOCK_ARCHITECTURE);
    if (lock->packages.count != reader->packages.count)
        return error_set(err, ERROR_INVALID, "it pins a package that is in no set");
    for (size_t i = 1; i < lock->inputs.count; i++) {
        const struct lock_input *input = &lock->inputs.items[i];
        if (input->kind == input[-1].kind && text_equal(input->source, input[-1].source) &&
            text_equal(input->ref, input[-1].ref))
            return error_set(err, ERROR_INVALID, "it pins %s twice",
                             text_printable(input->source).s);
    }
    return true;
}

bool lock_parse(struct arena *arena, struct bytes text, struct lock *lock_out, struct error *err)
{
    static const char conflict[] = "\n<<<<<<< ";
    struct lock_reader reader = {.arena = arena, .lock = lock_out};
    const cJSON *root = NULL, *suites = NULL, *inputs = NULL, *sets = NULL, *packages = NULL;

    *lock_out = (struct lock){0};
    if (text.size > 0 && memmem(text.data, text.size, conflict, strlen(conflict)))
        return error_set(err, ERROR_INVALID, "it holds the marks of an unresolved merge conflict");
    if (!json_check_bound(text, VALUES_MAX, err) || !json_parse(arena, text, &root, err) ||
        !json_need_version(root, "format", LOCK_FORMAT, err) ||
        !json_need_known_keys(root, "format architecture kit timestamp suites inputs sets packages",
                              err) ||
        !json_need_number(root, "format", &lock_out->format, err) ||
        !json_need_text(root, "architecture", &lock_out->architecture, err) ||
        !json_need_digest(root, "kit", &lock_out->kit, err) ||
        !json_need_number(root, "timestamp", &lock_out->timestamp, err) ||
        !json_need_object(root, "suites", &suites, err) ||
        !json_need_array(root, "inputs", &inputs, err) ||
        !json_need_object(root, "sets", &sets, err) ||
        !json_need_object(root, "packages", &packages, err) ||
        !read_each(&reader, suites, read_suite, err) ||
        !read_each(&reader, inputs, read_input, err) ||
        !read_each(&reader, packages, read_package, err) ||
        !read_each(&reader, sets, read_set, err))
        return false;
    lock_sort(arena, lock_out);
    return check_whole(&reader, err);
}

bool lock_load(struct arena *arena, const char *path, struct lock *lock_out, struct error *err)
{
    struct text_file file;

    if (!text_file_load(arena, path, LOCK_SIZE_MAX, &file, err))
        return false;
    if (lock_parse(arena, file.text, lock_out, err))
        return true;
    if (!err->help[0])
        error_record_help(err, "restore the file, or write it anew with `hutch lock --update`");
    return error_wrap(err, "%s", text_printable(path).s);
}
