/* Asks dpkg, where there is one, which packages the host's files come from. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/confine/host.h"

/* The list of all of a host's packages. */
#define LISTING_SIZE_MAX (16 * MIB)

static struct strings lines_of(struct arena *arena, const char *const *command)
{
    struct process_output output;
    struct error ignored;
    bool ran =
        process_capture(arena, command, (struct bytes){0}, LISTING_SIZE_MAX, &output, &ignored);

    return strings_split(arena, ran ? output.out.data : "", "\n");
}

struct strings host_packages(struct arena *arena, const struct host *host)
{
    const char *const show[] = {"dpkg-query", "--show", "-f=${Package} ${Version}\\n", NULL};
    struct strings search = strings_split(arena, "dpkg-query --search", " ");
    struct strings versions = {0};
    struct map by_package = {0};
    struct map by_path = {0};
    char path[PATH_MAX];

    /* Each file twice, since dpkg knows some by their place before /usr was merged. */
    LIST_EACH (file, &host->files) {
        const char *real = arena_text(arena, realpath(file->path, path) ? path : file->path);
        *list_push(arena, &search) = real;
        *list_push(arena, &search) = text_starts_with(real, "/usr/") ? real + strlen("/usr") : real;
    }
    *list_push(arena, &search) = NULL;

    struct strings packages = lines_of(arena, show);
    LIST_EACH (line, &packages)
        map_put(arena, &by_package, arena_copy(arena, *line, strcspn(*line, " ")), *line);

    struct strings owners = lines_of(arena, search.items); /* "libc6:amd64: /lib/..." */
    LIST_EACH (line, &owners)
        map_put(arena, &by_path, *line + strcspn(*line, "/"),
                map_get(&by_package, arena_copy(arena, *line, strcspn(*line, ":,"))));

    for (const char **names = search.items + 2; *names; names += 2) {
        const char *version = map_get(&by_path, names[map_get(&by_path, names[0]) ? 0 : 1]);
        *list_push(arena, &versions) = version ? version : "";
    }
    return versions;
}
