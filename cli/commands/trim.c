/* hutch trim: proposes a smaller spec, from what a sample run uses. */
#include <stdio.h>

#include "base/command.h"
#include "base/json_writer.h"
#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/inputs/variables.h"
#include "builder/trim/trim.h"
#include "spec/load/load.h"
#include "spec/yaml/edit.h"
#include "verify/monitor_choice.h"

#define SMALLEST_DEFAULT "64KiB" /* under a hundred lines for Python */

static bool read_options(const struct invocation *call, struct trim_options *options,
                         struct error *err)
{
    static const char *const for_run[] = {"monitor", "emulate", "bind",     "bind-from",
                                          "without", "band",    "overwrite"};
    const char *smallest = option_value(call, "smallest");
    struct strings *arguments = &options->run_arguments;

    LIST_EACH (given, &call->options) {
        for (size_t i = 0; i < COUNT_OF(for_run); i++) {
            if (!text_equal(given->option->name, for_run[i]))
                continue;
            *list_push(call->arena, arguments) = arena_printf(call->arena, "--%s", for_run[i]);
            if (given->option->value)
                *list_push(call->arena, arguments) = given->value;
        }
    }
    *list_push(call->arena, arguments) = "--";
    LIST_EACH (argument, &call->trailing)
        *list_push(call->arena, arguments) = *argument;

    options->keep = option_values(call, "keep");
    options->variables = option_values(call, "expand");
    return units_parse_size(smallest ? smallest : SMALLEST_DEFAULT, &options->smallest, err) ||
           error_set(err, ERROR_USAGE, "--smallest is \"%s\", and must be a size such as 1MiB",
                     text_printable(smallest).s);
}

static struct strings all_features(struct arena *arena, const struct spec *spec,
                                   const struct proposal *proposal)
{
    struct strings features = {0};

    LIST_EACH (feature, &spec->kernel.features)
        *list_push(arena, &features) = *feature;
    LIST_EACH (feature, &proposal->new_features)
        *list_push(arena, &features) = *feature;
    strings_sort_unique(&features);
    return features;
}

static void write_patterns(struct arena *arena, int indent, const struct strings *old,
                           const struct removals *new, struct buffer *out)
{
    LIST_EACH (pattern, old)
        buffer_printf(out, "%*s- %s\n", indent, "", yaml_scalar(arena, *pattern));
    LIST_EACH (removal, new)
        buffer_printf(out, "%*s- %-*s # %s\n", indent, "", 72 - indent,
                      yaml_scalar(arena, removal->pattern), units_size(removal->size).s);
}

/* Only the entries that change are shown. */
static void write_exclusions(struct arena *arena, const struct spec *spec,
                             const struct proposal *proposal, struct buffer *out)
{
    const char *heading = "files:\n";

    for (size_t i = 0; i < spec->files.count; i++) {
        const struct spec_file *file = &spec->files.items[i];

        if (proposal->exclusions.items[i].count == 0)
            continue;
        buffer_printf(out, "%s  - from: %s\n    to: %s\n    exclude:\n", heading,
                      yaml_scalar(arena, file->from), yaml_scalar(arena, file->to));
        write_patterns(arena, 6, &file->exclude, &proposal->exclusions.items[i], out);
        heading = "";
    }
}

static void write_text(struct arena *arena, const struct spec *spec,
                       const struct proposal *proposal, struct buffer *out)
{
    struct strings features = all_features(arena, spec, proposal);

    if (proposal->is_minimal && features.count == 0)
        buffer_append_text(out, "kernel: {profile: minimal}\n");
    else if (proposal->is_minimal)
        buffer_printf(out, "kernel: {profile: minimal, features: [%s]}\n",
                      strings_join(arena, &features, ", "));
    write_exclusions(arena, spec, proposal, out);
    if (proposal->removals.count == 0)
        return;
    buffer_append_text(out, "remove:\n");
    write_patterns(arena, 2, &spec->remove, &proposal->removals, out);
}

/* FILE is the entry that the patterns are for, or NULL. */
static void put_patterns(struct json_writer *json, const struct spec_file *file,
                         const struct removals *removals)
{
    LIST_EACH (removal, removals) {
        json_begin_object(json, NULL);
        if (file) {
            json_put_text(json, "from", file->from);
            json_put_text(json, "to", file->to);
        }
        json_put_text(json, "pattern", removal->pattern);
        json_put_number(json, "size", removal->size);
        json_end_object(json);
    }
}

static void write_json(struct arena *arena, const struct spec *spec,
                       const struct proposal *proposal, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 2};
    struct strings features = all_features(arena, spec, proposal);

    json_begin_object(&json, NULL);
    json_put_number(&json, "root_size", proposal->root_size);
    json_put_number(&json, "removed_size", proposal->removed_size);
    json_begin_object(&json, "kernel");
    json_put_text(&json, "profile", proposal->is_minimal ? "minimal" : spec->kernel.profile);
    json_put_strings(&json, "features", &features);
    json_end_object(&json);
    json_begin_array(&json, "exclude");
    for (size_t i = 0; i < spec->files.count; i++)
        put_patterns(&json, &spec->files.items[i], &proposal->exclusions.items[i]);
    json_end_array(&json);
    json_begin_array(&json, "remove");
    put_patterns(&json, NULL, &proposal->removals);
    json_end_array(&json);
    json_end_object(&json);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer report = {0};
    struct trim_options options = {0};
    struct proposal proposal;
    struct spec spec;

    if (!read_options(call, &options, err) || !variables_check_option(call, err) ||
        !spec_load(call->arena, operand_or(call, 0, "."), &spec, err) ||
        !trim_propose(call->arena, &spec, &options, &proposal, err))
        return false;
    (option_wants_json(call) ? write_json : write_text)(call->arena, &spec, &proposal, &report);
    fputs(buffer_text(&report), stdout);
    fflush(stdout);

    if (proposal.removed_size == 0 && !proposal.is_minimal) {
        message_note("there is nothing to trim");
        return true;
    }
    message_note("this takes %s from the root's %s, going by one run",
                 units_size(proposal.removed_size).s, units_size(proposal.root_size).s);
    if (!option_given(call, "write")) {
        message_detail("--write puts it into %s", spec.path);
        return true;
    }
    if (!trim_apply(call->arena, &spec, &proposal, err))
        return false;
    message_detail("changed %s: review it, build it, and run your tests", spec.path);
    return true;
}

static const struct command_option options[] = {
    {.name = "write", .help = "change the spec's file"},
    {.name = "keep", .value = "PATTERN", .help = "never propose these paths", .repeats = true},
    {.name = "smallest",
     .value = "SIZE",
     .help = "leave out lines that save less (default: " SMALLEST_DEFAULT ")"},
    OPTION_EXPAND,
    OPTION_FORMAT_JSON,
    OPTION_MONITOR("as for `hutch run`"),
    {.name = "emulate", .help = "as for `hutch run`"},
    {.name = "bind", .value = "GRANT=VALUE", .help = "as for `hutch run`", .repeats = true},
    {.name = "bind-from", .value = "GRANT=SOURCE", .help = "as for `hutch run`", .repeats = true},
    {.name = "without", .value = "GRANT", .help = "as for `hutch run`", .repeats = true},
    {.name = "band", .value = "BAND", .help = "as for `hutch run`"},
    {.name = "overwrite", .help = "as for `hutch run`"},
    {0},
};

const struct command command_trim = {
    .name = "trim",
    .group = GROUP_WRITE,
    .summary = "propose a smaller spec, from what a sample run uses",
    .operands = "[SPEC] [-- ARGUMENT...]",
    .description =
        "Runs the spec's program once, on this command's stdin, and watches which files\n"
        "and kernel features it uses. Prints `remove` and `exclude` lines and a smaller\n"
        "kernel. The run is a real one, with real grants; its output goes to stderr.\n"
        "Whatever the sample does not exercise counts as unused.",
    .examples = "hutch trim\n"
                "hutch trim --write --keep '/usr/lib/python3*/encodings' < sample.json",
    .options = options,
    .max_operands = 1,
    .takes_trailing = true,
    .run = run,
};
