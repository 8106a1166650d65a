/* What git says of a checkout: its HEAD, what it ignores, and what it tracks. */
#include "workspace/survey/checkout.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"
#include "workspace/survey/git.h"

#define PATTERNS_SIZE_MAX MIB /* the longest templates are 10 KiB */

bool checkout_read_patterns(struct arena *arena, const char *path, const char **text_out,
                            struct error *err)
{
    struct text_file file;
    struct stat status;

    *text_out = "";
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return true;
    if (!text_file_load(arena, path, PATTERNS_SIZE_MAX, &file, err))
        return false;
    *text_out = file.text.data;
    return text_equal(file.encoding, "UTF-8") ||
           error_set(err, ERROR_INVALID, "%s is %s, so git ignores nothing that it lists",
                     text_printable(path).s, file.encoding) ||
           error_help(err, "save the file as UTF-8");
}

bool checkout_is_at(const char *folder)
{
    AUTO_ARENA struct arena arena = {0};
    const char *own = path_join(&arena, folder, ".git");
    const char *is_bare = NULL;
    struct error ignored; /* checkout_read() meets it again */

    if (folder_exists(own))
        return file_exists(path_join(&arena, own, "HEAD"));
    return file_exists(own) &&
           !(git_ask_text(&arena, folder, "rev-parse --is-bare-repository", &is_bare, &ignored) &&
             text_equal(is_bare, "true"));
}

struct index_reading {
    struct host_checkout *checkout;
    struct tracked_path *last;
};

static struct timespec time_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    char *end = NULL;
    time_t seconds = at ? strtol(at + strlen(label), &end, 10) : 0;

    return (struct timespec){seconds, end && *end == ':' ? strtol(end + 1, NULL, 10) : -1};
}

static uint32_t number_after(const char *text, const char *label)
{
    return (uint32_t)time_after(text, label).tv_sec;
}

static void add_folders(struct host_checkout *checkout, char *path)
{
    static const struct tracked_path folder = {.kind = TRACKED_FOLDER};

    for (char *slash = NULL; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (map_get(&checkout->tracked, path))
            return;
        map_put(checkout->arena, &checkout->tracked, arena_text(checkout->arena, path), &folder);
    }
}

/*
 * Indented lines about the last entry, and then "TAG MODE ID STAGE\tPATH". Were git to change those
 * lines, every file would only seem to have been touched.
 */
static void take_entry(void *context, char *piece)
{
    struct index_reading *reading = context;
    struct arena *arena = reading->checkout->arena;
    char *entry = piece;

    while (*entry == ' ' && strchr(entry, '\n'))
        entry = strchr(entry, '\n') + 1;
    if (entry > piece && reading->last) {
        entry[-1] = '\0';
        reading->last->changed = time_after(piece, "ctime: ");
        reading->last->modified = time_after(piece, "mtime: ");
        reading->last->inode = number_after(piece, "ino: ");
        reading->last->size = number_after(piece, "size: ");
    }

    char *path = strchr(entry, '\t');
    if (!path || path - entry < (ptrdiff_t)strlen("H 100644 "))
        return;
    const char *id = entry + strlen("H 100644 ");
    reading->last = arena_new(arena, struct tracked_path);
    *reading->last = (struct tracked_path){
        text_starts_with(entry + 2, "160000") ? TRACKED_SUBMODULE : TRACKED_FILE, *entry == 'S',
        .id = arena_copy(arena, id, strcspn(id, " "))};
    map_put(arena, &reading->checkout->tracked, arena_text(arena, ++path), reading->last);
    add_folders(reading->checkout, path);
}

static bool find_users_excludes(struct host_checkout *checkout, struct error *err)
{
    const char *named = NULL, *own = NULL;

    if (!git_ask_text(checkout->arena, checkout->top, "config --path core.excludesFile", &named,
                      err) ||
        !home_path(checkout->arena, HOME_CONFIG, "", &own, err))
        return false;
    checkout->users_excludes =
        named ? path_join(checkout->arena, checkout->top, named)
              : path_join(checkout->arena, path_parent(checkout->arena, own), "git/ignore");
    return true;
}

bool checkout_read(struct host_checkout *checkout, const char *folder, struct error *err)
{
    struct arena *arena = checkout->arena;
    struct index_reading reading = {.checkout = checkout};
    struct stat index = {0};

    if (!git_folder_find(checkout, err))
        return false;
    stat(path_join(arena, checkout->own, "index"), &index);
    checkout->indexed = index.st_mtim;
    return git_ask_text(arena, folder, "rev-parse -q --verify HEAD", &checkout->commit, err) &&
           git_ask_text(arena, folder, "symbolic-ref -q HEAD", &checkout->branch, err) &&
           find_users_excludes(checkout, err) &&
           checkout_read_patterns(arena, path_join(arena, checkout->common, "info/exclude"),
                                  &checkout->excludes, err) &&
           git_ask(&(struct git_question){folder, "ls-files -z -t --stage --debug --full-name",
                                          .take = take_entry, .context = &reading},
                   err);
}

static int compare_times(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? (a.tv_sec > b.tv_sec) - (a.tv_sec < b.tv_sec)
                                : (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

/* As in git, a file that is as new as the index may have changed since without a trace. */
void checkout_note_copy(const struct host_checkout *checkout, struct tracked_path *file,
                        const struct stat *status, uint32_t guests_inode)
{
    file->is_skipped = false;
    if (compare_times(file->changed, status->st_ctim) == 0 &&
        compare_times(file->modified, status->st_mtim) == 0 &&
        compare_times(file->modified, checkout->indexed) < 0 &&
        file->inode == (uint32_t)status->st_ino && file->size == (uint32_t)status->st_size)
        file->guests_inode = guests_inode;
}
