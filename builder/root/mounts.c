/* What init needs in a root: itself, and a folder wherever it mounts something. */
#include <inttypes.h>
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/root/assembly.h"

#define HOME "/home/app"

/* The unit in which the guest's scratch space is used up. */
#define SCRATCH_PAGE 4096

static const struct system_mount {
    const char *path;
    bool is_scratch; /* else it is one of the kernel's file systems */
} system_mounts[] = {
    {"/dev", false}, {"/proc", false},   {"/sys", false}, {"/tmp", true},
    {"/run", true},  {"/var/tmp", true}, {HOME, true},
};

static const char *const private_mounts[] = {GUEST_FOLDER "/scratch", GUEST_FOLDER "/inputs",
                                             GUEST_FOLDER "/shadow"};

bool mounts_cover(const struct spec *spec, const char *path)
{
    LIST_EACH (grant, &spec->grants)
        if (grant->path && path_is_within(path, grant->path))
            return true;
    return false;
}

bool mounts_add_bare(struct tree *tree, struct error *err)
{
    const struct node folder = node_folder(NULL);

    for (size_t i = 0; i < COUNT_OF(system_mounts); i++)
        if (!tree_add(tree, system_mounts[i].path, &folder, 0, err))
            return false;
    for (size_t i = 0; i < COUNT_OF(private_mounts); i++)
        if (!tree_add(tree, private_mounts[i], &folder, 0, err))
            return false;
    return true;
}

static bool add_folder(struct assembly *assembly, const char *path, unsigned rules,
                       struct error *err)
{
    struct node folder = node_folder(origin_new(assembly->arena, ORIGIN_GENERATED, "mount points"));

    return tree_add(assembly->tree, path, &folder, rules | TREE_FOLLOW, err);
}

/* The first file or link at or beneath NODE whose origin has at least RANK, or NULL. */
static const struct node *first_content(const struct node *node, int rank)
{
    if (node->type != NODE_FOLDER)
        return origin_rank(node->origin) >= rank ? node : NULL;
    TREE_EACH (inner, node)
        if (inner->type != NODE_FOLDER && origin_rank(inner->origin) >= rank)
            return inner;
    return NULL;
}

/* Fails if something at PATH has an origin of at least RANK. */
static bool check_not_hidden(const struct assembly *assembly, const char *path, int rank,
                             const char *cover, struct error *err)
{
    const struct node *old = tree_resolve_parent(assembly->tree, path);
    const struct node *hidden = old ? first_content(old, rank) : NULL;

    if (!hidden)
        return true;
    error_set(err, ERROR_INVALID, "%s, from %s, would be hidden: %s is mounted at %s",
              text_printable(hidden->path).s, origin_describe(assembly->arena, hidden->origin),
              cover, text_printable(path).s);
    return error_help(err, "put it somewhere else, or add it to `%s`",
                      hidden->origin->kind == ORIGIN_LOCAL ? "exclude" : "remove");
}

/* Makes PATH an empty folder. */
static bool clear(struct assembly *assembly, const char *path, struct error *err)
{
    struct node *old = tree_resolve_parent(assembly->tree, path);

    if (old)
        tree_remove(assembly->tree, old);
    return add_folder(assembly, path, 0, err);
}

/* Leaves in FOLDER what the base or hutch put there, and returns the scratch space that it needs.
 */
static uint64_t keep_base(struct tree *tree, struct node *folder)
{
    uint64_t size = 0;

    for (struct node *node = node_children(folder); node; node = node->next) {
        size += keep_base(tree, node);
        if (node->origin->kind != ORIGIN_BASE && node->origin->kind != ORIGIN_GENERATED &&
            !node->first_child)
            tree_remove(tree, node);
        else if (node->type != NODE_FOLDER)
            size += (LARGER(node->size, 1) + SCRATCH_PAGE - 1) / SCRATCH_PAGE * SCRATCH_PAGE;
    }
    return size;
}

/* What `useradd` copies into each new home is no loss. */
static bool check_home_is_bare(const struct assembly *assembly, struct error *err)
{
    const struct node *home = tree_resolve_parent(assembly->tree, HOME);

    if (!home || assembly->build->is_rebuild)
        return true;
    TREE_EACH (node, home) {
        const struct node *model = tree_find(
            assembly->tree, tree_join(assembly->arena, "/etc/skel", node_path_from(node, home)));
        if (node->type == NODE_FOLDER || node->origin->kind != ORIGIN_BASE ||
            (model && digest_equal(&model->digest, &node->digest)))
            continue;
        error_set(err, ERROR_INVALID, "with a lock of format 1, the base's %s would be lost",
                  text_printable(node->path).s);
        return error_help(err, "`hutch lock --update` moves to a format in which the home starts "
                               "with the base's files; to keep the lock, add " HOME " to `remove`");
    }
    return true;
}

static bool check_room(const struct assembly *assembly, uint64_t size, struct error *err)
{
    uint64_t scratch = assembly->spec->limits.scratch;

    if (size <= scratch)
        return true;
    error_set(err, ERROR_INVALID,
              "the base has %s in " HOME ", /tmp, /var/tmp and /run, and limits.scratch is %s",
              units_size(size).s, units_size(scratch).s);
    return error_help(err,
                      "a run starts with a copy of it: set limits.scratch to %" PRIu64
                      "MiB, or add what is not needed to `remove`",
                      (size + scratch) / MIB + 1);
}

static bool add_system_mounts(struct assembly *assembly, struct error *err)
{
    /* Packages and bases ship odds and ends in /run and /dev. What the spec asks for must show. */
    int asked_for = origin_rank(&(struct origin){ORIGIN_PIP, ""});
    bool is_filled = lock_rules(assembly->build->lock)->fills_writable_folders;
    struct node *reserved = tree_find(assembly->tree, "/run/hutch");
    uint64_t size = 0;

    if (!is_filled && !check_home_is_bare(assembly, err))
        return false;
    if (reserved && !first_content(reserved, asked_for))
        tree_remove(assembly->tree, reserved);
    for (size_t i = 0; i < COUNT_OF(system_mounts); i++) {
        const char *path = system_mounts[i].path;
        struct node *old = tree_resolve_parent(assembly->tree, path);

        if (!check_not_hidden(assembly, path, asked_for, "an empty file system", err))
            return false;
        if (is_filled && system_mounts[i].is_scratch && old && old->type == NODE_FOLDER)
            size += keep_base(assembly->tree, old);
        else if (!clear(assembly, path, err))
            return false;
    }
    return check_room(assembly, size, err);
}

static bool add_guest_programs(struct assembly *assembly, struct error *err)
{
    const struct node *taken = tree_find(assembly->tree, GUEST_FOLDER);

    if (taken)
        return error_set(err, ERROR_INVALID,
                         GUEST_FOLDER " is kept for init, but %s puts files there",
                         origin_describe(assembly->arena, taken->origin));
    for (size_t i = 0; i < COUNT_OF(private_mounts); i++)
        if (!add_folder(assembly, private_mounts[i], 0, err))
            return false;
    return tree_graft(assembly->tree, GUEST_FOLDER, assembly->sources->guest->top, NULL, 0, err);
}

static bool add_workdir(struct assembly *assembly, struct error *err)
{
    const char *workdir = assembly->root->workdir;

    if (mounts_cover(assembly->spec, workdir))
        return true;
    for (size_t i = 0; i < COUNT_OF(system_mounts); i++) {
        const struct system_mount *mount = &system_mounts[i];
        if (path_is_within(workdir, mount->path) && !text_equal(workdir, mount->path) &&
            !(mount->is_scratch && lock_rules(assembly->build->lock)->fills_writable_folders))
            return error_set(err, ERROR_INVALID,
                             "the workdir %s won't exist, since %s starts empty",
                             text_printable(workdir).s, mount->path);
    }
    return add_folder(assembly, workdir, 0, err) || error_wrap(err, "the workdir is no folder");
}

bool mounts_add(struct assembly *assembly, struct error *err)
{
    if (!add_system_mounts(assembly, err))
        return false;
    LIST_EACH (grant, &assembly->spec->grants) {
        const char *cover = arena_printf(assembly->arena, "the grant %s", grant->name);
        if (grant->path && !(check_not_hidden(assembly, grant->path, 0, cover, err) &&
                             clear(assembly, grant->path, err)))
            return false;
    }
    LIST_EACH (path, &assembly->spec->writable)
        if (!mounts_cover(assembly->spec, *path) && !add_folder(assembly, *path, 0, err))
            return error_wrap(err, "%s is in `writable`, and is no folder",
                              text_printable(*path).s);
    return add_workdir(assembly, err) && add_guest_programs(assembly, err);
}

void mounts_open_writable(struct assembly *assembly)
{
    LIST_EACH (path, &assembly->spec->writable) {
        struct node *folder = tree_resolve(assembly->tree, *path);

        if (!folder || mounts_cover(assembly->spec, *path))
            continue;
        folder->mode |= 0222;
        TREE_EACH (node, folder)
            node->mode |= 0222;
    }
}
