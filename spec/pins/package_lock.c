/* What a package-lock.json installs. */
#include "spec/pins/package_lock.h"

#include <string.h>

#include "base/folder.h"
#include "base/json.h"
#include "base/json_bound.h"
#include "base/map.h"
#include "base/text.h"
#include "spec/pins/address.h"
#include "spec/pins/pins.h"

/* npm spends over 30 bytes on a value, so any file of its own within PINS_SIZE_MAX fits. */
#define VALUES_MAX 1500000
#define MODULES "node_modules/"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.~+"
#define GIT_PREFIX "git+"
#define COMMIT_PREFIX "git:"

/* A workspace may be in any script, and with spaces. It must not leave the project. */
static bool is_inner_path(const char *path)
{
    AUTO_ARENA struct arena arena = {0};

    return path[0] && text_equal(pins_path(&arena, ".", path), path) &&
           !path_is_within(path, "..") && !strchr(path, '\n');
}

/* Where in FOLDER the part begins that npm has named; NULL if FOLDER is a workspace's. */
static const char *modules_in(const char *folder)
{
    const char *nested = strstr(folder, "/" MODULES);

    return text_starts_with(folder, MODULES) ? folder : nested ? nested + 1 : NULL;
}

/* These go into addresses and paths. */
static bool check_names(const struct npm_package *package, struct error *err)
{
    const char *const paths[] = {modules_in(package->folder), package->name};

    if (!paths[0] || path_is_within(package->folder, "..") || strchr(package->folder, ' '))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" is outside the project, or has a space in its path",
                         text_printable(package->folder).s) ||
               error_help(err, "move that workspace, or depend on its tarball from `npm pack`");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (!paths[i][0] || paths[i][strspn(paths[i], PLAIN "@/")] || strchr("./", paths[i][0]) ||
            strstr(paths[i], "/.") || !is_inner_path(package->folder))
            return error_set(err, ERROR_INVALID, "\"%s\" is not a package's name",
                             text_printable(paths[i]).s);
    return (package->version[0] && !package->version[strspn(package->version, PLAIN)]) ||
           error_set(err, ERROR_INVALID, "\"%s\" is not a version",
                     text_printable(package->version).s);
}

/* npm's rule for `os`, `cpu` and `libc`: a word or a list of those allowed, or of "!refused". */
static bool allows(const cJSON *value, const char *ours, bool takes_word)
{
    bool is_word = takes_word && cJSON_IsString(value);
    bool lists_others = false, lists_ours = false;

    for (const cJSON *item = is_word                ? value
                             : cJSON_IsArray(value) ? value->child
                                                    : NULL;
         item; item = is_word ? NULL : item->next) {
        const char *word = cJSON_IsString(item) ? item->valuestring : "";
        if (word[0] == '!' && text_equal(word + 1, ours))
            return false;
        lists_others |= word[0] != '!';
        lists_ours |= text_equal(word, ours) || text_equal(word, "any");
    }
    return lists_ours || !lists_others;
}

bool package_manifest_allows_libc(struct bytes text, bool is_musl)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *manifest = NULL;
    struct error ignored;

    return !json_parse(&arena, text, &manifest, &ignored) ||
           allows(json_get(manifest, "libc"), is_musl ? "musl" : "glibc", true);
}

static bool is_set(const cJSON *entry, const char *flag)
{
    return cJSON_IsTrue(json_get(entry, flag));
}

static bool is_optional(const cJSON *entry)
{
    return is_set(entry, "optional") || is_set(entry, "devOptional");
}

static bool is_needed(const cJSON *entry, struct npm_choice choice)
{
    bool takes_words = !choice.is_format_1;
    bool runs_here =
        allows(json_get(entry, "os"), "linux", takes_words) &&
        allows(json_get(entry, "cpu"), "x64", takes_words) &&
        allows(json_get(entry, "libc"), choice.is_musl ? "musl" : "glibc", takes_words);

    return modules_in(entry->string) && (choice.has_dev || !is_set(entry, "dev")) &&
           !is_set(entry, "extraneous") && (runs_here || !is_optional(entry));
}

/*
 * npm marks alike what a dependency's tarball brings and what the project would bundle if it were
 * packed. The latter lies in a top folder that is marked too, and has a tarball of its own.
 */
static bool comes_inside_another(struct arena *arena, const struct map *entries, const cJSON *entry)
{
    const char *nested = strstr(modules_in(entry->string), "/" MODULES);

    return nested && is_set(entry, "inBundle") &&
           (!json_get(entry, "integrity") ||
            !is_set(map_get(entries,
                            arena_copy(arena, entry->string, (size_t)(nested - entry->string))),
                    "inBundle"));
}

/* Some registries give only SHA-1. The lock pins each tarball by a SHA-256 of its own. */
static const char *strongest_hash(struct arena *arena, const char *integrity)
{
    static const char *const kinds[] = {"sha512-", "sha384-", "sha256-", "sha1-"};
    struct strings hashes = strings_split(arena, integrity ? integrity : "", " ");

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        LIST_EACH (hash, &hashes)
            if (text_starts_with(*hash, kinds[i]))
                return *hash;
    return NULL;
}

static const char *name_of_folder(const char *folder)
{
    for (const char *next; (next = strstr(folder, "/" MODULES));)
        folder = next + 1;
    return folder + strlen(MODULES);
}

/* git+ADDRESS#COMMIT. npm's hash is of a tarball that it packed itself, so the commit is the pin.
 */
static bool read_repository(struct arena *arena, struct npm_package *package, struct error *err)
{
    const char *written = package->resolved, *mark = strrchr(written, '#');
    const char *url = written + (text_starts_with(written, GIT_PREFIX) ? strlen(GIT_PREFIX) : 0);

    if (!mark || !url_is_commit(mark + 1) || !strstr(url, "://"))
        return error_set(err, ERROR_INVALID,
                         "%s is neither a tarball nor a commit at a git address",
                         url_shown(written).s) ||
               error_help(err, "run `npm install --package-lock-only`");
    package->resolved = arena_copy(arena, url, (size_t)(mark - url));
    package->integrity = package->commit = mark + 1;
    return true;
}

static bool read_link(struct arena *arena, const cJSON *entry, const struct map *entries,
                      struct package_lock *lock, struct error *err)
{
    const char *target = json_text(entry, "resolved");

    if (!target || !is_inner_path(target) || !is_inner_path(entry->string))
        return error_set(err, ERROR_INVALID, "it is a link to %s, which is not within the project",
                         text_printable(target ? target : "nothing").s) ||
               error_help(err, "make it a workspace, or depend on its tarball from `npm pack`");
    *list_push(arena, &lock->links) = (struct npm_link){entry->string, target};

    const char *name = name_of_folder(modules_in(entry->string));
    JSON_EACH (bin, json_get(map_get(entries, target), "bin")) {
        if (!cJSON_IsString(bin) || !bin->string || strchr(bin->string, '/') ||
            strchr(".", bin->string[0]))
            continue;
        const char *file = pins_path(arena, entry->string, bin->valuestring);
        if (path_is_within(file, entry->string))
            *list_push(arena, &lock->links) =
                (struct npm_link){arena_printf(arena, "%.*s.bin/%s", (int)(name - entry->string),
                                               entry->string, bin->string),
                                  file};
    }
    return true;
}

static bool read_package(struct arena *arena, const cJSON *entry, struct npm_package *package,
                         struct error *err)
{
    *package = (struct npm_package){
        .folder = entry->string,
        .name = json_text(entry, "name"),
        .integrity = strongest_hash(arena, json_text(entry, "integrity")),
        .resolved = json_text(entry, "resolved"),
        .has_install_script = is_set(entry, "hasInstallScript"),
        .is_bundled = is_set(entry, "inBundle"),
        .may_need_other_libc = is_optional(entry) && !json_get(entry, "libc") &&
                               (json_get(entry, "os") || json_get(entry, "cpu")),
    };
    JSON_EACH (bin, json_get(entry, "bin"))
        if (cJSON_IsString(bin))
            *list_push(arena, &package->bins) = pins_path(arena, ".", bin->valuestring);
    if (package->resolved && !text_starts_with(package->resolved, "http") &&
        !text_starts_with(package->resolved, "file:") && !read_repository(arena, package, err))
        return false;
    package->name = package->name ? package->name : name_of_folder(modules_in(entry->string));
    if (!json_need_text(entry, "version", &package->version, err) || !check_names(package, err))
        return false;
    if (!package->integrity) {
        error_set(err, ERROR_INVALID,
                  "it has no SHA-512, SHA-384, SHA-256 or SHA-1 in its `integrity`");
        return error_help(err, "remove package-lock.json and node_modules, and run `npm install`");
    }
    return true;
}

static int compare_folders(const void *a, const void *b)
{
    return strcmp(((const struct npm_package *)a)->folder, ((const struct npm_package *)b)->folder);
}

/* npm takes "file:..." there for a folder to prepare, and runs its scripts whatever it was told. */
static bool check_plain_version(const cJSON *entry, struct error *err)
{
    const char *version = json_text(entry, "version");

    return !version || (version[0] != '.' && !strpbrk(version, ":/\\")) ||
           error_set(err, ERROR_INVALID, "it is bundled, and its version \"%s\" names a place",
                     text_printable(version).s);
}

static bool read_entry(struct arena *arena, const cJSON *entry, const struct map *entries,
                       struct npm_choice choice, struct package_lock *lock, struct error *err)
{
    const char *resolved = json_text(entry, "resolved");

    if (resolved && text_starts_with(resolved, GIT_PREFIX) && !choice.is_format_1)
        resolved += strlen(GIT_PREFIX);
    if (resolved && text_starts_with(resolved, "http") && !url_check_no_password(resolved, err))
        return false;
    if (is_set(entry, "inBundle") && !check_plain_version(entry, err))
        return false;
    if (!is_needed(entry, choice) ||
        (choice.is_format_1 ? is_set(entry, "inBundle")
                            : comes_inside_another(arena, entries, entry)))
        return true;
    return is_set(entry, "link")
               ? read_link(arena, entry, entries, lock, err)
               : read_package(arena, entry, list_push(arena, &lock->packages), err);
}

bool package_lock_parse(struct arena *arena, struct bytes text, struct npm_choice choice,
                        struct package_lock *lock_out, struct error *err)
{
    const cJSON *document = NULL;
    struct map entries = {0};

    *lock_out = (struct package_lock){0};
    if (!json_check_bound(text, VALUES_MAX, err) || !json_parse(arena, text, &document, err))
        return false;
    if (!json_get(document, "lockfileVersion") || !cJSON_IsObject(json_get(document, "packages"))) {
        error_set(err, ERROR_INVALID, "it is not a package-lock.json of version 2 or 3");
        return error_help(err, "write one with `npm install --package-lock-only`");
    }
    JSON_EACH (entry, json_get(document, "packages"))
        map_put(arena, &entries, entry->string, entry);
    JSON_EACH (entry, json_get(document, "packages"))
        if (!read_entry(arena, entry, &entries, choice, lock_out, err))
            return error_wrap(err, "%s", text_printable(entry->string).s);
    list_sort(&lock_out->packages, compare_folders);
    return true;
}

bool package_lock_check_name(const char *name, struct error *err)
{
    static const char *const others[] = {"yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb",
                                         "package.json"};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_equal(name, others[i]))
            return error_set(err, ERROR_INVALID, "it is not a package-lock.json") ||
                   error_help(err,
                              "run `npm install --package-lock-only`, and name the file that it "
                              "writes; npm keeps the versions of Yarn 1's lock, and chooses "
                              "anew for others");
    return true;
}

const char *npm_package_label(struct arena *arena, const struct npm_package *package)
{
    const char *commit =
        package->commit ? arena_printf(arena, COMMIT_PREFIX "%s ", package->commit) : "";

    return arena_printf(arena, "%s %s%s@%s", package->folder, commit, package->name,
                        package->version);
}

bool npm_package_from_label(struct arena *arena, const char *label, struct npm_package *package_out,
                            struct error *err)
{
    char *name = arena_text(arena, label);
    const char *folder = strsep(&name, " ");
    const char *commit = name && text_starts_with(name, COMMIT_PREFIX)
                             ? strsep(&name, " ") + strlen(COMMIT_PREFIX)
                             : NULL;
    char *at = name ? strrchr(name, '@') : NULL;

    if (!at || (commit && !url_is_commit(commit)))
        return error_set(err, ERROR_INVALID, "\"%s\" names no tarball", text_printable(label).s);
    *at = '\0';
    *package_out = (struct npm_package){folder, name, at + 1, .commit = commit};
    return check_names(package_out, err);
}

const char *package_lock_revision(struct arena *arena, const struct npm_packages *packages)
{
    struct hasher hasher = hasher_start();

    LIST_EACH (package, packages) {
        hasher_add_text(&hasher, npm_package_label(arena, package));
        hasher_add_text(&hasher, package->integrity);
    }

    struct digest digest = hasher_finish(&hasher);
    return arena_text(arena, digest_text(&digest).s);
}
