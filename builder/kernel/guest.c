/* The step that compiles one of hutch's own programs in the guest. */
#include "base/folder.h"
#include "base/text.h"
#include "builder/hermetic/context.h"
#include "builder/hermetic/step.h"
#include "builder/kernel/kernel.h"
#include "builder/tree/content.h"

/* Shows the step the files directly in guest/ that have ENDING. */
static void add_top_files(struct build *build, struct step *step, const char *ending)
{
    struct strings names = kit_names(build->arena, build->kit, "guest/", ending);

    LIST_EACH (name, &names)
        *list_push(build->arena, &step->kit_files) =
            arena_printf(build->arena, "guest/%s%s", *name, ending);
}

/* The init for urunc prepares the same machine. The linker drops the parts that use the wire. */
static void add_shared_files(struct arena *arena, struct step *step)
{
    *list_push(arena, &step->kit_files) = "guest/folders.c";
    *list_push(arena, &step->kit_files) = "guest/system.c";
}

bool guest_program_build(struct build *build, const char *name, struct node *program_out,
                         struct error *err)
{
    struct arena *arena = build->arena;
    const char *folder = NULL;
    struct step step = {
        .name = name,
        .title = arena_printf(arena, "compiling the guest's %s", name),
        .toolchain = "init",
        .script = "steps/guest.sh",
    };

    add_top_files(build, &step, ".h");
    if (text_equal(name, GUEST_INIT_FOR_ROOT))
        *list_push(arena, &step.environment) = "APPLICATION_ID=0";
    if (text_equal(name, "init") || text_equal(name, GUEST_INIT_FOR_ROOT))
        add_top_files(build, &step, ".c");
    if (text_equal(name, "urunc"))
        add_shared_files(arena, &step);
    *list_push(arena, &step.kit_files) = arena_printf(arena, "guest/%s/", name);

    return step_run(build, &step, &folder, err) &&
           content_from_host(arena, path_join(arena, folder, "program"), program_out, err);
}
