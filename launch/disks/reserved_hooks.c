/* The hooks and settings that a checkout on the host keeps outside its own .git folder. */
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/disks/reserved.h"

/* Files of settings that are read for one checkout, since they may include each other. */
#define SETTINGS_MAX 32

struct hook_search {
    struct arena *arena;
    struct reserved_places *places;
    const char *top; /* of the checkout */
    unsigned files;
};

static void add_hooks(struct hook_search *search, const char *folder)
{
    reserved_add(search->arena, search->places, folder, RESERVED_REPOSITORY, RESERVED_WHOLE);
    reserved_add_entries(search->arena, search->places, folder, RESERVED_REPOSITORY);

    /* Husky's hooks run the files of the same names in the folder above. */
    if (text_ends_with(folder, "/_") || text_ends_with(folder, "/_/"))
        add_hooks(search, path_parent(search->arena, folder));
}

/* The path that LINE gives KEY, taken from the folder FROM; or NULL. */
static const char *path_in(struct arena *arena, const char *line, const char *key, const char *from)
{
    const char *home = getenv("HOME");

    line += strspn(line, " \t");
    if (strncasecmp(line, key, strlen(key)) != 0)
        return NULL;
    line += strlen(key) + strspn(line + strlen(key), " \t");
    if (*line != '=')
        return NULL;
    line += 1 + strspn(line + 1, " \t");

    bool is_quoted = *line == '"';
    size_t size = strcspn(line + is_quoted, is_quoted ? "\"" : "#;\r");
    line += is_quoted;
    while (!is_quoted && size > 0 && strchr(" \t", line[size - 1]))
        size--;

    const char *path = arena_copy(arena, line, size);
    if (home && text_starts_with(path, "~/"))
        return path_join(arena, home, path + 2);
    return size > 0 ? path_join(arena, from, path) : NULL;
}

static void add_settings(struct hook_search *search, const char *file)
{
    struct arena *arena = search->arena;
    bool is_include = false;

    if (search->files++ >= SETTINGS_MAX)
        return;
    reserved_add(arena, search->places, file, RESERVED_REPOSITORY, RESERVED_WHOLE);

    struct strings lines = strings_split(arena, setting_read(arena, file), "\n");
    LIST_EACH (line, &lines) {
        const char *text = *line + strspn(*line, " \t");

        if (*text == '[' && strchr(text, ']')) {
            is_include = strncasecmp(text, "[include", strlen("[include")) == 0;
            text = strchr(text, ']') + 1;
        }
        const char *hooks = path_in(arena, text, "hooksPath", search->top);
        const char *more = path_in(arena, text, "path", path_parent(arena, file));
        if (hooks)
            add_hooks(search, hooks);
        if (more && is_include)
            add_settings(search, more);
    }
}

/* A worktree or a submodule has a file in place of the folder, and a worktree shares another's. */
static void add_checkout(struct hook_search *search)
{
    struct arena *arena = search->arena;
    const char *own = path_join(arena, search->top, ".git");
    const char *pointer = setting_read(arena, own);

    reserved_add(arena, search->places, own, RESERVED_REPOSITORY, RESERVED_WHOLE);
    if (text_starts_with(pointer, "gitdir: "))
        own = path_join(arena, search->top, pointer + strlen("gitdir: "));

    const char *common = setting_read(arena, path_join(arena, own, "commondir"));
    common = *common ? path_join(arena, own, common) : own;
    add_hooks(search, path_join(arena, common, "hooks"));
    add_settings(search, path_join(arena, common, "config"));
    add_settings(search, path_join(arena, own, "config.worktree"));
}

static void add_users_settings(struct hook_search *search)
{
    static const char *const files[][2] = {
        {"HOME", ".gitconfig"}, {"HOME", ".config/git/config"}, {"XDG_CONFIG_HOME", "git/config"}};

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *folder = getenv(files[i][0]);

        if (folder && folder[0] == '/')
            add_settings(search, path_join(search->arena, folder, files[i][1]));
    }
}

void reserved_add_checkout(struct arena *arena, struct reserved_places *places, const char *top)
{
    struct hook_search search = {arena, places, top, 0};

    add_checkout(&search);
    add_users_settings(&search);
}

static bool is_checkout(struct arena *arena, const char *folder)
{
    return file_exists(path_join(arena, folder, ".git"));
}

/* Names tell all that most checkouts have, and a folder may hold hundreds of those. */
static void add_inner_checkout(struct arena *arena, struct reserved_places *places, const char *top)
{
    AUTO_ARENA struct arena scratch = {0};
    struct reserved_places found = {0};
    bool has_more = false;

    reserved_add_checkout(&scratch, &found, top);
    LIST_EACH (place, &found)
        has_more |=
            place->kind != RESERVED_STEP && !reserved_by_name(reserved_fold(&scratch, place->path));
    LIST_EACH (place, &found) {
        if (!has_more || reserved_by_name(reserved_fold(&scratch, place->path)))
            continue;
        struct reserved_place *kept = list_push(arena, places);
        *kept = *place;
        kept->path = arena_text(arena, place->path);
    }
}

static void add_inner_checkouts(struct arena *arena, struct reserved_places *places,
                                const char *folder)
{
    FTS *walk = fts_open((char *[]){arena_text(arena, folder), NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

    for (FTSENT *entry = NULL; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP || !text_equal(entry->fts_name, ".git"))
            continue;
        fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_level > 1)
            add_inner_checkout(arena, places, path_parent(arena, entry->fts_path));
    }
    if (walk)
        fts_close(walk);
}

void reserved_add_hooks(struct arena *arena, struct reserved_places *places, const char *folder)
{
    add_inner_checkouts(arena, places, folder);

    /* Outside a checkout, only hooks with an absolute path can be told. */
    add_users_settings(&(struct hook_search){arena, places, "/nonexistent", 0});
    for (;; folder = path_parent(arena, folder)) {
        if (is_checkout(arena, folder))
            reserved_add_checkout(arena, places, folder);
        if (text_equal(folder, "/"))
            return;
    }
}

bool reserved_is_in_repository(const char *folder)
{
    AUTO_ARENA struct arena arena = {0};

    /* Some keep their worktrees in a bare repository's folder. */
    for (; !reserved_by_shape(AT_FDCWD, folder, NULL); folder = path_parent(&arena, folder)) {
        const char *above = path_parent(&arena, folder);

        if (text_equal(folder, "/") || is_checkout(&arena, folder))
            return false;
        if (is_checkout(&arena, above) && reserved_in_checkout(reserved_fold(&arena, folder)))
            return true;
    }
    return true;
}
