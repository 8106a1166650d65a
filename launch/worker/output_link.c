/*
 * Whether a link stays inside the bound folder.
 *
 * A target may climb only out of real folders, which no output replaces. So the links that pass can
 * never lead out of the folder together, in whatever order and from however many runs they come.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/credential.h"
#include "base/text.h"
#include "launch/disks/reserved_name.h"
#include "launch/worker/outputs.h"

/* As many as Linux follows. More are a loop, which leads nowhere. */
#define LINKS_MAX 40

/* Over all the links that one leads through. */
#define STEPS_MAX 1024

struct link_walk {
    const struct output *output;
    struct arena *arena;
    const char *at; /* from the bound folder, which is "", through real folders */
    unsigned links, steps;
    bool dangles;
};

static const char *above(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    return arena_copy(arena, path, slash ? (size_t)(slash - path) : 0);
}

static bool follow(struct link_walk *walk, const char *target, struct error *err);

static bool descend(struct link_walk *walk, const char *name, bool *is_folder_out,
                    struct error *err)
{
    const char *from = walk->at;
    int top = walk->output->folder;
    char *target = NULL;
    struct stat status;

    walk->at = arena_printf(walk->arena, "%s%s%s", from, *from ? "/" : "", name);
    if (!output_check_place(walk->output, walk->at, true, err))
        return error_wrap(err, "the link leads to %s", text_printable(walk->at).s);
    walk->dangles = walk->dangles || fstatat(top, walk->at, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
                    (S_ISLNK(status.st_mode) && ++walk->links > LINKS_MAX);
    *is_folder_out = !walk->dangles && S_ISDIR(status.st_mode);
    if (*is_folder_out && reserved_by_shape(top, walk->at, NULL))
        return error_set(err, ERROR_INVALID, "the link leads to " RESERVED_REPOSITORY);
    if (walk->dangles || !S_ISLNK(status.st_mode))
        return true;
    target = arena_array(walk->arena, WIRE_LINK_MAX + 1, 1);
    if (readlinkat(top, walk->at, target, WIRE_LINK_MAX) < 0)
        return error_system(err, "can't follow the link");
    walk->at = from;
    return follow(walk, target, err);
}

static bool follow(struct link_walk *walk, const char *target, struct error *err)
{
    struct strings names = strings_split(walk->arena, target, "/");
    bool may_climb = true;

    if (target[0] == '/')
        return error_set(err, ERROR_INVALID, "the link leads out of the folder");
    LIST_EACH (name, &names) {
        bool is_folder = true;

        if (++walk->steps > STEPS_MAX)
            return error_set(err, ERROR_INVALID, "the link takes more than %d steps", STEPS_MAX);
        if (text_equal(*name, "..") && (!may_climb || !*walk->at))
            return error_set(err, ERROR_INVALID, "the link %s out of the folder",
                             may_climb ? "leads" : "could lead");
        if (text_equal(*name, ".."))
            walk->at = above(walk->arena, walk->at);
        else if (!text_equal(*name, ".") && !descend(walk, *name, &is_folder, err))
            return false;
        may_climb &= is_folder;
    }
    return true;
}

bool output_check_link(const struct output *output, const struct output_file *link,
                       bool *dangles_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct link_walk walk = {output, &arena, .at = above(&arena, link->path)};

    if (!follow(&walk, link->target, err))
        return false;
    if (!output_check_place(output, walk.at, false, err))
        return error_wrap(err, "the link leads to %s", text_printable(*walk.at ? walk.at : ".").s);
    *dangles_out = walk.dangles;

    /* Whoever passes the link on as a report would pass on the host's file. */
    const char *what =
        credential_by_name(arena_printf(&arena, "%s/%s", output->host_path, walk.at));
    return !what || credential_by_name(link->path) ||
           error_set(err, ERROR_INVALID, "the link leads to %s", what);
}
