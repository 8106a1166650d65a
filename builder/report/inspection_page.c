/* An inspection as one HTML page: the files in page/, with the JSON between them. */
#include "builder/report/inspection.h"
#include "verify/base64.h"

#define EMBED(name, files) \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection")
#define PAGE_FILE(name) ".incbin \"builder/report/page/" name "\"\n"

extern const char page_body[], page_style[], page_script[];
EMBED(page_body, PAGE_FILE("body.html"));
EMBED(page_style, PAGE_FILE("style.css"));
EMBED(page_script, PAGE_FILE("elements.js") PAGE_FILE("map.js") PAGE_FILE("report.js"));

static const char *policy_source(struct arena *arena, const char *text)
{
    struct digest digest = digest_of(bytes_of_text(text));
    return arena_printf(arena, "'sha256-%s'", base64_encode(arena, &digest, sizeof digest));
}

/* In JSON "<" occurs only within strings, so this keeps the meaning, and no tag can be closed. */
static void append_without_tags(struct buffer *out, const char *json)
{
    for (; *json; json++)
        buffer_append(out, *json == '<' ? "\\u003c" : json, *json == '<' ? 6 : 1);
}

void inspection_write_page(const struct image_inspection *inspection, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer json = {0};

    /* A plan's name holds no character that means anything in HTML. */
    buffer_printf(out,
                  "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "base-uri 'none'; form-action 'none'; style-src %s; script-src %s\">\n"
                  "<title>%s: a hutch image</title>\n<style>%s</style>\n%s"
                  "<script id=\"data\" type=\"application/json\">",
                  policy_source(&arena, page_style), policy_source(&arena, page_script),
                  inspection->contents->image->plan.name, page_style, page_body);
    inspection_write_json(inspection, &json);
    append_without_tags(out, buffer_text(&json));
    buffer_printf(out, "</script>\n<script>%s</script>\n</html>\n", page_script);
}
