/*
 * Which package holds a file: one whose name says so, or else the one in Debian's Contents files,
 * whose lines are "PATH SECTION/PACKAGE,SECTION/PACKAGE".
 */
#include "builder/debian/supplier.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/debian/control.h"
#include "builder/debian/index.h"
#include "builder/tree/tree.h"

struct search {
    struct arena *arena;
    const char *needle;   /* "/NAME", to find the few lines that are worth parsing */
    struct strings paths; /* where the file would do, best first */
    const char *package;
    size_t rank; /* of the path at which `package` has it */
};

static struct strings paths_for(struct arena *arena, const char *wanted)
{
    static const char *const folders[] = {"usr/lib/x86_64-linux-gnu", "usr/lib", "usr/bin",
                                          "usr/sbin", "usr/games"};
    struct strings paths = {0};

    if (wanted[0] == '/') {
        *list_push(arena, &paths) = wanted + 1;
        *list_push(arena, &paths) = arena_printf(arena, "usr%s", wanted);
        return paths;
    }
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        *list_push(arena, &paths) = arena_printf(arena, "%s/%s", folders[i], wanted);
    return paths;
}

static void consider(struct search *search, const char *start, const char *end)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings words =
        strings_split(&arena, arena_copy(&arena, start, (size_t)(end - start)), " \t,");

    for (size_t rank = 0; rank < search->rank && words.count >= 2; rank++) {
        const char *slash = strrchr(words.items[1], '/');
        if (slash && text_equal(words.items[0], search->paths.items[rank])) {
            search->package = arena_text(search->arena, slash + 1);
            search->rank = rank;
        }
    }
}

static bool scan(void *context, struct bytes lines, struct error *err)
{
    struct search *search = context;
    const char *at = lines.data, *end = lines.data + lines.size;
    const char *hit = NULL;

    (void)err;
    while (at < end &&
           (hit = memmem(at, (size_t)(end - at), search->needle, strlen(search->needle)))) {
        const char *before = memrchr(at, '\n', (size_t)(hit - at));
        const char *after = memchr(hit, '\n', (size_t)(end - hit));
        consider(search, before ? before + 1 : at, after ? after : end);
        at = after ? after + 1 : end;
    }
    return true;
}

const char *debian_search_contents(struct arena *arena, int fd, const char *wanted)
{
    struct search search = {
        .arena = arena,
        .needle = arena_printf(arena, "/%s", tree_last_name(wanted)),
        .paths = paths_for(arena, wanted),
    };
    struct error ignored;

    search.rank = search.paths.count;
    if (!control_read_compressed(fd, "\n", scan, &search, &ignored))
        return NULL;
    return search.package && lock_is_plain_text(search.package) ? search.package : NULL;
}

static const char *search_list(struct arena *arena, const struct store *store,
                               const struct lock *lock, const char *path, const char *wanted)
{
    struct lock first = {.suites = {lock->suites.items, 1, 1}};
    AUTO_CLOSE int fd = -1;
    struct release release;
    struct lock_file list;
    struct error ignored;

    if (!debian_fetch_releases(store, &first, &ignored) ||
        !debian_read_release(arena, store, first.suites.items, &release, &ignored) ||
        !release_find(&release, path, &list, &ignored) ||
        !debian_fetch_listed(store, first.suites.items, &list, &ignored) ||
        !store_open_file(store, &list.digest, &fd, &ignored))
        return NULL;
    return debian_search_contents(arena, fd, wanted);
}

/* Debian's policy names a library's package after its soname; a command often names its own. */
static struct strings likely_names(struct arena *arena, const char *name)
{
    static const char *const suffixes[] = {"", "t64"};
    char *stem = arena_text(arena, text_equal(name, "libz.so.1") ? "zlib.so.1g" : name);
    char *extension = strstr(stem, ".so");
    struct strings names = {0};

    for (char *at = stem; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    if (!extension) {
        *list_push(arena, &names) = stem;
        return names;
    }

    const char *version = extension + strlen(".so") + (extension[strlen(".so")] == '.');
    *extension = '\0';
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        *list_push(arena, &names) = arena_printf(arena, "%s%s%s", stem, version, suffixes[i]);
        *list_push(arena, &names) = arena_printf(arena, "%s-%s%s", stem, version, suffixes[i]);
    }
    return names;
}

static const char *search_index(struct arena *arena, const struct store *store,
                                const struct lock *lock, const char *name)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings names = likely_names(arena, name);
    struct debian_index index;
    struct error ignored;

    if (!debian_fetch_indexes(store, lock, &ignored) ||
        !index_load(&scratch, store, lock, INDEX_CACHED, &index, &ignored))
        return NULL;
    LIST_EACH (each, &names)
        if (map_get(&index.newest, *each))
            return *each;
    return NULL;
}

const char *debian_supplier(struct arena *arena, const struct store *store, const struct lock *lock,
                            const char *wanted)
{
    const char *name = tree_last_name(wanted), *package = NULL;
    bool is_library = strstr(name, ".so");

    if (lock->suites.count == 0)
        return NULL;
    if (is_library || name == wanted || strstr(wanted, "bin/"))
        package = search_index(arena, store, lock, name);
    if (!package)
        package = search_list(arena, store, lock, "main/Contents-" LOCK_ARCHITECTURE ".gz", wanted);
    /* The list for all architectures is three times as long, and holds no libraries. */
    if (!package && !is_library)
        package = search_list(arena, store, lock, "main/Contents-all.gz", wanted);
    return package;
}
