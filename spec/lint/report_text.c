/* Findings as a compiler prints them. */
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/message.h"
#include "base/text.h"
#include "spec/lint/report.h"

/* In bytes, for each of an excerpt's three parts: JSON can be one line of a megabyte. */
#define EXCERPT_PART_MAX 100

static const struct palette {
    const char *severity[2], *strong, *faint, *reset;
} palettes[] = {
    [REPORT_PLAIN] = {{"", ""}, "", "", ""},
    [REPORT_COLOURED] = {{"\033[1;31m", "\033[1;33m"}, "\033[1m", "\033[36m", "\033[0m"},
};

enum report_style report_style_for(int fd)
{
    return message_wants_colour(fd) ? REPORT_COLOURED : REPORT_PLAIN;
}

static uint32_t character_start(const struct yaml_source *source, uint32_t offset, uint32_t lowest)
{
    while (offset > lowest && (source->text[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

struct excerpt report_excerpt(const struct document *document, const struct finding *finding)
{
    struct yaml_source shown_source = document->yaml.source;
    const struct yaml_source *source = &shown_source;
    struct arena *arena = document->arena;
    struct range line = source_line(source, source_line_at(source, finding->range.start));
    struct range marked = {SMALLER(finding->range.start, line.end),
                           SMALLER(finding->range.end, line.end)};
    struct range shown = line;

    if (document->censored)
        shown_source.text = document->censored;
    if (marked.end - marked.start > EXCERPT_PART_MAX)
        shown.end = marked.end =
            character_start(source, marked.start + EXCERPT_PART_MAX, marked.start);
    else if (line.end - marked.end > EXCERPT_PART_MAX)
        shown.end = character_start(source, marked.end + EXCERPT_PART_MAX, marked.end);
    if (marked.start - line.start > EXCERPT_PART_MAX)
        shown.start = character_start(source, marked.start - EXCERPT_PART_MAX, line.start);

    return (struct excerpt){
        arena_printf(arena, "%s%s", shown.start > line.start ? "..." : "",
                     source_copy(arena, source, (struct range){shown.start, marked.start})),
        source_copy(arena, source, marked),
        arena_printf(arena, "%s%s",
                     source_copy(arena, source, (struct range){marked.end, shown.end}),
                     shown.end < line.end ? "..." : ""),
    };
}

bool report_shows_fix(const struct document *document, const struct finding *finding)
{
    struct range range = finding->fix.range;

    /* The fix for a login in an address is to take it out. */
    return finding->fix.text &&
           (!document->censored || finding->rule == &rules[RULE_URL_CREDENTIALS] ||
            memcmp(document->censored + range.start, document->yaml.source.text + range.start,
                   range.end - range.start) == 0);
}

/* The width on a terminal, whatever the user's locale: emoji and CJK take two cells. */
static int width_of(const char *text, size_t size)
{
    static locale_t unicode;
    int width = 0;
    uint32_t code = 0;

    for (size_t at = 0; at < size; width++) {
        at += LARGER(text_decode(text + at, size - at, &code), 1);
        if (code >= 0x300 && (unicode || (unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))) {
            locale_t previous = uselocale(unicode);
            int cells = wcwidth((wchar_t)code);
            width += cells < 0 ? 0 : cells - 1;
            uselocale(previous);
        }
    }
    return width;
}

/* Appends TEXT so that a terminal acts on none of it, and returns its width there. */
static int append_shown(struct buffer *out, const char *text)
{
    size_t start = out->size;

    for (size_t length = 0; *text; text += length + (text[length] == '\t')) {
        length = strcspn(text, "\t");
        text_append_printable(out, text, length);
        buffer_append_text(out, text[length] ? "    " : "");
    }
    return width_of(buffer_text(out) + start, out->size - start);
}

static void report_finding(struct document *document, const struct finding *finding,
                           const struct palette *palette, struct buffer *out)
{
    struct position position = source_position(&document->yaml.source, finding->range.start);
    struct excerpt excerpt = report_excerpt(document, finding);
    const char *colour = palette->severity[finding->rule->severity];
    const char *number = arena_printf(document->arena, "%5u", position.line + 1);

    buffer_printf(out, "%s%s:%u:%u: %s%s:%s ", palette->strong, text_printable(document->path).s,
                  position.line + 1, position.column + 1, colour, rule_severity_name(finding->rule),
                  palette->reset);
    append_shown(out, finding->message);
    buffer_printf(out, " [%s]\n%s%s |%s ", finding->rule->name, palette->faint, number,
                  palette->reset);
    int indent = append_shown(out, excerpt.before), width = append_shown(out, excerpt.marked);
    append_shown(out, excerpt.after);

    buffer_printf(out, "\n%s%*s |%s %*s%s", palette->faint, (int)strlen(number), "", palette->reset,
                  indent, "", colour);
    for (int i = 0; i < LARGER(width, 1); i++)
        buffer_append_text(out, "^");
    buffer_printf(out, "%s\n  %shelp:%s ", palette->reset, palette->faint, palette->reset);
    append_shown(out, finding->help);
    buffer_append_text(out, "\n");
}

void report_text(struct document *document, enum report_style style, struct buffer *out)
{
    const struct findings *findings = &document->findings;
    size_t unlisted = findings->errors + findings->warnings - findings->list.count;

    LIST_EACH (finding, &findings->list)
        report_finding(document, finding, &palettes[style], out);
    if (unlisted > 0)
        buffer_printf(out, "%s: and %zu more\n", text_printable(document->path).s, unlisted);
}
