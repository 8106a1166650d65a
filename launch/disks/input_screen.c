/* What stays out of an input: hutch's own folders, and credentials that were not asked for. */
#include "launch/disks/input_screen.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"

bool input_screen_begin(struct input_screen *screen, struct input *input, struct error *err)
{
    const char *working = reserved_resolve(screen->arena, ".");
    struct strings parts =
        strings_split(screen->arena, path_join(screen->arena, working, input->path), "/");

    input->found = (struct input_findings){0};
    screen->input = input;
    screen->real = reserved_resolve(screen->arena, input->path);
    screen->given = strings_join(screen->arena, &parts, "/");
    return reserved_check_readable(&screen->own, input->path, screen->real, err);
}

static bool withhold(struct input_screen *screen, struct withheld_files *files, const char *path,
                     const char *what)
{
    if (files->count++ < INPUT_NAMED_MAX)
        *list_push(screen->arena, &files->named) =
            (struct withheld_file){arena_text(screen->arena, path), what};
    return false;
}

static bool is_included(const struct input *input, const char *path)
{
    LIST_EACH (included, &input->include)
        if (text_equal(*included, ".") || path_is_within(path, *included))
            return true;
    return false;
}

static bool is_tracked(const struct input *input, const char *path)
{
    const struct input_choice *choice = input->chosen ? map_get(input->chosen, path) : NULL;

    return choice && choice->is_tracked;
}

/* The folders above count, as in .aws/credentials, and the bound one may be a link. */
static const char *judge(const struct input_screen *screen, const char *path,
                         const struct bytes *head)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folders[] = {screen->real, screen->given};
    const char *what = NULL;

    for (size_t i = 0; !what && i < (text_equal(folders[0] + 1, folders[1]) ? 1 : 2); i++) {
        const char *whole = arena_printf(&arena, "%s/%s", folders[i], path);

        what = head ? credential_by_content(whole, *head) : credential_by_name(whole);
    }
    return what;
}

/* A link is copied as a link, so what it leads to must stay out in its stead. */
static void note_link(struct input_screen *screen, const char *whole, const char *what)
{
    const char *target = reserved_resolve(screen->arena, whole);

    if (!path_is_within(target, screen->real) || credential_by_name(target))
        return;
    screen->has_new_links |= !map_put(screen->arena, &screen->linked, target, what);
}

/* As with .aws, a link to a folder can give a credential its telling name. */
static void note_folder_link(struct input_screen *screen, const char *whole)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};

    if (strrchr(whole, '/')[1] != '.' || !folder_list_at(&arena, AT_FDCWD, whole, &names))
        return;
    LIST_EACH (name, &names) {
        const char *path = path_join(&arena, whole, *name);
        const char *what = credential_by_name(path);

        if (what)
            note_link(screen, path, what);
    }
}

/* The other names of a file are found by its inode. */
static const char *judge_inode(struct input_screen *screen, const struct stat *status,
                               const char *what)
{
    const char *key = arena_printf(screen->arena, "%ju %ju", (uintmax_t)status->st_dev,
                                   (uintmax_t)status->st_ino);

    if (!what)
        return map_get(&screen->linked, key);
    screen->has_new_links |= !map_put(screen->arena, &screen->linked, key, what);
    return what;
}

bool input_screen_name(struct input_screen *screen, const char *path, const struct stat *status)
{
    AUTO_ARENA struct arena arena = {0};
    struct input_findings *found = &screen->input->found;
    const char *whole = path_join(&arena, screen->real, path);

    if (reserved_by_identity(&screen->own, status) ||
        (S_ISDIR(status->st_mode) && reserved_is_own_by_name(whole)))
        return withhold(screen, &found->own, path, RESERVED_OWN);
    if (S_ISDIR(status->st_mode) || is_included(screen->input, path) ||
        (S_ISREG(status->st_mode) && is_tracked(screen->input, path)))
        return true;

    const char *what = judge(screen, path, NULL);
    if (what && S_ISLNK(status->st_mode))
        note_link(screen, whole, what);
    else if (S_ISLNK(status->st_mode))
        note_folder_link(screen, whole);
    if (!what)
        what = map_get(&screen->linked, whole);
    if (S_ISREG(status->st_mode) && status->st_nlink > 1)
        what = judge_inode(screen, status, what);
    return !what || !S_ISREG(status->st_mode) || withhold(screen, &found->credentials, path, what);
}

bool input_screen_content(struct input_screen *screen, const char *path, struct bytes head)
{
    struct input_findings *found = &screen->input->found;
    const char *what = is_included(screen->input, path) || is_tracked(screen->input, path)
                           ? NULL
                           : judge(screen, path, &head);

    return !what ||
           withhold(screen,
                    text_equal(what, CREDENTIAL_PRIVATE_KEY) ? &found->keys : &found->credentials,
                    path, what);
}

void input_name_withheld(const struct input *input, const struct withheld_files *files)
{
    LIST_EACH (file, &files->named)
        message_detail("%s%s%s: %s", text_printable(input->path).s,
                       text_ends_with(input->path, "/") ? "" : "/", text_printable(file->path).s,
                       file->what);
    if (files->count > files->named.count)
        message_detail("and %" PRIu64 " more", files->count - files->named.count);
}
