/* hutch apply: carries out a run's changes, in its folder or on a new branch. */
#include "workspace/apply.h"

#include <fcntl.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "workspace/kept.h"

static bool carry_out(struct invocation *call, const struct kept_changes *kept,
                      struct selection *selection, struct error *err)
{
    struct change_set set = {call->arena, .summary = kept->summary};
    const struct strings paths = {call->operands.items + 1, .count = call->operands.count - 1};
    const char *branch = option_value(call, "branch");
    AUTO_CLOSE int folder = open(set.summary.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return error_system(err, "can't open %s", text_printable(set.summary.folder).s) ||
               error_help(err, "`hutch changes %s --format patch` gives the changes for any folder",
                          set.summary.run);
    return change_set_read(&set, kept->records_fd, err) && apply_check_places(&set, folder, err) &&
           selection_make(&set, &paths, option_given(call, "partial"), selection, err) &&
           (branch ? apply_to_branch(&set, selection, branch, err)
                   : apply_to_folder(&set, selection, folder, err));
}

/* Only the command that applied them may succeed again. */
static bool check_same_place(const struct change_summary *summary, const char *branch,
                             struct error *err)
{
    if (!summary->branch)
        return !branch ||
               error_set(err, ERROR_MISSING, "the changes of %s were applied to %s", summary->run,
                         text_printable(summary->folder).s) ||
               error_help(err, "commit them there with git");
    return text_equal(summary->branch, branch) ||
           error_set(err, ERROR_MISSING,
                     "the changes of %s went on the branch %s, and are no longer kept",
                     summary->run, text_printable(summary->branch).s) ||
           error_help(err, "take them from there with git");
}

/* The options that hold `git apply` to the paths that were named. It takes them as patterns. */
static const char *git_includes(struct arena *arena, const struct change_summary *summary,
                                const struct selection *selection)
{
    const char *prefix = change_summary_prefix(summary);
    AUTO_BUFFER struct buffer options = {0};

    if (selection->is_all || strings_contain(&selection->paths, ""))
        return "";
    LIST_EACH (path, &selection->paths) {
        AUTO_BUFFER struct buffer pattern = {0};

        for (const char *at = *prefix ? path_join(arena, prefix, *path) : *path; *at; at++)
            buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
        buffer_printf(&options, " --include=%s", text_word(arena, buffer_text(&pattern)));
        buffer_append_text(&pattern, "/*");
        buffer_printf(&options, " --include=%s", text_word(arena, buffer_text(&pattern)));
    }
    return arena_text(arena, buffer_text(&options));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_KEPT_CHANGES struct kept_changes kept = KEPT_CHANGES_INIT;
    const char *branch = option_value(call, "branch");
    struct selection selection;

    if (!kept_take(call->arena, call->operands.items[0], &kept, err))
        return false;
    if (kept.records_fd < 0 && !kept_is_applied(&kept) && !kept.summary.is_whole)
        return error_set(err, ERROR_UNTRUSTED,
                         "the guest of %s was ended before it had reported a change",
                         kept.summary.run);
    if (kept_is_applied(&kept) && !check_same_place(&kept.summary, branch, err))
        return false;
    if (kept.records_fd < 0) {
        message_note(kept_is_applied(&kept) ? "the changes of %s have been applied already"
                                            : "%s changed nothing",
                     kept.summary.run);
        return true;
    }
    if (!carry_out(call, &kept, &selection, err) ||
        (selection.is_all && !kept_mark_applied(&kept, selection.count ? branch : NULL, err)))
        return false;
    if (selection.is_all && selection.count == 0)
        message_note("%s changed nothing", kept.summary.run);
    else
        message_note("%s %s changes of %s %s%s%s%s", branch ? "committed" : "applied",
                     selection.is_all ? "the" : "those", kept.summary.run,
                     branch ? "on the branch " : "", branch ? branch : "", branch ? " in " : "to ",
                     text_printable(kept.summary.folder).s);
    if (kept.summary.ignored)
        message_detail(CHANGE_IGNORED_NOTE, kept.summary.ignored,
                       kept.summary.ignored == 1 ? " was" : "s were");
    if (selection.count > 0 && !branch)
        message_detail("to undo that, run there: hutch changes %s --format patch | git apply -R%s",
                       kept.summary.run, git_includes(call->arena, &kept.summary, &selection));
    if (!selection.is_all)
        message_detail("all are kept, with what those files held before, until `hutch discard %s`",
                       kept.summary.run);
    return true;
}

const struct command command_apply = {
    .name = "apply",
    .group = GROUP_RUN,
    .summary = "write a guest's changes into the folder, or onto a new branch",
    .operands = "RUN [PATH...]",
    .description =
        "Applies all of the changes, or those at the paths, or else none: the status is 1\n"
        "if a file that it would touch has changed since the run began. It follows no\n"
        "link, and runs no hook or filter. With --branch, the work tree and the index stay\n"
        "as they are. Without it, `changes` can still show what was applied, so that you\n"
        "can undo it.",
    .examples = "hutch apply fix\nhutch apply fix src tests/test_sum.py\nhutch apply fix --branch "
                "agent/fix",
    .options =
        (const struct command_option[]){
            {"branch", "NAME",
             .help = "commit them on this new branch, from the HEAD that the run had"},
            {"partial", .help = "go ahead although some of the guest's changes did not come back"},
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
