/* The image of a step's microVM: a kernel, init and the stepper. */
#include "builder/machine/parts.h"

#include <string.h>

#include "base/text.h"
#include "builder/debian/chain.h"
#include "builder/kernel/options.h"
#include "builder/root/assembly.h"
#include "verify/plan.h"
#include "verify/signer.h"

#define PROFILE "standard"
#define STEPPER GUEST_FOLDER "/stepper"

/* Nothing is saved at the end, so a step that is out of time has no use for more. */
#define GRACE_MS 1000

#define PROVIDES "# provides:"

static void add_complaints(struct arena *arena, struct bytes fragment, struct strings *complaints)
{
    const char *line = strstr(fragment.data, PROVIDES);
    const char *list = line ? line + strlen(PROVIDES) : "";
    struct strings calls = strings_split(arena, arena_copy(arena, list, strcspn(list, "\n")), " ");

    LIST_EACH (call, &calls)
        *list_push(arena, complaints) = arena_printf(arena, "hutch: missing %s\n", *call);
}

/* A kernel that has a call never complains of it, so the list is the same for each. */
static bool list_complaints(const struct build *build, const struct spec *standard,
                            struct strings *complaints, struct error *err)
{
    struct kernel_choice choice;
    struct bytes fragment;

    if (!kernel_choose(build->arena, build->kit, standard, &choice, err))
        return false;
    LIST_EACH (feature, &choice.features) {
        const char *name = arena_printf(build->arena, "kernels/features/%s.config", *feature);
        if (!kit_need(build->kit, name, &fragment, err))
            return false;
        add_complaints(build->arena, fragment, complaints);
    }
    return true;
}

static bool add_program(struct build *build, const char *name, const char *place, struct tree *tree,
                        struct error *err)
{
    struct node program;

    return guest_program_build(build, name, &program, err) &&
           tree_add(tree, place, &program, 0, err);
}

static bool make(struct build *build, struct machine_parts *parts, struct error *err)
{
    struct root root = {.tree = tree_new(build->arena)};

    return add_program(build, GUEST_INIT_FOR_ROOT, GUEST_FOLDER "/init", root.tree, err) &&
           add_program(build, "stepper", STEPPER, root.tree, err) &&
           mounts_add_bare(root.tree, err) && root_write_disk(build, &root, &parts->root, err) &&
           kernel_build(build, &parts->kernel, err);
}

bool machine_parts_make(struct build *build, enum machine_kernel which,
                        struct machine_parts *parts_out, struct error *err)
{
    static const struct spec standard = {.kernel.profile = PROFILE};
    const struct build given = *build;
    struct kernel_choice choice;
    struct error unknown_feature;
    struct kit own;

    if (!debian_require_chain(build->store, build->lock, err) ||
        !kit_current(build->arena, &own, err))
        return false;
    if (which == MACHINE_HAS_STANDARD_KERNEL ||
        !kernel_choose(build->arena, &own, build->spec, &choice, &unknown_feature)) {
        build->spec = &standard;
        build->donor.kernel = NULL;
    }
    build->kit = &own;
    build->has_foreign_kit = false;

    *parts_out = (struct machine_parts){.which = which};
    bool is_made = list_complaints(build, &standard, &parts_out->complaints, err) &&
                   make(build, parts_out, err);

    build->spec = given.spec;
    build->donor = given.donor;
    build->kit = given.kit;
    build->has_foreign_kit = given.has_foreign_kit;
    return is_made;
}

bool machine_parts_write(const struct machine_parts *parts, const struct limits *limits,
                         const char *key, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer plan_text = {0};
    AUTO_WIPE struct secret_key secret = {0};
    struct new_image image;

    plan_write(&(struct plan){.name = "build-step",
                              .architecture = PLAN_ARCHITECTURE,
                              .command = strings_split(&arena, STEPPER, " "),
                              .workdir = "/",
                              .kernel_profile = PROFILE,
                              .limits = *limits,
                              .grace_ms = GRACE_MS},
               &plan_text);

    /* Only the launcher ever sees this image, and it reads neither of the last two. */
    const struct blob_input blobs[BLOB_COUNT] = {
        [BLOB_PLAN].content = buffer_bytes(&plan_text),
        [BLOB_KERNEL].path = parts->kernel.path,
        [BLOB_ROOT] = parts->root,
        [BLOB_INVENTORY].content = bytes_of_text("\n"),
        [BLOB_SOURCE].content = bytes_of_text("\n"),
    };
    return image_describe(&arena, blobs, &image, err) && signer_load(key, &secret, err) &&
           image_write(&image, path, &secret, err);
}
