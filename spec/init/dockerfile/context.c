/* The build's context: finding its files, and making entries of `files` for them. */
#include "base/credential.h"
#include "base/file.h"
#include "spec/init/dockerfile/translator.h"
#include "spec/project/glob.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Names that wildcards may be tried on, for one Dockerfile. */
#define LOOKUPS_MAX 1000000

/* A folder in `files` goes without these in any case. */
#define NEVER_TAKEN ".git /.git __pycache__ /__pycache__"

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Appends what PATTERN matches beneath FOLDER, DEPTH names down; any number for SIZE_MAX. */
static void find_beneath(struct translator *translator, const char *folder, const char *pattern,
                         size_t depth, struct strings *found)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *real = path_join(&scratch, translator->outline->folder, folder);
    struct strings names = {0};
    struct error ignored;

    if (!folder_list(&scratch, real, &names, &ignored))
        return;
    LIST_EACH (name, &names) {
        const char *path = text_equal(folder, ".") ? *name : path_join(&scratch, folder, *name);

        if (translator->lookups++ >= LOOKUPS_MAX || found->count > STAGE_ITEMS_MAX) {
            translator_mark(translator, NULL, "a wildcard reaches too many files");
            return;
        }
        if (word_is_among(*name, NEVER_TAKEN))
            continue;
        if (glob_matches(pattern, path))
            *list_push(translator->arena, found) = arena_text(translator->arena, path);
        else if (depth > 1 && !text_equal(*name, "node_modules") &&
                 is_real_folder(path_join(&scratch, real, *name)))
            find_beneath(translator, path, pattern, depth - (depth != SIZE_MAX), found);
    }
}

static struct strings find_all(struct translator *translator, const char *pattern)
{
    struct arena *arena = translator->arena;
    struct strings found = {0};
    size_t plain = strcspn(pattern, "*?[");

    if (!pattern[plain] || outline_has(translator->outline, pattern)) {
        *list_push(arena, &found) = pattern;
        return found;
    }
    while (plain > 0 && pattern[plain] != '/')
        plain--;
    find_beneath(translator, plain > 0 ? arena_copy(arena, pattern, plain) : ".", pattern,
                 strstr(pattern, "**") ? SIZE_MAX
                                       : strings_split(arena, pattern + plain, "/").count,
                 &found);
    return found;
}

/* Whether an exception may bring back something beneath the ignored FOLDER. */
static bool has_exception_within(const struct translator *translator, const char *folder)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings rebased = {0};

    LIST_EACH (pattern, &translator->ignore)
        if (pattern->is_exception)
            dockerignore_rebase(&scratch, pattern->text, folder, &rebased);
    return rebased.count > 0 && local_is_folder(translator, folder);
}

struct strings context_find(struct translator *translator, const char *pattern)
{
    const char *clean = guest_path(translator->arena, NULL, pattern) + 1;
    struct strings all = find_all(translator, *clean ? clean : "."), found = {0};

    LIST_EACH (path, &all)
        if (!dockerignore_hides(&translator->ignore, *path) ||
            has_exception_within(translator, *path))
            *list_push(translator->arena, &found) = *path;
    return found;
}

/* The local path that FILE puts at PATH, whether or not that exists; or NULL. */
static const char *source_of(const struct translator *translator, struct spec_file *file,
                             const char *path)
{
    return files_local_path(translator, &(struct spec_files){file, 1, 1}, path, true);
}

static bool is_local_file(const struct translator *translator, const char *local)
{
    return local && outline_has(translator->outline, local) && !local_is_folder(translator, local);
}

/* Whether an entry for a folder above LOCAL takes it too: it exists, and git does not ignore it. */
static bool comes_with_folder(struct translator *translator, const char *local)
{
    AUTO_ARENA struct arena scratch = {0};
    char top[PATH_MAX];
    const char *by = NULL;
    bool is_covered = false;
    struct error ignored;

    if (!outline_has(translator->outline, local) || !realpath(translator->outline->folder, top))
        return false;
    if (!translator->git_ignores)
        translator->git_ignores =
            ignores_new(translator->arena, arena_text(translator->arena, top));

    const char *path = path_join(&scratch, top, local);
    return text_equal(local, ".") ||
           (ignores_cover(translator->git_ignores, path_parent(&scratch, path), &is_covered,
                          &ignored) &&
            !is_covered &&
            ignores_find(translator->git_ignores, path, local_is_folder(translator, local), &by,
                         &ignored) &&
            !by);
}

void files_place(struct translator *translator, struct spec_files *files, struct spec_file file)
{
    struct arena *arena = translator->arena;
    bool is_file = file.source == SOURCE_URL ||
                   (file.source == SOURCE_LOCAL && is_local_file(translator, file.from));
    size_t kept = 0;

    if (files->count > STAGE_ITEMS_MAX ||
        (file.source == SOURCE_LOCAL && is_file &&
         text_equal(files_local_path(translator, files, file.to, false), file.from) &&
         comes_with_folder(translator, file.from)))
        return;
    LIST_EACH (earlier, files) {
        const char *over = source_of(translator, &file, earlier->to);
        const char *under = source_of(translator, earlier, file.to);

        bool is_same = over && earlier->source == SOURCE_LOCAL && text_equal(over, earlier->from);

        if (((is_file || is_same) && text_equal(earlier->to, file.to)) ||
            ((is_same || is_local_file(translator, over)) && comes_with_folder(translator, over)))
            continue;
        if (is_local_file(translator, under) && !text_equal(under, file.from)) {
            list_detach(arena, &earlier->exclude);
            *list_push(arena, &earlier->exclude) =
                glob_escape(arena, path_moved(arena, file.to, earlier->to, "/"));
        }
        files->items[kept++] = *earlier;
    }
    files->count = kept;
    *list_push(arena, files) = file;
}

bool context_may_name(struct translator *translator, const char *from)
{
    AUTO_ARENA struct arena scratch = {0};
    AUTO_BUFFER struct buffer head = {0};
    AUTO_CLOSE int fd = -1;
    const char *path = path_join(&scratch, translator->outline->folder, from);
    struct error ignored;
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, &ignored))
        return true;
    size = SMALLER(size, CREDENTIAL_HEAD_SIZE);
    buffer_commit(&head, fd_read_at(fd, buffer_reserve(&head, size), size, 0, &ignored) ? size : 0);

    const char *found = credential_by_name(path);
    found = found ? found : credential_by_content(path, buffer_bytes(&head));
    if (found)
        translator_mark(translator, NULL,
                        "%s is %s; pass it through a grant, or to ship it, add it to files", from,
                        found);
    return !found;
}

/* Of the patterns of .dockerignore, those from FIRST on count. */
static void place_from(struct translator *translator, struct spec_files *files,
                       struct spec_file file, size_t first)
{
    struct strings rebased = {0};

    if (!context_may_name(translator, file.from))
        return;
    for (size_t i = local_is_folder(translator, file.from) ? first : SIZE_MAX;
         i < translator->ignore.count; i++)
        if (!translator->ignore.items[i].is_exception)
            dockerignore_rebase(translator->arena, translator->ignore.items[i].text, file.from,
                                &rebased);
    list_detach(translator->arena, &file.exclude);
    LIST_EACH (pattern, &rebased) {
        if (word_is_among(*pattern, "* /* /**"))
            return;
        if (!word_is_among(*pattern, NEVER_TAKEN))
            *list_push(translator->arena, &file.exclude) = *pattern;
    }
    files_place(translator, files, file);
}

/* `exclude` has no exceptions, so what one brings back gets an entry of its own. */
void context_place(struct translator *translator, struct spec_files *files, const char *from,
                   const char *to, const struct strings *exclude)
{
    struct arena *arena = translator->arena;
    const struct dockerignore *ignore = &translator->ignore;
    struct spec_file file = {.from = from, .to = to};
    size_t first = 0;

    if (local_is_folder(translator, from))
        file.exclude = *exclude;
    for (size_t i = 0; i < ignore->count; i++)
        if (dockerignore_hides(&(struct dockerignore){ignore->items + i, 1, 1}, from))
            first = i + 1;
    if (!dockerignore_hides(ignore, from))
        place_from(translator, files, file, first);
    for (size_t i = 0; i < ignore->count && local_is_folder(translator, from); i++) {
        struct strings found = ignore->items[i].is_exception
                                   ? find_all(translator, ignore->items[i].text)
                                   : (struct strings){0};
        LIST_EACH (path, &found) {
            const char *inner = *path;
            if (!(text_equal(from, ".") || path_is_within(inner, from)) ||
                text_equal(inner, from) || !outline_has(translator->outline, inner) ||
                dockerignore_hides(ignore, inner) ||
                glob_excludes(exclude, path_moved(arena, inner, from, "/")))
                continue;
            const char *target = path_moved(arena, inner, from, to);
            if (!text_equal(files_local_path(translator, files, target, false), inner))
                place_from(translator, files, (struct spec_file){.from = inner, .to = target},
                           i + 1);
        }
    }
}
