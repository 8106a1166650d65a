/* The order of a build: from a spec, its lock and its local files to the five blobs of an image. */
#include "builder/make/build.h"

#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/image/inventory_take.h"
#include "builder/image/memo.h"
#include "builder/image/planner.h"
#include "builder/image/source.h"
#include "builder/kernel/kernel.h"
#include "builder/ship/urunc.h"
#include "guest/executor/calls.h"

static bool add_guest_program(struct build *build, const char *name, struct tree *programs,
                              struct error *err)
{
    struct node program;

    if (!guest_program_build(build, name, &program, err))
        return false;
    program.origin = origin_new(build->arena, ORIGIN_GUEST, name);
    return tree_add(programs, tree_join(build->arena, "/", name), &program, 0, err);
}

static bool add_executor(struct build *build, struct tree *programs, struct error *err)
{
    const struct kit_file *script = kit_find(build->kit, "guest/executor/interpreter.py");

    if (!script)
        return error_set(err, ERROR_INVALID,
                         "the lock pins a kit from before hutch had an executor") ||
               error_help(err, "run `hutch lock --update`");

    struct node file =
        node_file(script->content, 0644, origin_new(build->arena, ORIGIN_GUEST, "interpreter"));
    return add_guest_program(build, "executor", programs, err) &&
           (!build->spec->executor.python.is_given ||
            tree_add(programs, strrchr(CALLS_INTERPRETER, '/'), &file, 0, err));
}

static bool assemble_root(struct build *build, const struct tree *local, struct root *root_out,
                          struct error *err)
{
    struct tree *programs = tree_new(build->arena);
    struct root_sources sources = {.local = local, .guest = programs};

    return add_guest_program(build, "init", programs, err) &&
           (!spec_needs_relay(build->spec) || add_guest_program(build, "relay", programs, err)) &&
           (!build->spec->executor.is_given || add_executor(build, programs, err)) &&
           (!strings_contain(&build->spec->kernel.features, URUNC_FEATURE) ||
            add_guest_program(build, URUNC_FEATURE, programs, err)) &&
           root_assemble(build, &sources, root_out, err);
}

static bool keep_draft(struct arena *arena, const struct store *store, struct draft *draft,
                       struct blob_input *blob_out, struct error *err)
{
    uint64_t size = 0;

    if (!store_commit(store, draft, &blob_out->digest, &size, err))
        return false;
    blob_out->has_digest = true;
    blob_out->path = store_path(arena, store, &blob_out->digest);
    return true;
}

/* The plan, the inventory and the source: what the image says about itself. */
static bool write_documents(struct build *build, const struct tree *local, const struct root *root,
                            const struct kernel *kernel, struct blob_input blobs[BLOB_COUNT],
                            struct error *err)
{
    struct arena *arena = build->arena;
    AUTO_BUFFER struct buffer plan_text = {0};
    AUTO_DRAFT struct draft plan_file = {0};
    AUTO_DRAFT struct draft inventory_file = {0};
    AUTO_DRAFT struct draft source_file = {0};
    struct plan plan = plan_for(build, root);
    struct inventory inventory;
    struct store documents;

    plan_write(&plan, &plan_text);
    return inventory_take(build, &plan, kernel, root, &inventory, err) &&
           store_open_at(arena, path_join(arena, build->cache, "documents"), &documents, err) &&
           store_begin(&documents, &plan_file, err) &&
           fd_write(plan_file.fd, plan_text.data, plan_text.size, err) &&
           keep_draft(arena, &documents, &plan_file, &blobs[BLOB_PLAN], err) &&
           store_begin(&documents, &inventory_file, err) &&
           inventory_write(&inventory, inventory_file.fd, err) &&
           keep_draft(arena, &documents, &inventory_file, &blobs[BLOB_INVENTORY], err) &&
           store_begin(&documents, &source_file, err) &&
           source_write(build, local, root->tree, source_file.fd, err) &&
           keep_draft(arena, &documents, &source_file, &blobs[BLOB_SOURCE], err);
}

static bool make_blobs(struct build *build, const struct tree *local,
                       struct blob_input blobs[BLOB_COUNT], struct error *err)
{
    struct kernel kernel;
    struct root root;

    /* The root comes first: a mistake in the spec should not wait for a kernel to compile. */
    if (!assemble_root(build, local, &root, err) ||
        !root_write_disk(build, &root, &blobs[BLOB_ROOT], err) ||
        !kernel_build(build, &kernel, err))
        return false;
    blobs[BLOB_KERNEL].path = kernel.path;
    return write_documents(build, local, &root, &kernel, blobs, err);
}

bool build_image(struct build *build, const struct tree *local, bool checks_steps,
                 struct new_image *image_out, struct error *err)
{
    struct blob_input recalled[BLOB_COUNT] = {0};
    struct blob_input made[BLOB_COUNT] = {0};
    const char *memo = NULL;

    build->checks_steps = checks_steps;
    if (!memo_locate(build, local, &memo, err))
        return false;
    if (!checks_steps && !build->donor.kernel && memo_recall(build->arena, memo, recalled)) {
        build->steps_reused++;
        return image_describe(build->arena, recalled, image_out, err);
    }
    bool is_made = make_blobs(build, local, made, err) &&
                   image_describe(build->arena, made, image_out, err) &&
                   (build->donor.kernel || memo_keep(memo, image_out, err));
    if (build->foreign_results.count > 0)
        *list_push(build->arena, &build->foreign_results) = memo;
    if (build->donor.kernel)
        image_out->statement = (struct statement){CLAIM_BUILT, true, build->donor.image};
    sweeper_wait(&build->sweeper);
    return is_made;
}
