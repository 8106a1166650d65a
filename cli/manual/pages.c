/* The commands as manual pages, and as a page of docs/. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/manual/manual.h"

static const char exit_statuses[] =
    "`run`, `resume`, `wait` and `exec` exit with the program's own status, or with 128+N for\n"
    "signal N. They use 124 for a time limit, 125 when hutch refused or failed, and 126 or 127\n"
    "when the command can't be run or found. `eval`, `fork` and `mcp` also fail with 125. The\n"
    "other commands exit with 0 if all is fine, 1 if the answer is no (findings, untrusted,\n"
    "different), and 2 for bad usage or a job that could not be done.";

static const char json_habits[] =
    "Each command that reports takes `--format json`. It then prints one object, except that\n"
    "`volume list` prints an array and `audit show` a line for each record. Keys are in "
    "snake_case,\n"
    "sizes in bytes, and durations in milliseconds with the ending `_ms`. Later releases may add "
    "keys.\n"
    "`run` and `resume` write theirs to `--result`.";

void append_escaped(struct buffer *out, const char *text, const char *special, const char *escape)
{
    for (; *text; text++)
        buffer_printf(out, "%s%c", strchr(special, *text) ? escape : "", *text);
}

/* Lines of text, none of which can pass for a request. */
static void roff_text(struct buffer *out, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings lines = strings_split(&arena, text, "\n");

    LIST_EACH (line, &lines) {
        buffer_append_text(out, "\\&");
        append_escaped(out, *line, "\\-", "\\");
        buffer_append_text(out, "\n");
    }
}

static void roff_section(struct buffer *out, const char *title, const char *lines)
{
    buffer_printf(out, ".SH %s\n.nf\n", title);
    roff_text(out, lines);
    buffer_append_text(out, ".fi\n");
}

static void roff_heading(struct buffer *out, const char *name, const char *summary)
{
    buffer_append_text(out, ".TH ");
    for (const char *letter = name; *letter; letter++)
        buffer_printf(out, "%c", toupper((unsigned char)*letter));
    buffer_printf(out, " 1 \"\" \"hutch " HUTCH_VERSION "\"\n.SH NAME\n%s \\- %s\n", name, summary);
}

static void roff_item(struct buffer *out, const char *term, const char *meaning)
{
    buffer_append_text(out, ".TP\n.B\n");
    roff_text(out, term);
    roff_text(out, meaning);
}

void man_overview(struct buffer *out, const struct command *const *commands)
{
    roff_heading(out, "hutch", "build, verify and run single-application microVM images");
    roff_section(out, "SYNOPSIS", "hutch COMMAND [OPTION]... [OPERAND]...");
    buffer_append_text(out, ".SH COMMANDS\nEach has a page of its own, such as\n"
                            ".BR hutch\\-run (1).\n");
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        buffer_printf(out, ".SS %s\n", command_group_titles[group]);
        for (const struct command *const *at = commands; *at; at++)
            if ((*at)->group == group)
                roff_item(out, (*at)->name, (*at)->summary);
    }
    buffer_append_text(out, ".SH EXIT STATUS\n");
    roff_text(out, exit_statuses);
    buffer_append_text(out, ".SH FILES\n");
    roff_item(out, "$XDG_CONFIG_HOME/hutch", "keys and policy");
    roff_item(out, "$XDG_CACHE_HOME/hutch", "downloads and the build cache");
    roff_item(out, "$XDG_STATE_HOME/hutch", "audit logs, volumes and checkpoints");
    roff_item(out, "/etc/hutch/policy.json", "the host's policy, which a user's can only narrow");
}

void man_command(struct buffer *out, const struct command *command)
{
    AUTO_ARENA struct arena arena = {0};

    roff_heading(out, arena_printf(&arena, "hutch-%s", command->name), command->summary);
    roff_section(out, "SYNOPSIS", command_synopsis(&arena, "hutch", command));
    roff_section(out, "DESCRIPTION", command->description);
    EACH_OPTION (option, command) {
        buffer_append_text(out, option == command->options ? ".SH OPTIONS\n" : "");
        roff_item(out, option_synopsis(&arena, option), option->help);
    }
    if (command->examples)
        roff_section(out, "EXAMPLES", command->examples);
    buffer_append_text(out, ".SH SEE ALSO\n.BR hutch (1)\n");
}

static void markdown_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "\n### hutch %s\n\n```text\n", command->name);
    command_help(out, "hutch", command);
    buffer_append_text(out, "```\n");
}

void markdown_reference(struct buffer *out, const struct command *const *commands)
{
    buffer_printf(
        out,
        "# Commands\n\n"
        "<!-- `make commands-page` writes this page from the table of commands. -->\n\n"
        "Results go to stdout, and progress and messages to stderr. `SPEC` is a file or "
        "its folder, and\n`IMAGE` is an image folder or its exported archive.\n\n%s\n\n%s\n",
        exit_statuses, json_habits);
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        buffer_printf(out, "\n## %s\n", command_group_titles[group]);
        for (const struct command *const *at = commands; *at; at++)
            if ((*at)->group == group)
                markdown_command(out, *at);
    }
}
