/*
 * Finds a checkout's git folders, and makes sure that they are its own. A stranger may have written
 * all that is in the checkout and beside it, so only the word of the folder that is named counts.
 */
#include <errno.h>
#include <fts.h>

#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/disks/reserved.h"
#include "workspace/survey/checkout.h"
#include "workspace/survey/git.h"

DEFINE_CLEANUP(FTS *, fts_close)

static bool leads_to(struct arena *arena, const char *from, const char *path, const char *place)
{
    return path && text_equal(reserved_resolve(arena, path_join(arena, from, path)), place);
}

static bool disown(const struct host_checkout *checkout, const char *folder, const char *remedy,
                   struct error *err)
{
    return error_set(err, ERROR_INVALID, "the .git in %s leads to %s, which does not name it",
                     text_printable(checkout->top).s, text_printable(folder).s) ||
           error_help(err,
                      "if you made the checkout from that repository, run `%s` in the checkout; "
                      "if not, remove its .git",
                      remedy);
}

/* The repository holds the worktree's folder, and that names the worktree. */
static bool check_worktree(const struct host_checkout *checkout, struct error *err)
{
    struct arena *arena = checkout->arena;
    const char *named = setting_read(arena, path_join(arena, checkout->own, "gitdir"));

    return (text_equal(path_parent(arena, checkout->own),
                       path_join(arena, checkout->common, "worktrees")) &&
            text_ends_with(named, "/.git") &&
            leads_to(arena, checkout->own, path_parent(arena, named), checkout->top)) ||
           disown(checkout, checkout->common, "git worktree repair", err);
}

/* The repository lies in the checkout and is no inner one's, or names it as a submodule's does. */
static bool check_repository(const struct host_checkout *checkout, struct error *err)
{
    struct arena *arena = checkout->arena;
    const char *named = NULL;

    if (text_ends_with(checkout->own, "/.git")
            ? text_equal(path_parent(arena, checkout->own), checkout->top)
            : path_is_within(checkout->own, checkout->top))
        return true;
    return git_ask_text(arena, checkout->top, "config core.worktree", &named, err) &&
           (leads_to(arena, checkout->own, named, checkout->top) ||
            disown(checkout, checkout->own, "git config core.worktree \"$PWD\"", err));
}

/* Hooks and settings are often links, and nothing of theirs goes to a guest. */
static bool check_no_links(struct arena *arena, const char *folder, struct error *err)
{
    struct strings paths =
        strings_split(arena, "HEAD index info objects packed-refs refs reftable shallow", " ");

    LIST_EACH (path, &paths)
        *path = path_join(arena, folder, *path);
    *list_push(arena, &paths) = NULL;

    CLEANUP(auto_fts_close)
    FTS *walk = fts_open((char *const *)paths.items, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry = NULL; walk && (errno = 0, entry = fts_read(walk));) {
        errno = entry->fts_errno;
        if (errno && errno != ENOENT)
            return error_system(err, "can't examine %s", text_printable(entry->fts_path).s);
        if (entry->fts_info == FTS_SL)
            return error_set(err, ERROR_INVALID,
                             "%s is a link, which could lead to another repository",
                             text_printable(entry->fts_path).s) ||
                   error_help(err, "if you made the link, bind a clone of the checkout; if not, "
                                   "remove its .git");
    }
    return errno == 0 || error_system(err, "can't examine %s", text_printable(folder).s);
}

/* A .git that is broken sends git to a checkout further up. */
bool git_folder_find(struct host_checkout *checkout, struct error *err)
{
    struct arena *arena = checkout->arena;
    const char *answer = NULL;

    if (!git_ask_text(arena, checkout->top,
                      "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir",
                      &answer, err))
        return false;

    struct strings lines = strings_split(arena, answer ? answer : "", "\n");
    if (lines.count != 3 || !text_equal(lines.items[0], checkout->top))
        return error_set(err, ERROR_INVALID, "the .git in %s is broken, or another checkout's",
                         text_printable(checkout->top).s) ||
               error_help(err, "repair or remove it, or add that folder to the grant's `ignore`");
    checkout->own = reserved_resolve(arena, lines.items[1]);
    checkout->common = reserved_resolve(arena, lines.items[2]);
    return (text_equal(checkout->own, checkout->common)
                ? check_repository(checkout, err)
                : check_worktree(checkout, err) && check_no_links(arena, checkout->own, err)) &&
           check_no_links(arena, checkout->common, err);
}

/* A repository keeps no record of those that borrow from it, so it can vouch for none. */
bool git_folder_check_objects(const struct host_checkout *checkout, struct error *err)
{
    const char *lenders = path_join(checkout->arena, checkout->common, "objects/info/alternates");
    struct stat status;

    return lstat(lenders, &status) < 0 || (S_ISREG(status.st_mode) && status.st_size == 0) ||
           error_set(err, ERROR_INVALID, "%s borrows history from the repositories that %s names",
                     text_printable(checkout->top).s, text_printable(lenders).s) ||
           error_help(err, "if you cloned it so, run `git repack -a && rm \"$(git rev-parse "
                           "--git-path objects/info/alternates)\"` in it; if not, remove its .git");
}
