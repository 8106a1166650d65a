/* What the steps of pip and of npm share. */
#include "builder/inputs/installer.h"

#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/tree/content.h"
#include "spec/pins/pins.h"

void installer_add_text(struct arena *arena, struct step *step, const char *name, const char *text)
{
    *list_push(arena, &step->inputs) = (struct step_input){name, .content = bytes_of_text(text)};
}

void installer_add_stored(struct arena *arena, struct step *step, const char *name,
                          const struct digest *digest)
{
    *list_push(arena, &step->inputs) = (struct step_input){name, .stored = digest};
}

bool installer_take_report(struct tree *made, const char *name, struct strings *lines_out,
                           struct error *err)
{
    struct node *report = tree_find(made, tree_join(made->arena, "/", name));
    struct bytes text;

    *lines_out = (struct strings){0};
    if (!report || report->type != NODE_FILE)
        return true;
    if (!content_read(made->arena, report, PINS_SIZE_MAX, &text, err))
        return false;
    tree_remove(made, report);
    *lines_out = strings_split(made->arena, text.data, "\n");
    return true;
}

bool installer_run(struct build *build, const struct step *step, struct tree **made_out,
                   struct error *err)
{
    struct strings refusal;

    if (!step_run_for_tree(build, step, made_out, err) ||
        !installer_take_report(*made_out, "refusal", &refusal, err))
        return false;
    if (refusal.count == 0)
        return true;
    error_set(err, ERROR_INVALID, "%s", text_printable(refusal.items[0]).s);
    return error_help(err, "%s", text_printable(refusal.items[refusal.count - 1]).s);
}

bool installer_check_kit(const struct kit *kit, const char *what, struct error *err)
{
    return kit_installs_from_sources(kit) ||
           error_set(err, ERROR_INVALID, "the lock pins a kit from before hutch knew of %s",
                     what) ||
           error_help(err, "run `hutch lock --update`");
}
