/* git, url and image inputs as trees. Each is unpacked once, into the build cache. */
#include <elf.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/inputs/git_export.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/layer.h"
#include "builder/inputs/manifest.h"
#include "builder/store/packs.h"
#include "builder/tree/unpack.h"
#include "spec/project/exclusions.h"

struct trees_unpacking {
    struct build *build;
    const struct lock_input *input;
};

/* The pin is of what the server sent, so a broken download stays until it is pinned anew. */
static bool unpack_archive(struct tree *tree, const struct lock_input *input,
                           const struct unpack *archive, struct error *err)
{
    if (unpack_into(tree, archive, err))
        return true;
    if (input->kind == LOCK_INPUT_URL && err->kind == ERROR_INVALID)
        error_record_help(err, "`unpack` takes a zip, or a tar that is plain or compressed with "
                               "gzip, bzip2, xz or zstd; once the server gives a sound one, run "
                               "`hutch lock --update`");
    return false;
}

static bool fill_tree(void *context, struct tree *tree, struct spool *spool, struct error *err)
{
    const struct trees_unpacking *job = context;
    bool is_image = job->input->kind == LOCK_INPUT_IMAGE;

    if (!input_provide(job->build, job->input, err))
        return false;
    for (size_t i = is_image ? 1 : 0; i < job->input->files.count; i++) {
        const struct lock_file *file = &job->input->files.items[i];
        const char *path = store_path(tree->arena, job->build->store, &file->digest);
        struct unpack archive = {path, .format = UNPACK_TAR_OR_ZIP, .spool = spool};
        if (is_image ? !layer_apply(tree, path, spool, err)
                     : !unpack_archive(tree, job->input, &archive, err))
            return error_wrap(err, "%s: %s", input_describe(tree->arena, job->input),
                              text_printable(file->name).s);
    }
    return true;
}

static bool unpack_input(struct build *build, const struct lock_input *input,
                         struct tree **tree_out, struct error *err)
{
    struct trees_unpacking job = {build, input};
    struct hasher hasher = hasher_start();

    hasher_add(&hasher, &build->lock->format, sizeof build->lock->format);
    hasher_add_text(&hasher, lock_input_kind_name(input->kind));
    LIST_EACH (file, &input->files)
        hasher_add(&hasher, &file->digest, sizeof file->digest);

    struct digest key = hasher_finish(&hasher);
    return pack_obtain(build->arena, path_join(build->arena, build->cache, "inputs"), &key,
                       fill_tree, &job, tree_out, err);
}

/* HTTP carries no mode, so a program is told by how it begins. */
static bool take_whole_file(struct build *build, const struct lock_input *input,
                            const struct node **node_out, struct error *err)
{
    struct node *node = arena_new(build->arena, struct node);
    const char *path = store_path(build->arena, build->store, &input->files.items[0].digest);
    char start[SELFMAG + 1] = "";

    if (!input_provide(build, input, err) || !content_from_host(build->arena, path, node, err) ||
        !content_read_at(node, start, SMALLER(node->size, SELFMAG), 0, err))
        return false;
    node->mode = text_equal(start, ELFMAG) || text_starts_with(start, "#!") ? 0755 : 0644;
    *node_out = node;
    return true;
}

static bool check_no_pointers(const struct node *top, const struct spec_file *file,
                              struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct exclusions *exclusions = exclusions_new(&arena, file);

    if (!git_check_not_pointer(top, err))
        return false;
    TREE_EACH (node, top)
        if (!exclusions_match(exclusions, node_path_from(node, top)) &&
            !git_check_not_pointer(node, err))
            return false;
    return true;
}

bool input_check_commit(struct build *build, const struct lock_input *input,
                        const struct lock_file *file, const char *folder, struct error *err)
{
    struct lock_input alone = *input;
    struct lock_file only = *file;
    struct tree *tree = NULL;

    alone.files = (struct lock_files){&only, 1, 1};
    if (!unpack_input(build, &alone, &tree, err))
        return false;

    const struct node *top = tree_resolve(tree, arena_printf(build->arena, "/%s", folder));
    if (top ? check_no_pointers(top, &(struct spec_file){.from = "/", .to = "/"}, err)
            : error_set(err, ERROR_MISSING, "it holds no %s", text_printable(folder).s))
        return true;
    error_wrap(err, "%s", text_printable(file->name).s);
    return error_help(err, "make its wheel or its tarball yourself, and depend on that");
}

static bool refuse_absent(const struct tree *tree, const char *from, struct error *err)
{
    struct strings names = {0};

    for (const struct node *node = node_children(tree->top); node; node = node->next)
        *list_push(tree->arena, &names) = node->name;
    error_set(err, ERROR_MISSING, "it holds no %s", text_printable(from).s);
    return error_help(err, "at its top are: %s",
                      text_printable(strings_join(tree->arena, &names, " ")).s);
}

bool inputs_entry(struct build *build, const struct spec_file *file, const struct node **node_out,
                  struct error *err)
{
    enum lock_input_kind kind = file->git   ? LOCK_INPUT_GIT
                                : file->url ? LOCK_INPUT_URL
                                            : LOCK_INPUT_IMAGE;
    const char *source = file->git ? file->git : file->url ? file->url : file->image;
    const struct lock_input *input = NULL;
    struct tree *tree = NULL;

    if (!input_find(build, kind, source, file->ref, &input, err))
        return false;
    if (file->url && !file->unpack)
        return take_whole_file(build, input, node_out, err);
    if (!unpack_input(build, input, &tree, err))
        return false;
    *node_out = tree_resolve(tree, file->from ? file->from : "/");
    if (*node_out ? file->git && !check_no_pointers(*node_out, file, err)
                  : !refuse_absent(tree, file->from, err))
        return error_wrap(err, "%s", input_describe(build->arena, input));
    return true;
}

bool inputs_base(struct build *build, struct tree **tree_out, struct image_defaults *defaults_out,
                 struct error *err)
{
    const struct lock_input *input = NULL;
    struct bytes text;

    if (!input_find(build, LOCK_INPUT_IMAGE, build->spec->base, NULL, &input, err) ||
        !unpack_input(build, input, tree_out, err))
        return false;
    build->base = *tree_out;

    /* The layers may be unpacked already while the store has been emptied. */
    struct lock_input configuration = *input;
    configuration.files.count = 1;
    if (!input_provide(build, &configuration, err))
        return false;
    return (store_read(build->arena, build->store, &input->files.items[0].digest, MANIFEST_SIZE_MAX,
                       &text, err) &&
            manifest_read_configuration(build->arena, text, defaults_out, err)) ||
           error_wrap(err, "%s", input_describe(build->arena, input));
}
