/* Reads a file from its bytes up, and puts libyaml's complaints into an author's words. */
#include "spec/yaml/parse.h"

#include <string.h>

#include "base/text.h"
#include "spec/yaml/scan.h"

/* The first row that fits libyaml's problem and context gives the help. */
static const struct syntax_help {
    const char *problem, *context, *help;
} syntax_helps[] = {
    {"", "alias", "text that begins with * needs quotes"},
    {"", "anchor", "text that begins with & needs quotes"},
    {"", "tag", "text that begins with ! needs quotes"},
    {"Unicode", "", "write the character itself, or one escape for all of it: \\U0001F600"},
    {"escape", "", "within double quotes write \\\\ for a backslash, or use single quotes"},
    {"hexdecimal", "", "within double quotes write \\\\ for a backslash, or use single quotes"},
    {"", "quoted scalar", "close the quotes"},
    {"cannot start", "", "text that begins with this character needs quotes"},
    {"mapping values", "",
     "indent the line like its neighbours, put a space after each key's colon, and quote text "
     "that holds \": \""},
    {"", "simple key", "write key: value, with a space after the colon"},
    {"", "flow sequence", "separate the items with commas, and close the list with ]"},
    {"", "flow mapping", "separate the members with commas, and close the map with }"},
    {"", "flow node", "remove the stray comma or bracket, or close the one that is open"},
    {"", "", "indent the line like its neighbours, and put the whole of a value within its quotes"},
};

/* A line that begins like one of these is no YAML, and explains any syntax error. */
static const struct foreign_line {
    const char *start, *help;
} foreign_lines[] = {
    {"<<<<<<< ", "resolve the merge conflict"},
    {"```", "remove the ``` lines, which belong to Markdown"},
    {"// ", "a comment begins with #, not with //"},
    {"/* ", "a comment begins with #, not with /*"},
};

static const char *foreign_line_help(const char *text, const char *otherwise)
{
    for (; *(text += strspn(text, " \t\r\n")); text += strcspn(text, "\r\n"))
        for (size_t i = 0; i < COUNT_OF(foreign_lines); i++)
            if (text_starts_with(text, foreign_lines[i].start))
                return foreign_lines[i].help;
    return otherwise;
}

static void report_tabs(struct findings *findings, const struct yaml_source *source,
                        uint32_t first_line)
{
    for (uint32_t line = first_line; line < source->line_starts.count; line++) {
        struct range indent = source_line(source, line);
        const char *text = source->text + indent.start;
        int width = 0;

        indent.end = indent.start + (uint32_t)strspn(text, " \t");
        for (const char *at = text; at < source->text + indent.end; at++)
            width += *at == '\t' ? 2 : 1;
        if (!memchr(text, '\t', indent.end - indent.start))
            continue;
        struct finding *finding =
            finding_add(findings, RULE_TAB_INDENT, indent, "this line is indented with a tab");
        finding_help(findings, finding, "indent with spaces");
        if (finding)
            finding_fix(finding, FIX_GUESS,
                        (struct edit){indent, arena_printf(findings->arena, "%*s", width, "")});
    }
}

static void report_syntax(struct findings *findings, const struct yaml_source *source,
                          const struct scan *scan)
{
    const char *context = scan->context ? scan->context : "";
    const struct syntax_help *row = syntax_helps;
    uint32_t line = source_line_at(source, scan->stopped), code = 0;
    const char *line_text = source->text + source_line(source, line).start;

    if (source->text[scan->stopped] == '\t' &&
        line_text + strspn(line_text, " \t") > source->text + scan->stopped) {
        report_tabs(findings, source, line);
        return;
    }
    while (!strstr(scan->problem, row->problem) || !strstr(context, row->context))
        row++;

    /* What was never closed is best shown where it opens. */
    bool shows_opening = *context && !strstr(context, "block") && !strstr(context, "next token") &&
                         (scan->stopped == source->size || strstr(context, "simple key"));
    uint32_t at = shows_opening ? scan->opened : scan->stopped;
    struct range range = {at,
                          at + (uint32_t)text_decode(source->text + at, source->size - at, &code)};
    uint32_t opening_line = source_line_at(source, scan->opened);
    const char *since = "";
    if (*context && !shows_opening && opening_line != line)
        since = arena_printf(findings->arena, " that begins on line %u", opening_line + 1);

    struct finding *finding = finding_add(findings, RULE_SYNTAX, range, "%s%s%s%s", scan->problem,
                                          *context ? " " : "", context, since);
    finding_help(findings, finding, "%s", foreign_line_help(source->text, row->help));
}

/* Outside of scalars, each '#' begins a comment. */
static struct ranges find_comments(struct arena *arena, const struct yaml_source *source,
                                   const struct scan *scan)
{
    struct ranges comments = {0};
    size_t next = 0;

    for (const char *at = strchr(source->text, '#'); at; at = strchr(at, '#')) {
        uint32_t start = (uint32_t)(at - source->text);
        while (next < scan->scalars.count && scan->scalars.items[next].range.end <= start)
            next++;
        if (next < scan->scalars.count && scan->scalars.items[next].range.start <= start) {
            at = source->text + scan->scalars.items[next].range.end;
        } else {
            at += strcspn(at, "\r\n");
            *list_push(arena, &comments) = (struct range){start, (uint32_t)(at - source->text)};
        }
    }
    return comments;
}

static bool decode(struct findings *findings, struct bytes file, unsigned slack,
                   struct yaml_source *source)
{
    bool fits = file.size <= YAML_SIZE_MAX * slack;
    struct error err;

    if (!source_decode(findings->arena, fits ? file : bytes_of_text(""), source, &err)) {
        struct finding *finding =
            finding_add(findings, RULE_ENCODING, (struct range){0}, "%s", err.message);
        finding_help(findings, finding, "%s", err.help);
        return false;
    }
    if (!fits) {
        struct finding *finding =
            finding_add(findings, RULE_TOO_LARGE, (struct range){0}, "the file is larger than %s",
                        units_size(YAML_SIZE_MAX).s);
        finding_help(findings, finding, "keep data in files of their own, and name them in files");
    }
    return fits && scan_check_characters(findings, source);
}

struct yaml yaml_read(struct findings *findings, struct bytes file, unsigned slack)
{
    struct yaml yaml = {0};

    if (!decode(findings, file, slack, &yaml.source))
        return yaml;
    struct scan scan = scan_tree(findings, &yaml.source, slack);
    yaml.comments = find_comments(findings->arena, &yaml.source, &scan);

    /* An odd character explains a syntax error better than libyaml can. */
    bool is_clean = scan_check_unquoted(findings, &yaml, &scan);
    if (is_clean && scan.problem)
        report_syntax(findings, &yaml.source, &scan);
    yaml.is_whole = is_clean && scan.is_whole;
    yaml.fault =
        scan.context && !strstr(scan.context, "block") && !strstr(scan.context, "next token")
            ? scan.opened
            : scan.stopped;
    yaml.root = scan.root;
    if (yaml.is_whole && !yaml.root) {
        yaml.root = arena_new(findings->arena, struct element);
        yaml.root->text = "";
    }
    return yaml;
}
