/* hutch lock: pins every outside input of a spec. */
#include <stdio.h>

#include "base/command.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/inputs/variables.h"
#include "builder/lock/resolve.h"
#include "builder/machine/settings.h"
#include "spec/load/load.h"
#include "spec/spec.h"

static void print_text(const struct lock_changes *changes)
{
    LIST_EACH (change, changes) {
        const char *verb = !change->before ? "added" : !change->after ? "removed" : "changed";
        printf("%-7s %s %s ", verb, change->kind, text_printable(change->name).s);
        if (change->before && change->after)
            printf("%s -> ", text_printable(change->before).s);
        printf("%s%s\n", text_printable(change->after ? change->after : change->before).s,
               change->is_security_update ? " (security)" : "");
    }
}

static void print_json(const char *path, const struct lock *lock,
                       const struct lock_changes *changes)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_text(&json, "lock", path);
    json_put_number(&json, "packages", lock->packages.count);
    json_put_number(&json, "inputs", lock->inputs.count);
    json_begin_array(&json, "changes");
    LIST_EACH (change, changes) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "kind", change->kind);
        json_put_text(&json, "name", change->name);
        json_put_text(&json, "before", change->before);
        json_put_text(&json, "after", change->after);
        json_put_bool(&json, "security", change->is_security_update);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    fputs(buffer_text(&out), stdout);
}

static bool run(struct invocation *call, struct error *err)
{
    enum lock_mode mode = option_given(call, "update") ? LOCK_UPDATE : LOCK_KEEP;
    struct lock_changes changes = {0};
    struct step_settings steps;
    struct store store;
    struct spec spec;
    struct lock lock;

    if (!variables_check_option(call, err) ||
        !step_settings_read(call, STEPS_IN_MACHINE_IF_KVM, &steps, err) ||
        !spec_load(call->arena, operand_or(call, 0, "."), &spec, err) ||
        !store_open(call->arena, &store, err))
        return false;
    store.variables = option_values(call, "expand");
    if (!lock_obtain(call->arena, &store, &spec, &steps, mode, &lock, &changes, err))
        return false;
    if (option_wants_json(call))
        print_json(spec_lock_path(call->arena, spec.path), &lock, &changes);
    else
        print_text(&changes);
    return true;
}

const struct command command_lock = {
    .name = "lock",
    .group = GROUP_BUILD,
    .summary = "pin every outside input of a spec",
    .operands = "[SPEC]",
    .description = "Writes hutch.lock beside the spec, and prints each pin that changed. Pins\n"
                   "that are there already stay as they are, unless --update is given.",
    .examples = "hutch lock\n"
                "hutch lock --update recipes/hello",
    .options =
        (const struct command_option[]){
            {.name = "update", .help = "move every pin to the latest version"},
            OPTIONS_FOR_STEPS,
            OPTION_EXPAND,
            OPTION_FORMAT_JSON,
            {0},
        },
    .max_operands = 1,
    .failure_status = STATUS_FAILED,
    .run = run,
};
