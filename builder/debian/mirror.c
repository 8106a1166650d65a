/* Where Debian's files come from: a setting, or else what this machine's apt uses. */
#include "builder/debian/mirror.h"

#include <string.h>
#include <time.h>

#include "base/process.h"
#include "builder/fetch/url.h"
#include "builder/inputs/settings.h"

#define APT_OUTPUT_MAX (1 * MIB)
#define HOUR ((uint64_t)3600)

static const char *output_of(struct arena *arena, const char *const *arguments)
{
    struct process_output output;
    struct error ignored;

    if (!process_capture(arena, arguments, bytes_of_text(""), APT_OUTPUT_MAX, &output, &ignored))
        return "";
    return arena_copy(arena, output.out.data, output.out.size);
}

/* Others' repositories borrow Debian's release names, but not those of its update suites. */
static bool is_debian_suite(const char *suite, const char *suffix)
{
    static const char *const releases[] = {"bullseye", "bookworm", "trixie",    "forky",
                                           "duke",     "stable",   "oldstable", "testing"};

    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (text_starts_with(suite, releases[i]) && text_equal(suite + strlen(releases[i]), suffix))
            return true;
    return false;
}

const char *mirror_pick(struct arena *arena, const char *apt_targets, bool is_security)
{
    struct strings lines = strings_split(arena, apt_targets, "\n");

    LIST_EACH (line, &lines) {
        struct strings words = strings_split(arena, *line, " ");
        if (words.count >= 2 &&
            is_debian_suite(words.items[1], is_security ? "-security" : "-updates"))
            return words.items[0];
        if (words.count == 3 &&
            text_equal(words.items[2], is_security ? "Debian-Security" : "Debian"))
            return words.items[0];
    }
    return NULL;
}

/* Debian's cloud images give apt a file that lists mirrors. */
static const char *first_listed(struct arena *arena, const char *path)
{
    struct error ignored;
    struct bytes list;

    if (!file_read(arena, path, APT_OUTPUT_MAX, &list, &ignored))
        return NULL;

    struct strings lines = strings_split(arena, list.data, "\r\n");
    LIST_EACH (line, &lines)
        if (**line != '#')
            return arena_copy(arena, *line, strcspn(*line, " \t"));
    return NULL;
}

static const char *ask_apt(struct arena *arena, bool is_security)
{
    static const char list_prefix[] = "mirror+file:";
    /* The first form reads only the sources, in a tenth of the time. The second knows labels. */
    static const char *const queries[][8] = {
        {"apt-get", "indextargets", "--format=$(REPO_URI) $(RELEASE)", "--no-release-info",
         "-oDir::State::lists=/nonexistent", "-oDir::State::status=/dev/null", "-oDir::Cache="},
        {"apt-get", "indextargets", "--format=$(REPO_URI) $(RELEASE) $(LABEL)"},
    };
    const char *url = NULL;

    for (size_t i = 0; i < COUNT_OF(queries) && !url; i++)
        url = mirror_pick(arena, output_of(arena, queries[i]), is_security);
    if (!url || !text_starts_with(url, list_prefix))
        return url;

    const char *path = url + strlen(list_prefix);
    return first_listed(arena, arena_copy(arena, path, strlen(path) - text_ends_with(path, "/")));
}

static const char *apt_proxy(struct arena *arena, const char *url)
{
    const char *key =
        text_starts_with(url, "https:") ? "Acquire::https::Proxy" : "Acquire::http::Proxy";
    const char *const query[] = {"apt-config", "dump", "--format=%v%n", key, NULL};
    const char *values = output_of(arena, query);
    const char *proxy = arena_copy(arena, values, strcspn(values, "\n"));

    return strstr(proxy, "://") ? proxy : NULL;
}

static bool find_mirror(struct arena *arena, bool is_security, struct http_request *mirror,
                        struct error *err)
{
    const char *name = is_security ? "HUTCH_SECURITY_MIRROR" : "HUTCH_MIRROR";

    *mirror = (struct http_request){.url = settings_variable(name), .may_be_local = true};
    if (mirror->url)
        return true;
    mirror->url = ask_apt(arena, is_security);
    if (!mirror->url) {
        error_set(err, ERROR_FAILED, "%s is not set, and apt names no mirror of Debian's %s", name,
                  is_security ? "security archive" : "archive");
        return error_help(err, "set %s to one, such as https://mirror.example.org/%s", name,
                          is_security ? "debian-security" : "debian");
    }
    mirror->proxy = apt_proxy(arena, mirror->url);
    return true;
}

static bool is_security_suite(const char *suite)
{
    return text_ends_with(suite, "-security");
}

bool mirror_request(struct mirrors *mirrors, const char *suite, const char *path,
                    struct http_request *request_out, struct error *err)
{
    struct http_request *mirror = is_security_suite(suite) ? &mirrors->security : &mirrors->main;

    if (!mirror->url && !find_mirror(mirrors->arena, is_security_suite(suite), mirror, err))
        return false;
    *request_out = *mirror;
    request_out->url = url_append(mirrors->arena, mirror->url, path);
    return true;
}

static void add_snapshot_place(struct arena *arena, const char *path, struct download *download)
{
    const char *snapshots = settings_variable("HUTCH_SNAPSHOT_MIRROR");

    if (snapshots)
        *list_push(arena, &download->places) =
            (struct http_request){.url = url_append(arena, snapshots, path), .may_be_local = true};
}

void mirror_add_snapshot_file(struct arena *arena, const char *sha1, struct download *download)
{
    add_snapshot_place(arena, arena_printf(arena, "file/%s", sha1), download);
}

bool mirror_add_places(struct mirrors *mirrors, const struct lock_suite *suite, const char *path,
                       struct download *download, struct error *err)
{
    /* The archive answers with its last copy before a time, and copies a release within hours. */
    static const uint64_t delays[] = {6 * HOUR, 24 * HOUR, 0};
    struct arena *arena = mirrors->arena;

    if (!mirror_request(mirrors, suite->name, path, list_push(arena, &download->places), err))
        return false;
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        time_t time = (time_t)(suite->date + delays[i]);
        struct tm parts = {0};
        char stamp[32] = "";
        if (gmtime_r(&time, &parts))
            strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
        add_snapshot_place(arena,
                           arena_printf(arena, "archive/debian%s/%s/%s",
                                        is_security_suite(suite->name) ? "-security" : "", stamp,
                                        path),
                           download);
    }
    return true;
}

bool mirror_download(const struct store *store, struct downloads *downloads, const char *what,
                     struct error *err)
{
    if (download_all(store, downloads, what, err))
        return true;
    if (err->kind == ERROR_MISSING && !err->help[0])
        return error_help(err, "mirrors drop old versions: run `hutch lock --update`, set "
                               "HUTCH_SNAPSHOT_MIRROR, or use a sources bundle");
    return false;
}
