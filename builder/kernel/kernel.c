/* The kernel's step, and the facts that it leaves for the inventory. */
#include "builder/kernel/kernel.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/hermetic/context.h"
#include "builder/hermetic/step.h"
#include "builder/kernel/options.h"

#define FACT_SIZE_MAX MIB /* a distribution's whole configuration is a quarter of this */

static bool read_fact(struct arena *arena, const char *folder, const char *name,
                      const char *separators, struct strings *out, struct error *err)
{
    struct bytes text;

    if (!file_read(arena, path_join(arena, folder, name), FACT_SIZE_MAX, &text, err))
        return false;
    *out = strings_split(arena, text.data, separators);
    return true;
}

static bool read_facts(struct arena *arena, const char *folder, struct kernel *kernel,
                       struct error *err)
{
    struct strings release, sources;

    if (!read_fact(arena, folder, "release", "\n", &release, err) ||
        !read_fact(arena, folder, "patches", "\n", &kernel->patches, err) ||
        !read_fact(arena, folder, "config", "\n", &kernel->options, err) ||
        !read_fact(arena, folder, "sources", " \n", &sources, err))
        return false;
    if (release.count != 1 || sources.count != 2 ||
        !text_to_number(sources.items[0], &kernel->source_files) ||
        !text_to_number(sources.items[1], &kernel->source_lines))
        return error_set(err, ERROR_INVALID, "the kernel's facts in %s are damaged",
                         text_printable(folder).s);

    kernel->path = path_join(arena, folder, "vmlinux");
    kernel->release = release.items[0];
    LIST_EACH (option, &kernel->options)
        kernel->options_on += text_ends_with(*option, "=y");
    return true;
}

static bool plan_step(const struct build *build, struct step *step_out,
                      struct strings *features_out, struct error *err)
{
    struct arena *arena = build->arena;
    struct kernel_choice choice;

    if (!kernel_choose(arena, build->kit, build->spec, &choice, err))
        return false;
    *features_out = choice.features;
    *step_out = (struct step){
        .name = "kernel",
        .title = "compiling the kernel",
        .toolchain = KERNEL_SET,
        .script = "steps/kernel.sh",
        .work_size = GIB,
    };

    /* The step sees the options and no fragment, so specs that come to the same share a kernel. */
    const char *options = arena_printf(arena, "%s\n", strings_join(arena, &choice.options, "\n"));
    *list_push(arena, &step_out->inputs) =
        (struct step_input){.name = "options", .content = bytes_of_text(options)};
    *list_push(arena, &step_out->kit_files) = "kernels/patches/";
    return true;
}

bool kernel_key(const struct build *build, struct digest *key_out, struct error *err)
{
    struct strings features;
    struct step step;

    return plan_step(build, &step, &features, err) && step_key(build, &step, key_out, err);
}

bool kernel_build(struct build *build, struct kernel *kernel_out, struct error *err)
{
    const char *folder = NULL;
    const struct kernel *donated = build->donor.kernel;
    struct step step;

    *kernel_out = donated ? *donated : (struct kernel){0};
    return plan_step(build, &step, &kernel_out->features, err) &&
           (donated || (step_run(build, &step, &folder, err) &&
                        read_facts(build->arena, folder, kernel_out, err)));
}
