/* Finds what word processors, web pages and other code pages leave in a file. */
#include "spec/yaml/characters.h"

#include <string.h>

#include "base/text.h"
#include "spec/yaml/edit.h"
#include "spec/yaml/scan.h"

static const struct odd_character {
    uint32_t first, last;
    const char *name;
    const char *stands_for; /* what was likely meant; NULL if it always needs an escape */
} odd_characters[] = {
    {0x00, 0x08, "a control character", NULL},
    {0x0b, 0x0c, "a control character", NULL},
    {0x0e, 0x1f, "a control character", NULL},
    {0x7f, 0x9f, "a control character", NULL},
    {0xa0, 0xa0, "a non-breaking space", " "},
    {0xad, 0xad, "a soft hyphen", ""},
    {0x2000, 0x200a, "a typographic space", " "},
    {0x200b, 0x200b, "a zero-width space", ""},
    {0x200e, 0x200f, "an invisible direction mark", ""},
    {0x2028, 0x2029, "a line separator", NULL},
    {0x202a, 0x202e, "a mark that reorders text", NULL},
    {0x202f, 0x202f, "a narrow non-breaking space", " "},
    {0x205f, 0x205f, "a typographic space", " "},
    {0x2060, 0x2060, "an invisible word joiner", ""},
    {0x2066, 0x2069, "a mark that reorders text", NULL},
    {0x3000, 0x3000, "an ideographic space", " "},
    {0xfeff, 0xfeff, "a stray byte order mark", ""},
    {0xfffe, 0xffff, "not a character", NULL},
};

static const struct odd_character *find_odd(uint32_t code)
{
    if (code >= ' ' && code <= '~')
        return NULL;
    for (size_t i = 0; i < COUNT_OF(odd_characters) && odd_characters[i].first <= code; i++)
        if (code <= odd_characters[i].last)
            return &odd_characters[i];
    return NULL;
}

bool character_needs_escape(uint32_t code)
{
    const struct odd_character *odd = find_odd(code);
    return odd && !odd->stands_for;
}

bool character_needs_quotes(uint32_t code)
{
    return find_odd(code) != NULL;
}

/* U+2018 to U+201F, each three bytes long. */
#define SMART_QUOTE_SIZE 3

static bool is_smart_quote(const char *text)
{
    return text_starts_with(text, "\xe2\x80") && ((uint8_t)text[2] & 0xf8) == 0x98;
}

bool scan_check_characters(struct findings *findings, const struct yaml_source *source)
{
    size_t errors_before = findings->errors;

    for (uint32_t at = 0, size = 0, code = 0; at < source->size; at += size) {
        size = (uint32_t)text_decode(source->text + at, source->size - at, &code);
        if (size == 0) {
            struct finding *finding =
                finding_add(findings, RULE_ENCODING, (struct range){at, at + 1},
                            "the byte 0x%02x is not UTF-8 text", (uint8_t)source->text[at]);
            finding_help(findings, finding, "save the file as UTF-8");
            return false;
        }
        if (character_needs_escape(code)) {
            struct finding *finding =
                finding_add(findings, RULE_ODD_CHARACTER, (struct range){at, at + size},
                            "U+%04X is %s", code, find_odd(code)->name);
            finding_help(findings, finding, "remove it, or write \\u%04x within double quotes",
                         code);
            finding_fix(finding, FIX_GUESS, (struct edit){{at, at + size}, ""});
        }
    }
    return findings->errors == errors_before;
}

/* Whether the run of odd characters at RANGE touches layout, and so is no part of a word. */
static bool is_layout(const struct yaml_source *source, struct range range)
{
    return range.start == 0 || strchr("\r\n :,[{", source->text[range.start - 1]) ||
           strchr("\r\n ,]}#", source->text[range.end]) ||
           (source->text[range.start - 1] == '-' &&
            (range.start == 1 || strchr("\r\n ", source->text[range.start - 2])));
}

static void check_stretch(struct findings *findings, const struct yaml_source *source,
                          struct range range)
{
    for (uint32_t at = range.start, code = 0; at < range.end;) {
        uint32_t start = at, size = (uint32_t)text_decode(source->text + at, range.end - at, &code);
        const struct odd_character *odd = find_odd(code);

        at += LARGER(size, 1);
        if (!odd || !odd->stands_for)
            continue;
        int repeats = 1;
        for (; at < range.end && strncmp(source->text + at, source->text + start, size) == 0;
             repeats++)
            at += size;

        struct range run = {start, at};
        struct finding *finding =
            finding_add(findings, RULE_ODD_CHARACTER, run, "U+%04X is %s", code, odd->name);
        finding_help(findings, finding, "%s; if it is meant, put the text in quotes",
                     *odd->stands_for ? "type a plain space" : "remove it");
        if (finding)
            finding_fix(finding, is_layout(source, run) ? FIX_SAFE : FIX_GUESS,
                        (struct edit){run, arena_printf(findings->arena, "%*s",
                                                        *odd->stands_for ? repeats : 0, "")});
    }
}

static void check_smart_quotes(struct findings *findings, const struct yaml_source *source,
                               struct range range)
{
    if (range.end - range.start < SMART_QUOTE_SIZE || !is_smart_quote(source->text + range.start))
        return;
    struct finding *finding = finding_add(findings, RULE_SMART_QUOTES, range,
                                          "this begins with a typographic quote, which YAML keeps");
    struct range inside = {range.start + SMART_QUOTE_SIZE, range.end - SMART_QUOTE_SIZE};

    finding_help(findings, finding, "write straight quotes: \"...\"");
    if (!finding || inside.start > inside.end || !is_smart_quote(source->text + inside.end))
        return;
    const char *text = source_copy(findings->arena, source, inside);
    finding_fix(finding, strpbrk(text, "\\\r\n") || strstr(text, "\xe2\x80") ? FIX_GUESS : FIX_SAFE,
                (struct edit){range, yaml_quoted(findings->arena, text)});
}

bool scan_check_unquoted(struct findings *findings, const struct yaml *yaml,
                         const struct scan *scan)
{
    const struct yaml_source *source = &yaml->source;
    size_t errors_before = findings->errors, comment = 0;
    uint32_t at = 0, end = source_line(source, source_line_at(source, scan->stopped)).end;

    for (size_t i = 0; i <= scan->scalars.count; i++) {
        struct scalar_place scalar = {.range = {end, end}};
        if (i < scan->scalars.count)
            scalar = scan->scalars.items[i];

        for (; comment < yaml->comments.count &&
               yaml->comments.items[comment].start < scalar.range.start;
             comment++) {
            check_stretch(findings, source,
                          (struct range){at, yaml->comments.items[comment].start});
            at = yaml->comments.items[comment].end;
        }
        check_stretch(findings, source,
                      (struct range){at, scalar.is_plain ? scalar.range.end : scalar.range.start});
        if (scalar.is_plain)
            check_smart_quotes(findings, source, scalar.range);
        at = LARGER(at, scalar.range.end);
    }
    return findings->errors == errors_before;
}
