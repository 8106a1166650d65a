/* hutch lint: checks specs, and makes the safe fixes. */
#include <stdio.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "spec/fields/manual.h"
#include "spec/lint/report.h"
#include "spec/load/fix.h"
#include "spec/load/load.h"

/*
 * For --fix, the spec goes to stdout, changed or not, so that an editor can use this as a filter.
 */
static bool lint_stdin(struct invocation *call, struct document **document_out, struct error *err)
{
    AUTO_BUFFER struct buffer input = {0};
    struct fixed fixed;

    if (!fd_read_all(STDIN_FILENO, YAML_SIZE_MAX, &input, err))
        return error_wrap(err, "reading stdin");
    *document_out = document_read(call->arena, "<stdin>", buffer_bytes(&input), SCRUTINY_FILES);
    if (!option_given(call, "fix"))
        return true;
    if (!fix_document(*document_out, &fixed, err))
        return false;
    *document_out = fixed.document;
    struct bytes output = fixed.count > 0 ? fixed.file : buffer_bytes(&input);
    return fd_write(STDOUT_FILENO, output.data, output.size, err);
}

static bool fix_file(struct document **document, struct error *err)
{
    struct fixed fixed;

    if (!fix_document(*document, &fixed, err))
        return false;
    *document = fixed.document;
    if (fixed.count == 0)
        return true;
    if (!document_save(fixed.document, fixed.file, err))
        return false;
    message_note("made %zu %s in %s", fixed.count, fixed.count == 1 ? "fix" : "fixes",
                 fixed.document->path);
    return true;
}

static bool lint_one(struct invocation *call, const char *operand, struct document **document_out,
                     struct error *err)
{
    if (text_equal(operand, "-"))
        return lint_stdin(call, document_out, err);
    return document_load(call->arena, operand, SCRUTINY_FILES, document_out, err) &&
           (!option_given(call, "fix") || fix_file(document_out, err));
}

static bool print_report(struct invocation *call, const struct lint_report *report,
                         struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    bool is_filter = option_given(call, "fix") && strings_contain(&call->operands, "-");
    int fd = is_filter ? STDERR_FILENO : STDOUT_FILENO;

    if (option_wants_json(call))
        report_json(report, &out);
    else if (text_equal(option_value(call, "format"), "sarif"))
        report_sarif(report, &out);
    else
        LIST_EACH (document, &report->documents)
            report_text(*document, report_style_for(fd), &out);
    return fd_write(fd, out.data, out.size, err) || error_wrap(err, "writing the report");
}

static bool print_rules(const struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};

    if (option_wants_json(call))
        report_rules_json(&out);
    else if (text_equal(option_value(call, "format"), "sarif"))
        return error_set(err, ERROR_USAGE, "--rules prints text or json");
    else
        manual_write_rules(&out);
    return fd_write(STDOUT_FILENO, out.data, out.size, err);
}

static bool run(struct invocation *call, struct error *err)
{
    struct lint_report report = {0};
    size_t errors = 0, warnings = 0;

    if (option_given(call, "rules"))
        return print_rules(call, err);
    for (size_t i = 0; i < LARGER(call->operands.count, 1); i++) {
        struct document *document = NULL;
        if (lint_one(call, operand_or(call, i, "."), &document, err)) {
            *list_push(call->arena, &report.documents) = document;
            errors += document->findings.errors;
            warnings += document->findings.warnings;
        } else {
            error_print(err);
            *list_push(call->arena, &report.unreadable) = (struct unreadable){
                operand_or(call, i, "."), arena_text(call->arena, err->message)};
            call->status = STATUS_FAILED;
        }
    }
    if (!print_report(call, &report, err))
        return false;
    if (errors + warnings > 0)
        message_note("%s", findings_tally(call->arena, errors, warnings));
    if (call->status == STATUS_FINE &&
        (errors > 0 || (warnings > 0 && option_given(call, "strict"))))
        call->status = STATUS_NO;
    return true;
}

const struct command command_lint = {
    .name = "lint",
    .group = GROUP_WRITE,
    .summary = "check specs for mistakes and risks, offline",
    .operands = "[SPEC...]",
    .description =
        "Reports all findings in each spec, and in the local files and the lock beside it.\n"
        "SPEC is a file, its folder, or - for stdin. The status is 1 if there is an error.\n"
        "To silence one warning, put `# hutch-ignore RULE: REASON` on or above its line.",
    .examples = "hutch lint\n"
                "hutch lint --fix agents/triage\n"
                "hutch lint --strict --format sarif agents/* >hutch.sarif",
    .options =
        (const struct command_option[]){
            {.name = "format", .value = "text|json|sarif", .help = "how to print the findings"},
            {.name = "fix",
             .help = "make the safe fixes, keeping comments; for -, print the result"},
            {.name = "strict", .help = "fail on warnings too"},
            {.name = "rules", .help = "check nothing, and describe each rule"},
            {0},
        },
    .max_operands = SIZE_MAX,
    .run = run,
};
