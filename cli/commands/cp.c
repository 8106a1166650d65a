/* hutch cp: copies a file or a folder into a live run's guest, or out of it. */
#include <string.h>

#include "base/command.h"
#include "base/text.h"
#include "cli/drive/copy.h"
#include "launch/run/folder.h"

/* As for scp, a colon after a slash is part of a local path. */
static size_t run_length(const char *operand)
{
    size_t length = strcspn(operand, ":/");

    return operand[length] == ':' ? length : 0;
}

/* "." for a folder that has no name of its own there, whose content is what gets copied. */
static const char *last_part(struct arena *arena, const char *path)
{
    struct strings parts = strings_split(arena, path, "/");
    const char *last = parts.count ? parts.items[parts.count - 1] : ".";

    return text_equal(last, "..") ? "." : last;
}

static bool run(struct invocation *call, struct error *err)
{
    const char *source = call->operands.items[0], *target = call->operands.items[1];
    bool is_out = run_length(source) > 0;
    size_t length = run_length(is_out ? source : target);
    struct drive_copy copy = {
        .source = is_out ? source + length + 1 : source,
        .target = is_out ? target : target + length + (length > 0),
        .include = option_values(call, "include"),
        .overwrite = option_given(call, "overwrite"),
    };

    if (is_out == (run_length(target) > 0))
        return error_set(err, ERROR_USAGE, "exactly one of the two paths must be RUN:PATH") ||
               error_help(err, "write ./ before a local path that has a colon");
    if (!*copy.source || !*copy.target)
        return error_set(err, ERROR_USAGE, "a path is empty; . is the working folder");
    copy.name = last_part(call->arena, copy.source);
    return run_folder_find(call->arena, arena_copy(call->arena, is_out ? source : target, length),
                           &copy.run, err) &&
           (is_out ? copy_out : copy_in)(call->arena, &copy, &call->status, err);
}

const struct command command_cp = {
    .name = "cp",
    .group = GROUP_DRIVE,
    .summary = "copy files into a live run, or out of it",
    .operands = "SOURCE TARGET",
    .description =
        "One of the two is RUN:PATH, in a run whose image has an `executor`. As with\n"
        "`cp -r`, a SOURCE goes inside a TARGET that is a folder, and FOLDER/. stands for a\n"
        "folder's content. What goes in is screened for credentials, as an input is. What\n"
        "comes out is written by the rules for outputs, and only beneath TARGET.",
    .examples = "hutch cp sales.csv box:/tmp\nhutch cp box:/tmp/charts ./charts",
    .options =
        (const struct command_option[]){
            {"include", "PATH", "let this credential in SOURCE go in", 0, true},
            {"overwrite", NULL, "let what comes out replace existing files", 0, false},
            {0},
        },
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
