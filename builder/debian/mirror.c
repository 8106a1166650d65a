/* Where Debian's files come from: a setting, apt or a default, and then the snapshot service. */
#include "builder/debian/mirror.h"

#include <string.h>

#include "base/folder.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"
#include "default-mirror.h"

#define HOUR ((uint64_t)3600)

static const char *const variables[] = {"HUTCH_MIRROR", "HUTCH_SECURITY_MIRROR"};
static const char *const pools[] = {"pool/main/", "pool/updates/main/"};

static bool is_security_suite(const char *suite)
{
    return text_ends_with(suite, "-security");
}

static const char *usual_mirror(struct apt *apt, bool is_security)
{
    const char *url = apt_mirror(apt, is_security);

    if (url || !*DEFAULT_MIRROR)
        return url;
    return is_security ? DEFAULT_MIRROR "-security" : DEFAULT_MIRROR;
}

static bool find_place(struct mirrors *mirrors, bool is_security, const char *path,
                       struct http_request *request_out)
{
    struct http_request *mirror = &mirrors->archives[is_security];

    if (!mirrors->was_sought[is_security]) {
        mirrors->was_sought[is_security] = true;
        mirror->may_be_local = true;
        mirror->url = settings_variable(variables[is_security]);
        if (!mirror->url && (mirror->url = usual_mirror(&mirrors->apt, is_security)))
            apt_equip(&mirrors->apt, mirror);
    }
    if (!mirror->url)
        return false;
    *request_out = *mirror;
    request_out->url = url_append(mirrors->apt.arena, mirror->url, path);
    return true;
}

bool mirror_request(struct mirrors *mirrors, const char *suite, const char *path,
                    struct http_request *request_out, struct error *err)
{
    bool is_security = is_security_suite(suite);

    if (find_place(mirrors, is_security, path, request_out))
        return true;
    error_set(err, ERROR_FAILED, "%s is not set, and apt names no mirror of Debian's %s",
              variables[is_security], is_security ? "security archive" : "archive");
    return error_help(err, "set %s to one, such as https://mirror.example.org/%s",
                      variables[is_security], is_security ? "debian-security" : "debian");
}

static bool add_mirror(struct mirrors *mirrors, const struct lock_suite *suite, const char *path,
                       struct download *download, struct error *err)
{
    return mirror_request(mirrors, suite->name, path,
                          list_push(mirrors->apt.arena, &download->places), err);
}

/* The service answers with its last copy before a time, and usually copies a release within hours.
 */
static void add_snapshots(struct mirrors *mirrors, const struct lock_suite *suite, bool is_security,
                          const char *path, struct download *download)
{
    static const uint64_t delays[] = {6 * HOUR, 24 * HOUR, 0, 96 * HOUR};

    if (snapshots_find(&mirrors->snapshots, &mirrors->apt))
        for (size_t i = 0; i < COUNT_OF(delays); i++)
            snapshots_add_path(mirrors->apt.arena, &mirrors->snapshots, is_security,
                               suite->date + delays[i], path, download);
}

const char *mirror_release_path(struct arena *arena, const char *suite)
{
    return arena_printf(arena, "dists/%s/InRelease", suite);
}

bool mirror_place_release(struct mirrors *mirrors, const struct lock_suite *suite,
                          struct download *download, struct error *err)
{
    const char *path = mirror_release_path(mirrors->apt.arena, suite->name);

    if (!add_mirror(mirrors, suite, path, download, err))
        return false;
    if (snapshots_find(&mirrors->snapshots, &mirrors->apt))
        snapshots_add_file(mirrors->apt.arena, &mirrors->snapshots, suite->release_sha1, download);
    add_snapshots(mirrors, suite, is_security_suite(suite->name), path, download);
    return true;
}

/* By its hash a file outlives its release for some days. Not every mirror has those names. */
bool mirror_place_listed(struct mirrors *mirrors, const struct lock_suite *suite, const char *path,
                         struct download *download, struct error *err)
{
    struct arena *arena = mirrors->apt.arena;
    bool is_security = is_security_suite(suite->name);
    const char *named = arena_printf(arena, "dists/%s/%s", suite->name, path);
    const char *hashed = arena_printf(arena, "%s/by-hash/SHA256/%s", path_parent(arena, named),
                                      digest_hex(&download->digest).s);

    if (!add_mirror(mirrors, suite, hashed, download, err) ||
        !add_mirror(mirrors, suite, named, download, err))
        return false;
    add_snapshots(mirrors, suite, is_security, hashed, download);
    add_snapshots(mirrors, suite, is_security, named, download);
    return true;
}

/* A point release copies security updates into the main pool, so each pool may outlast the other.
 */
bool mirror_place_package(struct mirrors *mirrors, const struct lock_suite *suite, const char *path,
                          struct download *download, struct error *err)
{
    struct arena *arena = mirrors->apt.arena;
    bool is_security = is_security_suite(suite->name);
    const char *twin = NULL;
    struct http_request place;

    if (text_starts_with(path, pools[is_security]))
        twin = arena_printf(arena, "%s%s", pools[!is_security], path + strlen(pools[is_security]));
    if (!add_mirror(mirrors, suite, path, download, err))
        return false;
    if (twin && find_place(mirrors, !is_security, twin, &place))
        *list_push(arena, &download->places) = place;
    add_snapshots(mirrors, suite, is_security, path, download);
    if (twin)
        add_snapshots(mirrors, suite, !is_security, twin, download);
    return true;
}

bool mirror_advise(struct mirrors *mirrors, struct error *err)
{
    if (err->kind == ERROR_FAILED && mirrors->apt.unreadable &&
        strstr(err->message, "refused access"))
        return error_help(err,
                          "apt has logins in %s, which you may not read; put the mirror's in "
                          "~/.netrc",
                          text_printable(mirrors->apt.unreadable).s);
    if (!mirrors->snapshots.was_sought ||
        (err->kind != ERROR_MISSING && err->kind != ERROR_INVALID))
        return false;
    if (!snapshots_find(&mirrors->snapshots, &mirrors->apt))
        return error_help(err,
                          "mirrors drop old versions, and nothing here names Debian's snapshot "
                          "service: install debuerreotype or set HUTCH_SNAPSHOT_MIRROR; or "
                          "use --sources, or run `hutch lock --update`");
    if (err->help[0])
        error_record(err, err->kind, "%s\n%s", err->message, err->help);
    return error_help(err, "mirrors drop old versions: try the snapshot service again later, use "
                           "--sources, or run `hutch lock --update`");
}

void mirror_advise_on_release(struct mirrors *mirrors, const char *suite, struct error *err)
{
    const char *variable = variables[is_security_suite(suite)];

    mirror_advise(mirrors, err);
    if (err->help[0])
        return;
    if (settings_variable(variable))
        error_record_help(err, "correct %s, or use this machine's own mirror with `unset %s`",
                          variable, variable);
    else
        error_record_help(err, "check the network and apt's proxy, or name another mirror in %s",
                          variable);
}
