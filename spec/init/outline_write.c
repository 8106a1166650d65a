/* Writes an outline as YAML, laid out as a person would. */
#include <string.h>

#include "base/text.h"
#include "spec/init/outline.h"
#include "spec/lint/checks.h"
#include "spec/yaml/characters.h"
#include "spec/yaml/edit.h"

#define WIDTH 100

/* A comment shows this many of the project's lines. */
#define QUOTED_MAX 12

static const char no_grants[] =
    "# The program has stdin, stdout and stderr, and nothing else unless it is granted here.\n"
    "# grants:\n"
    "#   data: {input: /in}\n"
    "#   results: {output: /out, size: 16MiB}\n"
    "#   api: {egress: [\"api.example.org:443\"]}\n"
    "#   token: {secret: API_TOKEN, for: api}\n";

static const char some_grants[] =
    "# The program has stdin, stdout and stderr, and nothing else unless it is granted here.\n"
    "# To let it call a service, add one like api: {egress: [\"api.example.org:443\"]}\n"
    "grants:\n";

struct writer {
    const struct outline *outline;
    struct arena *arena;
    struct buffer *out;
};

/* How many bytes at TEXT are a character that may stand outside quotes; 0 if none. */
static size_t plain_length(const char *text)
{
    uint32_t code = 0;
    size_t size = text_decode(text, strnlen(text, 4), &code);

    return size > 0 && (code == '\t' || (code >= ' ' && !character_needs_escape(code) &&
                                         !character_needs_quotes(code)))
               ? size
               : 0;
}

static void put_comment(struct writer *writer, const char *lead, const char *text)
{
    buffer_append_text(writer->out, lead);
    for (text = outline_censor(writer->outline, text); *text;) {
        size_t size = plain_length(text);
        if (size > 0)
            buffer_append(writer->out, text, size);
        else
            buffer_printf(writer->out, "\\x%02x", (uint8_t)*text);
        text += LARGER(size, 1);
    }
    buffer_append_text(writer->out, "\n");
}

/* Ends a line that names the local PATH. Lint quotes the line if the file is still absent. */
static void end_line(struct writer *writer, const char *path)
{
    const char *maker = path ? map_get(&writer->outline->makers, path) : NULL;

    if (maker)
        put_comment(writer, "  # made by: ", maker);
    else
        buffer_append_text(writer->out, "\n");
}

static const char *flow_list(struct writer *writer, const struct strings *items)
{
    struct strings scalars = {0};

    LIST_EACH (item, items)
        *list_push(writer->arena, &scalars) = yaml_scalar(writer->arena, *item);
    return arena_printf(writer->arena, "[%s]", strings_join(writer->arena, &scalars, ", "));
}

/* LEAD is the key with all that comes before it on its line. Further lines hang beneath it. */
static void put_list(struct writer *writer, const char *lead, const struct strings *items)
{
    size_t indent = strlen(lead) + strlen(": ["), column = indent;

    if (items->count == 0)
        return;
    buffer_printf(writer->out, "%s: [", lead);
    LIST_EACH (item, items) {
        const char *scalar = yaml_scalar(writer->arena, *item);
        bool is_first = item == items->items;

        if (!is_first && column + strlen(scalar) + strlen(", ]") > WIDTH) {
            buffer_printf(writer->out, ",\n%*s", (int)indent, "");
            column = indent;
        } else if (!is_first) {
            buffer_append_text(writer->out, ", ");
            column += strlen(", ");
        }
        buffer_append_text(writer->out, scalar);
        column += strlen(scalar);
    }
    buffer_append_text(writer->out, "]\n");
}

static void put_text(struct writer *writer, const char *key, const char *text)
{
    if (!text)
        return;
    buffer_printf(writer->out, "%s: %s", key, yaml_scalar(writer->arena, text));
    end_line(writer, text);
}

static void put_file(struct writer *writer, const char *indent, const struct spec_file *file)
{
    /* The slash tells lint that a folder's content is meant. */
    bool fills_root = file->from && text_equal(file->to, "/") && !text_ends_with(file->from, "/") &&
                      !text_equal(file->from, ".");
    const char *from = fills_root ? arena_printf(writer->arena, "%s/", file->from) : file->from;
    const struct spec_variable members[] = {{"git", file->git}, {"ref", file->ref},
                                            {"url", file->url}, {"image", file->image},
                                            {"from", from},     {"to", file->to}};
    struct arena *arena = writer->arena;
    struct strings pairs = {0};

    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (members[i].value)
            *list_push(arena, &pairs) = arena_printf(arena, "%s: %s", members[i].name,
                                                     yaml_scalar(arena, members[i].value));
    const char *line =
        arena_printf(arena, "%s- {%s%s%s}", indent, strings_join(arena, &pairs, ", "),
                     file->exclude.count > 0 ? ", exclude: " : "",
                     file->exclude.count > 0 ? flow_list(writer, &file->exclude) : "");
    if (strlen(line) <= WIDTH || file->exclude.count == 0) {
        buffer_append_text(writer->out, line);
        end_line(writer, file->source == SOURCE_LOCAL ? file->from : NULL);
        return;
    }
    LIST_EACH (pair, &pairs)
        buffer_printf(writer->out, "%s%c %s\n", indent, pair == pairs.items ? '-' : ' ', *pair);
    put_list(writer, arena_printf(arena, "%s  exclude", indent), &file->exclude);
}

static void put_script(struct writer *writer, const char *script)
{
    const char *at = script;

    while (*at == '\n' || (*at && plain_length(at) > 0))
        at += *at == '\n' ? 1 : plain_length(at);
    if (*at) {
        buffer_printf(writer->out, "run: %s\n", yaml_quoted(writer->arena, script));
        return;
    }
    buffer_append_text(writer->out, "run: |\n");
    for (char *rest = arena_text(writer->arena, script); rest;) {
        const char *line = strsep(&rest, "\n");
        buffer_printf(writer->out, "%s%s\n", *line ? "      " : "", line);
    }
}

static void put_step(struct writer *writer, const struct outline_step *step)
{
    const char *lead = "  - ";

    put_comment(writer, "  # ", step->title);
    if (step->packages.count > 0) {
        put_list(writer, arena_printf(writer->arena, "%spackages", lead), &step->packages);
        lead = "    ";
    }
    if (step->uses.count > 0) {
        put_list(writer, arena_printf(writer->arena, "%suses", lead), &step->uses);
        lead = "    ";
    }
    if (step->files.count > 0) {
        buffer_printf(writer->out, "%sfiles:\n", lead);
        lead = "    ";
    }
    LIST_EACH (file, &step->files)
        put_file(writer, "      ", file);
    buffer_append_text(writer->out, lead);
    put_script(writer, strings_join(writer->arena, &step->lines, "\n"));
}

static void put_todos(struct writer *writer)
{
    LIST_EACH (todo, &writer->outline->todos) {
        struct strings lines =
            strings_split(writer->arena, strings_join(writer->arena, &todo->quoted, "\n"), "\n");

        put_comment(writer, "\n# " TODO_MARKER " ", todo->text);
        for (size_t i = 0; i < SMALLER(lines.count, QUOTED_MAX); i++)
            put_comment(writer, "#   > ", lines.items[i]);
        if (lines.count > QUOTED_MAX)
            buffer_printf(writer->out, "#   and %zu more lines\n", lines.count - QUOTED_MAX);
    }
    buffer_append_text(writer->out, writer->outline->todos.count > 0 ? "\n" : "");
}

static void put_npm(struct writer *writer)
{
    const struct outline *outline = writer->outline;

    if (!outline->npm || (!outline->has_npm_dev && outline->npm_scripts.count == 0)) {
        put_text(writer, "npm", outline->npm);
        return;
    }
    buffer_append_text(writer->out, "npm:\n");
    put_text(writer, "  lock", outline->npm);
    buffer_append_text(writer->out, outline->has_npm_dev ? "  dev: true\n" : "");
    put_list(writer, "  scripts", &outline->npm_scripts);
}

static void put_content(struct writer *writer)
{
    const struct outline *outline = writer->outline;

    put_text(writer, "base", outline->base);
    put_list(writer, "packages", &outline->packages);
    buffer_append_text(writer->out, outline->files.count > 0 ? "files:\n" : "");
    LIST_EACH (file, &outline->files)
        put_file(writer, "  ", file);
    put_text(writer, "pip", outline->pip);
    put_npm(writer);
    buffer_append_text(writer->out, outline->steps.count > 0 ? "build:\n" : "");
    LIST_EACH (step, &outline->steps)
        put_step(writer, step);
    put_list(writer, "remove", &outline->remove);
    put_list(writer, "allow", &outline->allow);
}

static void put_launch(struct writer *writer)
{
    const struct outline *outline = writer->outline;
    struct arena *arena = writer->arena;

    put_list(writer, "command", &outline->command);
    buffer_append_text(writer->out, outline->takes_arguments ? "arguments: true\n" : "");
    put_text(writer, "workdir", outline->workdir);
    buffer_append_text(writer->out, outline->env.count > 0 ? "env:\n" : "");
    LIST_EACH (variable, &outline->env)
        buffer_printf(writer->out, "  %s: %s\n", yaml_scalar(arena, variable->name),
                      yaml_scalar(arena, variable->value));
    buffer_printf(writer->out, "\n# %s\nlimits: {cpus: 1, memory: 256MiB, time: %s}\n\n%s",
                  outline->is_server ? "The host enforces these. A server runs until it is stopped."
                                     : "These are the defaults. The host enforces them.",
                  outline->is_server ? "none" : "10m",
                  outline->grants.count > 0 ? some_grants : no_grants);
    LIST_EACH (grant, &outline->grants)
        buffer_printf(writer->out, "  %s: {%s: %s}\n", yaml_scalar(arena, grant->name), grant->kind,
                      text_equal(grant->kind, "listen") ? grant->value
                                                        : yaml_scalar(arena, grant->value));
}

const char *outline_write(const struct outline *outline)
{
    AUTO_BUFFER struct buffer out = {0};
    struct writer writer = {outline, outline->arena, &out};

    buffer_printf(&out, "hutch: 1\nname: %s\n", yaml_scalar(outline->arena, outline->name));
    put_todos(&writer);
    put_content(&writer);
    put_launch(&writer);
    return arena_text(outline->arena, buffer_text(&out));
}
