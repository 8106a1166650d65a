/* Finds a spec's checkout, and decides which local files belong to it. */
#include "spec/project/project.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/pins/reference.h"

static const char *real_path(struct arena *arena, const char *path)
{
    char real[PATH_MAX];

    return path && realpath(path, real) ? arena_text(arena, real) : NULL;
}

/* Its .gitignore is the user's, and its repository is for dotfiles. */
static bool is_home(struct arena *arena, const char *folder)
{
    return text_equal(folder, real_path(arena, getenv("HOME")));
}

/* A repository that ignores the spec's folder is someone else's, such as around an export. */
static bool find_checkout(struct project *project, struct error *err)
{
    struct arena *arena = project->arena;
    const char *top = project->folder;
    bool is_foreign = false;

    for (; !file_exists(path_join(arena, top, ".git")); top = path_parent(arena, top))
        if (text_equal(top, "/"))
            return true;
    if (top != project->folder && is_home(arena, top))
        return true;
    if (!ignores_cover(ignores_new(arena, top), project->folder, &is_foreign, err))
        return false;
    project->checkout = is_foreign ? NULL : top;
    return true;
}

bool project_open(struct arena *arena, const struct spec *spec, struct project *project,
                  struct error *err)
{
    *project = (struct project){.arena = arena, .folder = real_path(arena, spec->folder)};
    if (!project->folder)
        return error_system(err, "can't find %s", text_printable(spec->folder).s);
    if (spec->npm)
        project->npm_folder =
            real_path(arena, path_parent(arena, path_join(arena, project->folder, spec->npm)));
    return find_checkout(project, err);
}

static bool is_in_checkout(const struct project_path *path)
{
    return path->project->checkout && path_is_within(path->real, path->project->checkout);
}

static bool is_in_git_folder(struct arena *arena, const char *path)
{
    return strstr(arena_printf(arena, "/%s/", path), "/.git/") != NULL;
}

static bool open_ignores(struct project_path *path, struct error *err)
{
    const struct project *project = path->project;
    bool is_foreign_base = !text_equal(path->base, project->folder) &&
                           (project->checkout || is_home(project->arena, path->base));
    const char *top = is_in_checkout(path) ? project->checkout
                      : is_foreign_base || !path_is_within(path->real, path->base) ? path->real
                                                                                   : path->base;
    bool is_ignored = false;

    path->ignores = ignores_new(project->arena, top);
    if (!ignores_cover(path->ignores, path->real, &is_ignored, err))
        return false;
    if (is_ignored)
        path->ignores = NULL;
    return true;
}

bool project_locate(const struct project *project, const char *from, struct project_path *path_out,
                    struct error *err)
{
    struct arena *arena = project->arena;
    const char *written = path_join(arena, project->folder, from);
    struct project_path path = {project, real_path(arena, written), .base = project->folder};
    const char *rest = from, *bound = project->checkout ? project->checkout : project->folder;
    struct stat status;

    if (!path.real || lstat(written, &status) < 0)
        return error_system(err, "can't read %s", text_printable(from).s);
    for (; path_is_within(rest, ".."); rest += rest[2] ? 3 : 2)
        path.base = path_parent(arena, path.base);
    path.is_folder = folder_exists(path.real);
    path.is_direct = !S_ISLNK(status.st_mode);

    /* Only a path that shows it, by "..", may end outside. */
    if (!path_is_within(path_join(arena, path.base, rest), bound))
        bound = path.base;
    path.is_escaped =
        !path_is_within(path.real, bound) ||
        (is_in_git_folder(arena, path.real + strlen(bound)) && !is_in_git_folder(arena, from));
    if (path.is_folder && !open_ignores(&path, err))
        return false;
    *path_out = path;
    return true;
}

bool project_check_inside(const struct project_path *path, struct error *err)
{
    if (!path->is_escaped)
        return true;
    error_set(err, ERROR_INVALID, "it leads through a link to %s, which is no part of the project",
              text_printable(path->real).s);
    return error_help(err, "copy the files into the project, or write the path that the link "
                           "leads to, so that a reader of the spec sees it");
}

bool project_judge(const struct project_path *path, const char *relative, bool is_folder,
                   enum project_verdict *verdict_out, struct error *err)
{
    AUTO_BUFFER struct buffer real = {0};
    const char *npm_folder = path->project->npm_folder, *by = NULL;

    buffer_printf(&real, "%s/%s", text_equal(path->real, "/") ? "" : path->real, relative);
    if (path->ignores && !ignores_find(path->ignores, real.data, is_folder, &by, err))
        return false;
    if (by)
        *verdict_out = path_is_within(by, path->base) ? PROJECT_IGNORES : PROJECT_IGNORES_UNTRACKED;
    else if (npm_folder && text_ends_with(real.data, "/node_modules") &&
             path_is_within(real.data, npm_folder))
        *verdict_out = PROJECT_INSTALLS;
    else
        *verdict_out = PROJECT_TAKES;
    return true;
}

bool project_vouches_for(const struct project_path *path)
{
    return !path->is_folder && path->is_direct &&
           (!path->project->checkout || is_in_checkout(path));
}

const char *project_repository_path(const char *address)
{
    return address[strcspn(address, ":/")] == ':' ? NULL : address;
}

const char *project_image_path(struct arena *arena, const char *name)
{
    if (!text_starts_with(name, "oci:") && !text_starts_with(name, "docker-archive:"))
        return NULL;
    name = strchr(name, ':') + 1;
    return arena_copy(arena, name, strcspn(name, ":"));
}

bool project_check_image_name(const char *folder, const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *written = arena_copy(&arena, name, strcspn(name, ":@"));
    const char *path = path_join(&arena, folder, written);
    bool is_layout = file_exists(path_join(&arena, path, "oci-layout"));
    bool is_archive = strstr(written, ".tar") && file_exists(path);

    if (project_image_path(&arena, name) || !reference_is_short(name) || !(is_layout || is_archive))
        return true;
    error_set(err, ERROR_INVALID, "%s would come from Docker Hub, but %s is a local image",
              text_printable(name).s, text_printable(written).s);
    return error_help(err, "write %s:./%s, or docker.io/%s", is_layout ? "oci" : "docker-archive",
                      text_printable(name).s, text_printable(name).s);
}

/* One that is absent may be in the store. */
static bool check_source(const struct project *project, const char *from, struct error *err)
{
    struct project_path path;

    if (!from || *from == '/' || !file_exists(path_join(project->arena, project->folder, from)))
        return true;
    while (text_starts_with(from, "./"))
        from += 1 + strspn(from + 1, "/");
    return (project_locate(project, from, &path, err) && project_check_inside(&path, err)) ||
           error_wrap(err, "the spec names %s", text_printable(from).s);
}

static bool check_entries(const struct project *project, const struct spec_files *files,
                          struct error *err)
{
    LIST_EACH (file, files)
        if ((file->git && !check_source(project, project_repository_path(file->git), err)) ||
            (file->image &&
             !check_source(project, project_image_path(project->arena, file->image), err)))
            return false;
    return true;
}

bool project_check_sources(const struct project *project, const struct spec *spec,
                           struct error *err)
{
    LIST_EACH (step, &spec->build)
        if (!check_entries(project, &step->files, err))
            return false;
    return check_entries(project, &spec->files, err) &&
           (!spec->base ||
            check_source(project, project_image_path(project->arena, spec->base), err));
}
