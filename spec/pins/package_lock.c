/* What a package-lock.json installs in production. */
#include "spec/pins/package_lock.h"

#include <string.h>

#include "base/json.h"
#include "base/json_bound.h"
#include "base/map.h"
#include "base/text.h"
#include "spec/pins/address.h"

/* npm spends over 30 bytes on a value, so any file of its own within PINS_SIZE_MAX fits. */
#define VALUES_MAX 1500000
#define MODULES "node_modules/"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.~+"

/* These go into addresses and paths. */
static bool check_names(const struct npm_package *package, struct error *err)
{
    const char *const paths[] = {package->folder, package->name};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (!paths[i][0] || paths[i][strspn(paths[i], PLAIN "@/")] || strchr("./", paths[i][0]) ||
            strstr(paths[i], "/."))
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

bool package_manifest_allows_glibc(struct bytes text)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *manifest = NULL;
    struct error ignored;

    return !json_parse(&arena, text, &manifest, &ignored) ||
           allows(json_get(manifest, "libc"), "glibc", true);
}

static bool is_set(const cJSON *entry, const char *flag)
{
    return cJSON_IsTrue(json_get(entry, flag));
}

static bool is_optional(const cJSON *entry)
{
    return is_set(entry, "optional") || is_set(entry, "devOptional");
}

static bool is_needed(const cJSON *entry, bool takes_words)
{
    bool runs_here = allows(json_get(entry, "os"), "linux", takes_words) &&
                     allows(json_get(entry, "cpu"), "x64", takes_words) &&
                     allows(json_get(entry, "libc"), "glibc", takes_words);

    return entry->string[0] && !is_set(entry, "dev") && !is_set(entry, "extraneous") &&
           (runs_here || !is_optional(entry));
}

/*
 * npm marks alike what a dependency's tarball brings and what the project would bundle if it were
 * packed. The latter lies in one of the top folders in BUNDLED, and has a tarball of its own.
 */
static bool comes_inside_another(struct arena *arena, const struct map *bundled, const cJSON *entry)
{
    const char *nested = strstr(entry->string, "/" MODULES);

    return nested && is_set(entry, "inBundle") &&
           (!json_get(entry, "integrity") ||
            !map_get(bundled, arena_copy(arena, entry->string, (size_t)(nested - entry->string))));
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
    if (!text_starts_with(entry->string, MODULES) || is_set(entry, "link") ||
        (package->resolved && !text_starts_with(package->resolved, "http") &&
         !text_starts_with(package->resolved, "file:"))) {
        error_set(err, ERROR_INVALID, "it is a workspace, a link or a git dependency");
        return error_help(err, "depend on its tarball from `npm pack`, or add it with `files`");
    }
    package->name = package->name ? package->name : name_of_folder(entry->string);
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

static bool parse(struct arena *arena, struct bytes text, bool is_format_1,
                  struct npm_packages *packages_out, struct error *err)
{
    const cJSON *document = NULL;
    struct map bundled = {0};

    *packages_out = (struct npm_packages){0};
    if (!json_check_bound(text, VALUES_MAX, err) || !json_parse(arena, text, &document, err))
        return false;
    if (!json_get(document, "lockfileVersion") || !cJSON_IsObject(json_get(document, "packages"))) {
        error_set(err, ERROR_INVALID, "it is not a package-lock.json of version 2 or 3");
        return error_help(err, "write one with `npm install --package-lock-only`");
    }
    JSON_EACH (entry, json_get(document, "packages"))
        if (is_set(entry, "inBundle"))
            map_put(arena, &bundled, entry->string, entry);
    JSON_EACH (entry, json_get(document, "packages")) {
        const char *resolved = json_text(entry, "resolved");
        bool is_passed_over =
            is_format_1 ? is_set(entry, "inBundle") : comes_inside_another(arena, &bundled, entry);

        if ((is_needed(entry, !is_format_1) && !is_passed_over &&
             !read_package(arena, entry, list_push(arena, packages_out), err)) ||
            (resolved && text_starts_with(resolved, "http") &&
             !url_check_no_password(resolved, err)))
            return error_wrap(err, "%s", text_printable(entry->string).s);
    }
    list_sort(packages_out, compare_folders);
    return true;
}

bool package_lock_parse(struct arena *arena, struct bytes text, struct npm_packages *packages_out,
                        struct error *err)
{
    return parse(arena, text, false, packages_out, err);
}

bool package_lock_parse_format_1(struct arena *arena, struct bytes text,
                                 struct npm_packages *packages_out, struct error *err)
{
    return parse(arena, text, true, packages_out, err);
}

const char *npm_package_label(struct arena *arena, const struct npm_package *package)
{
    return arena_printf(arena, "%s %s@%s", package->folder, package->name, package->version);
}

bool npm_package_from_label(struct arena *arena, const char *label, struct npm_package *package_out,
                            struct error *err)
{
    char *name = arena_text(arena, label);
    const char *folder = strsep(&name, " ");
    char *at = name ? strrchr(name, '@') : NULL;

    if (!at)
        return error_set(err, ERROR_INVALID, "\"%s\" names no tarball", text_printable(label).s);
    *at = '\0';
    *package_out = (struct npm_package){.folder = folder, .name = name, .version = at + 1};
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
