/* The files that a step gets beside its toolchain: its script, the kit's files and its inputs. */
#include "builder/hermetic/stage.h"

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "builder/hermetic/sandbox.h"

static bool stage_bytes(struct tree *stage, const char *folder, const char *name,
                        struct bytes content, struct error *err)
{
    struct node file = node_file(content, 0644, NULL);

    return tree_add(stage, tree_join(stage->arena, folder, name), &file, 0, err);
}

/* NAME is a file, which must be there, or a folder, which may be empty. */
static bool stage_from_kit(struct tree *stage, const struct kit *kit, const char *name,
                           struct error *err)
{
    struct bytes content;

    if (!text_ends_with(name, "/"))
        return kit_need(kit, name, &content, err) && stage_bytes(stage, "/kit", name, content, err);
    LIST_EACH (file, &kit->files)
        if (text_starts_with(file->name, name) &&
            !stage_bytes(stage, "/kit", file->name, file->content, err))
            return false;
    return true;
}

static bool stage_input(struct tree *stage, const struct store *store,
                        const struct step_input *input, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    if (!input->stored)
        return stage_bytes(stage, "/in", input->name, input->content, err);

    struct node file = {
        .type = NODE_FILE,
        .mode = 0644,
        .digest = *input->stored,
        .content.file = store_path(stage->arena, store, input->stored),
    };
    return file_open(file.content.file, &fd, &file.size, err) &&
           tree_add(stage, tree_join(stage->arena, "/in", input->name), &file, 0, err);
}

bool stage_fill(struct tree *stage, const struct build *build, const struct step *step,
                struct error *err)
{
    struct bytes script = bytes_of_text(step->command ? step->command : "");

    if (step->script && !kit_need(build->kit, step->script, &script, err))
        return false;
    LIST_EACH (name, &step->kit_files)
        if (!stage_from_kit(stage, build->kit, *name, err))
            return false;
    LIST_EACH (input, &step->inputs)
        if (!stage_input(stage, build->store, input, err))
            return false;

    struct node file = node_file(script, 0644, NULL);
    return tree_add(stage, SANDBOX_SCRIPT, &file, 0, err);
}

struct checking {
    const struct store *store;
    const struct step *step;
};

static bool check_input(void *context, size_t index, struct error *err)
{
    const struct checking *checking = context;
    const struct step_input *input = &checking->step->inputs.items[index];

    return !input->stored || store_check(checking->store, input->stored, err) ||
           error_wrap(err, "%s", text_printable(input->name).s);
}

bool stage_check(const struct build *build, const struct step *step, struct error *err)
{
    return parallel_each(step->inputs.count, check_input, &(struct checking){build->store, step},
                         err);
}
