/*
 * One walk over the bound folder. Paths here start at the top of the checkout that holds that
 * folder, if one does, since that is where git's patterns start. The top itself is "".
 */
#include "workspace/survey/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "guest/wire.h"
#include "launch/disks/input.h"
#include "launch/disks/workspace_choice.h"
#include "workspace/survey/checkout.h"
#include "workspace/survey/patterns.h"

struct survey {
    const struct survey_request *request;
    struct arena arena;
    const char *top;    /* on the host */
    const char *bound;  /* the path of the bound folder */
    const char *ignore; /* the grant's patterns, as lines */
    struct timespec begun;
    struct reserved_places own;

    struct buffer granted;  /* the section of the grant's patterns */
    struct buffer in_force; /* the sections of the folders that the walk is in */
    struct buffer rules;    /* those of all folders, for the way back */

    size_t count; /* of the paths that were chosen */
    struct buffer text;
    struct json_writer json; /* within the survey's "checkouts" */
    struct strings hooks;
};

struct surveyed_folder {
    const char *path;
    struct host_checkout *checkout; /* the nearest one; or NULL */
    const char *checkout_path;
    bool is_ignored;
    unsigned depth;
};

static const char *beneath(struct arena *arena, const char *folder, const char *name)
{
    return *folder ? path_join(arena, folder, name) : name;
}

/* The rest of PATH, which is FOLDER or lies in it. */
static const char *from(const char *folder, const char *path)
{
    path += strlen(folder);
    return path + (*path == '/');
}

static const char *on_host(struct arena *arena, const struct survey *survey, const char *path)
{
    return *path ? path_join(arena, survey->top, path) : survey->top;
}

static void add_patterns(struct survey *survey, enum ignore_section kind, const char *folder,
                         const char *text)
{
    patterns_append(&survey->in_force, kind, folder, text);
    patterns_append(&survey->rules, kind, folder, text);
}

static bool add_ignore_file(struct survey *survey, const struct surveyed_folder *folder,
                            struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = "";

    if (!folder->is_ignored &&
        !checkout_read_patterns(
            &arena, path_join(&arena, on_host(&arena, survey, folder->path), ".gitignore"), &text,
            err))
        return false;
    add_patterns(survey, IGNORE_MORE, folder->path, text);
    return true;
}

/* The user's own patterns keep files out, and the guest does not learn of them. */
static bool add_excludes(struct survey *survey, const struct surveyed_folder *folder,
                         struct error *err)
{
    struct host_checkout *checkout = folder->checkout;
    const char *users = NULL;

    if (!checkout_read_patterns(checkout->arena,
                                reserved_resolve(checkout->arena, checkout->users_excludes), &users,
                                err))
        return false;
    patterns_append(&survey->in_force, IGNORE_ANEW, folder->path, users);
    patterns_append(&survey->rules, IGNORE_ANEW, folder->path, "");
    add_patterns(survey, IGNORE_MORE, folder->path, checkout->excludes);
    return true;
}

/* For `apply --branch`, and for `changes` to say what git would run. */
static void describe_checkout(struct survey *survey, const struct surveyed_folder *folder)
{
    const struct host_checkout *checkout = folder->checkout;
    bool is_around = strlen(folder->path) < strlen(survey->bound);
    struct reserved_places places = {0};

    json_begin_object(&survey->json, NULL);
    json_put_text(&survey->json, "path", is_around ? "" : from(survey->bound, folder->path));
    json_put_text(&survey->json, "prefix", is_around ? survey->bound : "");
    json_put_text(&survey->json, "commit", checkout->commit);
    json_end_object(&survey->json);

    reserved_add_checkout(checkout->arena, &places, checkout->top);
    LIST_EACH (place, &places) {
        if (place->kind == RESERVED_STEP || !path_is_within(place->path, survey->request->folder))
            continue;

        const char *path = from(survey->request->folder, place->path);
        if (!reserved_by_name(reserved_fold(checkout->arena, path)))
            *list_push(&survey->arena, &survey->hooks) = arena_text(&survey->arena, path);
    }
}

static bool is_ignored(const struct survey *survey, const struct surveyed_folder *folder,
                       const char *path, bool is_folder)
{
    return ignore_decide(buffer_text(&survey->granted), path, is_folder, false) ||
           ignore_decide(buffer_text(&survey->in_force), path, is_folder, folder->is_ignored);
}

/* Whether `include` names INNER, something above it, or something in it. */
static bool is_included(const struct survey *survey, const char *inner)
{
    LIST_EACH (named, &survey->request->include)
        if (text_equal(*named, ".") || path_is_within(inner, *named) ||
            path_is_within(*named, inner))
            return true;
    return false;
}

static struct tracked_path *find_tracked(const struct surveyed_folder *folder, const char *path,
                                         bool is_folder)
{
    struct tracked_path *found =
        folder->checkout ? map_get(&folder->checkout->tracked, from(folder->checkout_path, path))
                         : NULL;

    return found && is_folder == (found->kind != TRACKED_FILE) ? found : NULL;
}

static bool walk(struct survey *survey, struct surveyed_folder folder, int fd, struct error *err);

static bool visit(struct survey *survey, const struct surveyed_folder *folder, int fd,
                  const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct surveyed_folder inside = *folder;
    const char *path = inside.path = beneath(&arena, folder->path, name);
    const char *inner = from(survey->bound, path);
    struct stat status;

    if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || error_system(err, "can't examine %s",
                                               text_printable(on_host(&arena, survey, path)).s);

    bool is_folder = S_ISDIR(status.st_mode);
    bool is_own = reserved_by_identity(&survey->own, &status);
    struct tracked_path *tracked = find_tracked(folder, path, is_folder);
    inside.is_ignored = ((is_folder || !tracked) && is_ignored(survey, folder, path, is_folder)) ||
                        (is_folder && !tracked && reserved_by_shape(fd, name, NULL));
    if (!tracked && ((inside.is_ignored && !is_included(survey, inner)) ||
                     (!is_own && reserved_by_name(reserved_fold(&arena, inner)))))
        return true;
    if (survey->count == INPUT_ENTRIES_MAX || ++inside.depth > INPUT_DEPTH_MAX)
        return error_set(err, ERROR_INVALID,
                         "it has more than %d entries, or is more than %d folders deep",
                         INPUT_ENTRIES_MAX, INPUT_DEPTH_MAX) ||
               error_help(err, "name what the guest does not need in the grant's `ignore`");

    fprintf(survey->request->out, "%c%s%c", tracked ? WORKSPACE_TRACKED : WORKSPACE_UNTRACKED,
            inner, '\0');
    if (tracked && !is_folder)
        checkout_note_copy(folder->checkout, tracked, &status,
                           (uint32_t)INPUT_CHOSEN_INODE(survey->count));
    survey->count++;
    if (!is_folder || is_own)
        return true;

    AUTO_CLOSE int opened = openat(fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return walk(survey, inside, opened, err);
}

static bool walk(struct survey *survey, struct surveyed_folder folder, int fd, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct host_checkout checkout = {&arena, .top = on_host(&arena, survey, folder.path)};
    size_t rules_above = survey->in_force.size;
    struct strings names;

    if (fd < 0 || !folder_list_at(&arena, fd, ".", &names))
        return error_system(err, "can't list %s", text_printable(checkout.top).s);
    strings_sort_unique(&names);

    bool is_checkout = strings_contain(&names, ".git") && checkout_is_at(checkout.top);
    if (is_checkout) {
        folder = (struct surveyed_folder){folder.path, &checkout, folder.path, false, folder.depth};
        if (!checkout_read(&checkout, checkout.top, err) || !add_excludes(survey, &folder, err))
            return false;
        describe_checkout(survey, &folder);
    }
    if (strings_contain(&names, ".gitignore") && !add_ignore_file(survey, &folder, err))
        return false;
    LIST_EACH (name, &names)
        if (!text_equal(*name, ".git") && !visit(survey, &folder, fd, *name, err))
            return false;
    if (survey->in_force.data)
        survey->in_force.data[survey->in_force.size = rules_above] = '\0';
    return !is_checkout ||
           repository_write(&checkout,
                            arena_printf(&arena, "%s/" WIRE_ASIDE_LAYER "/%s/.git",
                                         survey->request->aside, from(survey->bound, folder.path)),
                            folder.depth == 0 ? survey->ignore : "", survey->begun, err);
}

static void survey_free(struct survey *survey)
{
    buffer_free(&survey->granted);
    buffer_free(&survey->in_force);
    buffer_free(&survey->rules);
    buffer_free(&survey->text);
    arena_free(&survey->arena);
}

/* Takes up the rules of the folders from the top of the checkout down to the bound one. */
static bool approach(struct survey *survey, struct surveyed_folder *folder, struct error *err)
{
    struct strings names = strings_split(&survey->arena, survey->bound, "/");

    if (!add_excludes(survey, folder, err))
        return false;
    LIST_EACH (name, &names) {
        if (!add_ignore_file(survey, folder, err))
            return false;
        folder->path = beneath(&survey->arena, folder->path, *name);
        folder->is_ignored = is_ignored(survey, folder, folder->path, true);
    }
    return true;
}

/* A checkout around the bound folder has a say. Its history would give away the rest. */
static bool find_checkout_around(struct survey *survey, struct host_checkout *checkout,
                                 struct error *err)
{
    struct arena *arena = &survey->arena;
    const char *top = survey->request->folder;

    for (; !checkout_is_at(top); top = path_parent(arena, top))
        if (text_equal(top, "/"))
            return true;
    if (text_equal(top, survey->request->folder))
        return true;

    CLEANUP(survey_free)
    struct survey trial = {survey->request, .top = top,
                           .bound = from(top, survey->request->folder)};
    struct surveyed_folder folder = {"", checkout, .checkout_path = ""};
    *checkout = (struct host_checkout){arena, .top = top};
    if (!checkout_read(checkout, survey->request->folder, err) || !approach(&trial, &folder, err))
        return false;

    /* Unless it tracks nothing there, and would ignore a file of any name. */
    if (checkout->tracked.count > 0 ||
        !is_ignored(&trial, &folder, beneath(arena, folder.path, "\1"), false)) {
        survey->top = top;
        survey->bound = trial.bound;
    }
    return true;
}

static bool write_aside(struct survey *survey, struct error *err)
{
    const char *aside = survey->request->aside;

    json_end_array(&survey->json);
    strings_sort_unique(&survey->hooks);
    json_put_strings(&survey->json, "hooks", &survey->hooks);
    json_end_object(&survey->json);
    buffer_append(&survey->rules, survey->granted.data, survey->granted.size);
    buffer_append(&survey->rules, "", 1);
    return file_write(path_join(&survey->arena, aside, WORKSPACE_SURVEY),
                      buffer_bytes(&survey->text), 0600, DRAFT_PASSING, err) &&
           file_write(path_join(&survey->arena, aside, WIRE_ASIDE_RULES),
                      buffer_bytes(&survey->rules), 0600, DRAFT_PASSING, err);
}

bool survey_folder(const struct survey_request *request, struct error *err)
{
    CLEANUP(survey_free) struct survey survey = {request, .top = request->folder, .bound = ""};
    AUTO_CLOSE int fd = open(request->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUFFER struct buffer lines = {0};
    struct surveyed_folder folder = {"", .checkout_path = ""};
    struct host_checkout around = {0};

    clock_gettime(CLOCK_REALTIME_COARSE, &survey.begun);
    if (!reserved_find_own(&survey.arena, &survey.own, err) ||
        !folder_make_passing(path_join(&survey.arena, request->aside, WIRE_ASIDE_LAYER), 0700,
                             err) ||
        !find_checkout_around(&survey, &around, err))
        return false;
    LIST_EACH (pattern, &request->ignore)
        buffer_printf(&lines, "%s%s\n", **pattern == '#' ? "\\" : "", *pattern);
    survey.ignore = buffer_text(&lines);
    patterns_append(&survey.granted, IGNORE_MORE, survey.bound, survey.ignore);
    buffer_printf(&survey.rules, "%s%s%c", survey.bound, *survey.bound ? "/" : "", '\0');
    survey.json.out = &survey.text;
    json_begin_object(&survey.json, NULL);
    json_begin_array(&survey.json, "checkouts");
    folder.checkout = *survey.bound ? &around : NULL;
    if (folder.checkout)
        describe_checkout(&survey, &folder);
    return (!folder.checkout || approach(&survey, &folder, err)) &&
           walk(&survey, folder, fd, err) && write_aside(&survey, err);
}
