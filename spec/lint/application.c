/* Rules about what runs: the command, its environment, and what it is given to run with. */
#include <string.h>

#include "base/text.h"
#include "spec/fields/read.h"
#include "spec/lint/checks.h"

/* Linux takes 2 MiB of arguments and environment. This leaves room for a launch to add to it. */
#define START_SIZE_MAX (512 * KIB)

static const struct tool {
    const char *package, *program, *allowance;
} tools[] = {
    {"bash", "bash", "shell"},
    {"dash", "dash", "shell"},
    {"dash", "sh", "shell"},
    {SPEC_SHELL_TOOLS, NULL, "shell"},
    {"zsh", "zsh", "shell"},
    {"fish", "fish", "shell"},
    {"mksh", "mksh", "shell"},
    {"tcsh", "tcsh", "shell"},
    {"apt", "apt", "package-manager"},
    {"dpkg", "dpkg", "package-manager"},
    {"npm", "npm", "package-manager"},
    {"python3-pip", "pip", "package-manager"},
    {"busybox", "busybox", "shell"},
    {"busybox-static", "ash", "shell"},
    {"cargo", "cargo", "package-manager"},
};

static bool is_allowed(const struct document *document, const struct tool *tool)
{
    return strings_contain(&document->spec.allow, tool->allowance);
}

static void report_tool(struct document *document, const struct element *element,
                        const struct tool *tool)
{
    struct strings allowance = {0};
    struct finding *finding = finding_add(&document->findings, RULE_NEEDS_ALLOW, element->range,
                                          "%s %s a %s, which the spec does not allow",
                                          element->value, tool->program ? "is" : "has",
                                          tool->allowance[0] == 's' ? "shell" : "package manager");

    *list_push(document->arena, &allowance) = tool->allowance;
    finding_help(&document->findings, finding, "do without it, or add allow: [%s]",
                 tool->allowance);
    if (finding)
        finding_fix(finding, FIX_GUESS,
                    edit_extend(document->arena, &document->yaml, document->yaml.root, "allow",
                                &allowance));
}

/* With `remove` in play, only the finished root can tell whether a package's program stays. */
static void check_tools(struct document *document, const struct element *program)
{
    const char *slash = program ? strrchr(program->value, '/') : NULL;
    bool is_packaged = program && (!slash || text_starts_with(program->value, "/bin/") ||
                                   text_starts_with(program->value, "/usr/bin/"));

    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
        if (is_allowed(document, tool))
            continue;
        if (is_packaged && text_equal(slash ? slash + 1 : program->value, tool->program))
            report_tool(document, program, tool);
        if (document->spec.remove.count == 0)
            ELEMENT_EACH (package, element_get(document->yaml.root, "packages"))
                if (text_equal(package->value, tool->package))
                    report_tool(document, package, tool);
    }
}

static bool is_shell_syntax(const char *argument)
{
    static const char *const operators[] = {"|", "||", "&&", "&", ">", ">>", "<", "2>", "2>&1"};
    const char *name = argument + strspn(argument, "${");

    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (text_equal(argument, operators[i]))
            return true;
    size_t length = strspn(name, UPPER_CASE "_");
    return argument[0] == '$' && length > 1 && strchr("}/", name[length]);
}

static void check_command(struct document *document, const struct element *command)
{
    struct findings *findings = &document->findings;
    const struct element *program = element_first(command);
    struct finding *finding = NULL;

    if (!*program->value) {
        finding =
            finding_add(findings, RULE_BAD_VALUE, program->range, "the program's name is empty");
        finding_help(findings, finding, "begin the list with the program's path");
    } else if (!program->next && (strstr(program->value, " -") || strstr(program->value, " /") ||
                                  (program->value[0] != '/' && strchr(program->value, ' ')))) {
        report_shell_line(document, command, program->value);
    }
    ELEMENT_EACH (argument, command) {
        if (argument->value && is_shell_syntax(argument->value)) {
            finding = finding_add(findings, RULE_SHELL_SYNTAX, argument->range,
                                  "no shell will act on \"%s\"", text_printable(argument->value).s);
            finding_help(findings, finding,
                         "let the program do it, or redirect the output of hutch run");
        }
    }
}

static void check_start_size(struct document *document)
{
    const struct element *root = document->yaml.root, *place = element_get(root, "env");
    size_t size = 0;

    LIST_EACH (argument, &document->spec.command)
        size += strlen(*argument) + 1 + sizeof(char *);
    ELEMENT_EACH (variable, place)
        if (variable->value)
            size += strlen(variable->key->text) + strlen(variable->value) + 2 + sizeof(char *);
    if (size <= START_SIZE_MAX)
        return;
    struct finding *finding =
        finding_add(&document->findings, RULE_TOO_LARGE,
                    element_handle(place ? place : element_get(root, "command")),
                    "command and env take more than %s together", units_size(START_SIZE_MAX).s);
    finding_help(&document->findings, finding, "put long values in files");
}

/* A key that is a misspelt or foreign `command` has its own finding. */
static bool has_stray_key(const struct element *root)
{
    ELEMENT_EACH (member, root)
        if (!member->field)
            return true;
    return false;
}

void check_application(struct document *document)
{
    const struct element *root = document->yaml.root, *command = element_get(root, "command");
    const struct element *program = element_first(command);

    if (root->kind == ELEMENT_MAP && !command && !element_get(root, "base") && !has_stray_key(root))
        report_missing_key(document, field_spec.record, root, &(struct field_path){0},
                           field_find(field_spec.record, "command", NO_KIND));
    if (program && !program->value)
        program = NULL;
    if (program)
        check_command(document, command);
    check_tools(document, program);
    check_start_size(document);
}
