/* Finding Debian's snapshot service, and the addresses of files there. */
#include "builder/debian/snapshots.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/folder.h"
#include "base/process.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"

#define TIME_MARK "@SNAPSHOTID@"
#define FIRST_SECOND "19700101T000000Z"

static const char *const archive_names[] = {"debian", "debian-security"};

/* apt 2.7 and later. Its word for having none is "no". */
static const char *ask_apt(struct apt *apt, bool is_security)
{
    static const char *const ranks[] = {"Override::", ""};
    const char *const keys[] = {is_security ? "Label::Debian-Security" : "Label::Debian",
                                "Origin::Debian"};
    const char *url = NULL;

    for (size_t rank = 0; rank < COUNT_OF(ranks); rank++)
        for (size_t key = 0; key < COUNT_OF(keys) && !url; key++)
            url = apt_setting(apt, arena_printf(apt->arena, "Acquire::Snapshots::URI::%s%s",
                                                ranks[rank], keys[key]));
    return url;
}

/* The package that makes Debian's container images has a script that turns a time into an address.
 */
static const char *ask_debuerreotype(struct arena *arena, bool is_security)
{
    const char *program = process_find(arena, "debuerreotype-init");
    char real[PATH_MAX];

    if (!program || !realpath(program, real))
        return NULL;

    const char *const query[] = {path_join(arena, path_parent(arena, real), ".snapshot-url.sh"),
                                 "@0", archive_names[is_security], NULL};
    const char *answer = settings_ask(arena, query);
    const char *time = strstr(answer, FIRST_SECOND);
    return time ? arena_printf(arena, "%.*s" TIME_MARK "/", (int)(time - answer), answer) : NULL;
}

static struct http_request find_archive(struct apt *apt, bool is_security)
{
    struct http_request archive = {.may_be_local = true, .is_patient = true};
    const char *top = settings_variable("HUTCH_SNAPSHOT_MIRROR");
    struct arena *arena = apt->arena;

    if (top) {
        archive.url = url_append(
            arena, top,
            arena_printf(arena, "archive/%s/" TIME_MARK "/", archive_names[is_security]));
        return archive;
    }

    const char *url = ask_apt(apt, is_security);
    if (!url)
        url = ask_debuerreotype(arena, is_security);
    if (url && strstr(url, "://") && strstr(url, TIME_MARK)) {
        archive.url = url;
        apt_equip(apt, &archive);
    }
    return archive;
}

bool snapshots_find(struct snapshot_service *service, struct apt *apt)
{
    for (size_t i = 0; i < COUNT_OF(service->archives) && !service->was_sought; i++)
        service->archives[i] = find_archive(apt, i);
    service->was_sought = true;
    return service->archives[0].url || service->archives[1].url;
}

void snapshots_add_path(struct arena *arena, const struct snapshot_service *service,
                        bool is_security, uint64_t time, const char *path,
                        struct download *download)
{
    struct http_request place = service->archives[is_security];
    const char *mark = place.url ? strstr(place.url, TIME_MARK) : NULL;
    char stamp[32] = "";
    struct tm parts;

    if (!mark || !gmtime_r(&(time_t){(time_t)time}, &parts))
        return;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
    place.url = url_append(arena,
                           arena_printf(arena, "%.*s%s%s", (int)(mark - place.url), place.url,
                                        stamp, mark + strlen(TIME_MARK)),
                           path);
    *list_push(arena, &download->places) = place;
}

void snapshots_add_file(struct arena *arena, const struct snapshot_service *service,
                        const char *sha1, struct download *download)
{
    struct http_request place = service->archives[0];
    const char *end = place.url ? strstr(place.url, "/archive/debian/" TIME_MARK) : NULL;

    if (!end)
        return;
    place.url = arena_printf(arena, "%.*s/file/%s", (int)(end - place.url), place.url, sha1);
    *list_push(arena, &download->places) = place;
}
