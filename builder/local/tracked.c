/* Questions to a checkout's index. */
#include "builder/local/tracked.h"

#include <git2.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

/* In a worktree or a submodule, .git is a file with this and a path. */
#define POINTER "gitdir: "

static bool open_index(struct tracked *tracked, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = path_join(&arena, tracked->checkout, ".git");
    struct bytes text;

    if (!folder_exists(folder)) {
        if (!file_read(&arena, folder, PATH_MAX, &text, err))
            return false;
        const char *path = text.data + (text_starts_with(text.data, POINTER) ? strlen(POINTER) : 0);
        folder =
            path_join(&arena, tracked->checkout, arena_copy(&arena, path, strcspn(path, "\r\n")));
    }
    git_libgit2_init();
    if (git_index_open(&tracked->index, path_join(&arena, folder, "index")) == 0)
        return true;
    error_set(err, ERROR_FAILED, "can't read git's index in %s: %s", text_printable(folder).s,
              text_printable(git_error_last()->message).s);
    git_libgit2_shutdown();
    return false;
}

bool tracked_find(struct tracked *tracked, const char *path, bool *is_tracked_out,
                  struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    *is_tracked_out = false;
    if (!tracked->checkout || !path_is_within(path, tracked->checkout))
        return true;
    if (!tracked->index && !open_index(tracked, err))
        return false;

    const char *inner = path + strlen(tracked->checkout);
    inner += *inner == '/';
    *is_tracked_out =
        git_index_find(NULL, tracked->index, inner) == 0 ||
        git_index_find_prefix(NULL, tracked->index, arena_printf(&arena, "%s/", inner)) == 0;
    return true;
}

void tracked_close(struct tracked *tracked)
{
    if (!tracked->index)
        return;
    git_index_free(tracked->index);
    git_libgit2_shutdown();
}
