/* Whether an image is that of a given checkout. */
#include "builder/rebuild/checkout.h"

#include "base/text.h"
#include "builder/erofs/erofs.h"
#include "builder/image/planner.h"
#include "builder/inputs/inputs.h"
#include "builder/local/local.h"
#include "builder/root/assembly.h"
#include "spec/fields/canonical.h"
#include "spec/load/load.h"

/* The first member that A has and B lacks, or has with another value; or NULL. */
static const char *member_unlike(const cJSON *a, const cJSON *b)
{
    JSON_EACH (member, a)
        if (!cJSON_Compare(member, json_get(b, member->string), true))
            return member->string;
    return NULL;
}

/* Compares two canonical documents by their bytes, and names the field where they part. */
static bool compare_documents(const char *path, const struct buffer *checkout,
                              const struct buffer *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *ours = NULL;
    const cJSON *theirs = NULL;

    if (text_equal(buffer_text(checkout), buffer_text(image)))
        return true;
    if (!json_parse(&arena, buffer_bytes(checkout), &ours, err) ||
        !json_parse(&arena, buffer_bytes(image), &theirs, err))
        return false;

    const char *field = member_unlike(ours, theirs);
    field = field ? field : member_unlike(theirs, ours);
    return error_set(err, ERROR_UNTRUSTED, "%s differs in %s", text_printable(path).s,
                     field ? field : "the order of its entries");
}

static bool compare_spec(const struct spec *spec, const struct image_source *source,
                         struct error *err)
{
    AUTO_BUFFER struct buffer ours = {0};
    AUTO_BUFFER struct buffer theirs = {0};

    spec_canonical(spec, &ours);
    spec_canonical(&source->spec, &theirs);
    return compare_documents(spec->path, &ours, &theirs, err);
}

static bool compare_lock(const char *path, const struct image_source *source, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer ours = {0};
    AUTO_BUFFER struct buffer theirs = {0};
    struct lock lock;

    if (!lock_load(&arena, path, &lock, err))
        return err->kind == ERROR_MISSING &&
               error_help(err, "the lock is part of what is reviewed: commit it beside the spec");
    lock_write(&lock, &ours);
    lock_write(&source->lock, &theirs);
    return compare_documents(path, &ours, &theirs, err);
}

/* How OURS differs from THEIRS, or NULL. */
static const char *file_difference(const struct node *ours, const struct node *theirs)
{
    if (!theirs)
        return "is not in the image's source";
    if (ours->type != theirs->type)
        return "is another kind of file";
    if (ours->type == NODE_LINK && !text_equal(ours->target, theirs->target))
        return "points elsewhere";
    if (ours->type == NODE_FILE && !digest_equal(&ours->digest, &theirs->digest))
        return "has other content";
    if (ours->type == NODE_FILE && ours->mode != theirs->mode)
        return ours->mode & 0100 ? "is executable only here" : "is executable only in the image";
    return NULL;
}

static bool compare_files(const struct tree *ours, const struct tree *theirs, struct error *err)
{
    TREE_EACH (node, ours->top) {
        const char *difference = file_difference(node, tree_find(theirs, node->path));
        if (difference)
            return error_set(err, ERROR_UNTRUSTED, "%s %s", text_printable(node->path + 1).s,
                             difference);
    }
    TREE_EACH (node, theirs->top)
        if (!tree_find(ours, node->path))
            return error_set(err, ERROR_UNTRUSTED, "%s is only in the image's source",
                             text_printable(node->path + 1).s);
    return true;
}

static bool refuse(struct error *err)
{
    return err->kind == ERROR_UNTRUSTED &&
           error_wrap(err, "the image was not built from this checkout");
}

bool checkout_compare(struct arena *arena, const char *path, const struct image_source *source,
                      struct spec *spec_out, struct tree **local_out, struct error *err)
{
    struct strings never = {0};

    if (!spec_load(arena, path, spec_out, err))
        return false;
    const char *lock = spec_lock_path(arena, spec_out->path);
    *list_push(arena, &never) = lock;
    if (compare_spec(spec_out, source, err) && compare_lock(lock, source, err) &&
        local_scan(arena, spec_out, &never, local_out, err) &&
        compare_files(*local_out, source->local, err))
        return true;
    return refuse(err);
}

/* A base's settings would have to be downloaded, so the plan's word is taken for them. */
static bool compare_plan(struct assembly *assembly, const struct image *image, struct error *err)
{
    AUTO_BUFFER struct buffer ours = {0};
    AUTO_BUFFER struct buffer theirs = {0};
    struct image_defaults defaults = {0};

    if (assembly->spec->base)
        defaults =
            (struct image_defaults){image->plan.command, image->plan.env, image->plan.workdir};
    sources_settle_launch(assembly, &defaults);
    struct plan plan = plan_for(assembly->build, assembly->root);
    plan_write(&plan, &ours);
    buffer_append(&theirs, image->plan_text.data, image->plan_text.size);
    return compare_documents("its plan", &ours, &theirs, err);
}

/* Lays the local files over a copy of ROOT and applies `remove`, which changes no honest root. */
static bool lay_again(struct assembly *assembly, const struct tree *root, struct error *err)
{
    const struct origin *found = origin_new(assembly->arena, ORIGIN_BASE, "the image");
    struct spec_files entries = {0};
    struct map used = {0};

    LIST_EACH (entry, &assembly->spec->files)
        if (entry->source == SOURCE_LOCAL)
            *list_push(assembly->arena, &entries) = *entry;
    assembly->tree->top->origin = found;
    return tree_graft(assembly->tree, "/", root->top, found, 0, err) &&
           sources_lay_files(assembly, &entries, assembly->tree, err) &&
           remove_named(assembly, &used, err);
}

/* A build adds the application's account to these two. */
static bool is_extended_list(const struct tree *tree, const struct node *ours,
                             const struct node *theirs)
{
    struct error ignored;
    uint64_t shared = 0;

    return (ours == tree_resolve(tree, "/etc/passwd") ||
            ours == tree_resolve(tree, "/etc/group")) &&
           ours->type == NODE_FILE && theirs->type == NODE_FILE &&
           content_first_difference(ours, theirs, &shared, &ignored) && shared == ours->size;
}

static bool compare_laid(const struct tree *laid, const struct tree *root, struct error *err)
{
    TREE_EACH (node, laid->top) {
        const struct node *held = tree_find(root, node->path);

        if (!held && node->type != NODE_FOLDER)
            return error_set(err, ERROR_UNTRUSTED, "its root lacks %s",
                             text_printable(node->path).s);
        if (held && file_difference(node, held) && !is_extended_list(laid, node, held))
            return error_set(err, ERROR_UNTRUSTED, "in its root, %s %s",
                             text_printable(node->path).s, file_difference(node, held));
    }
    TREE_EACH (node, root->top)
        if (node->type != NODE_FOLDER && !tree_find(laid, node->path) &&
            !text_starts_with(node->path, GUEST_FOLDER "/"))
            return error_set(err, ERROR_UNTRUSTED, "its root holds %s, which the spec removes",
                             text_printable(node->path).s);
    return true;
}

bool checkout_compare_image(struct build *build, const struct tree *local,
                            const struct image *image, struct error *err)
{
    struct root made = {.tree = tree_new(build->arena)};
    struct assembly assembly = {.build = build,
                                .sources = &(struct root_sources){.local = local},
                                .root = &made,
                                .arena = build->arena,
                                .spec = build->spec,
                                .tree = made.tree};
    struct tree *root = NULL;

    if (!compare_plan(&assembly, image, err))
        return refuse(err);
    if (erofs_read_root(build->arena, &image->layout, &root, err) &&
        lay_again(&assembly, root, err) && compare_laid(made.tree, root, err))
        return true;
    if (root && build->spec->build.count > 0) {
        err->kind = ERROR_FAILED;
        return error_wrap(err, "the image may not be this checkout's") ||
               error_help(err, "a build step could have done that; --rebuild tells");
    }
    if (err->kind == ERROR_INVALID)
        err->kind = ERROR_UNTRUSTED;
    return refuse(err);
}
