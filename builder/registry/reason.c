/* Why a registry or its token service said no, in its own words. */
#include "builder/registry/reason.h"

#include <string.h>

#include "base/text.h"
#include "verify/json_tree.h"

/* A detail may be any JSON. */
static void add_part(struct arena *arena, const cJSON *value, struct strings *parts)
{
    AUTO_BUFFER struct buffer text = {0};

    if (cJSON_IsString(value))
        buffer_append_text(&text, cJSON_GetStringValue(value));
    else if (json_first(value))
        json_put_tree(&(struct json_writer){.out = &text}, NULL, value);
    if (text.size > 0 && !strings_contain(parts, text.data))
        *list_push(arena, parts) = arena_text(arena, text.data);
}

static const char *reason_in_json(struct arena *arena, const cJSON *answer)
{
    /* The distribution spec's, OAuth's, and that of Docker Hub's token service. */
    static const char *const keys[] = {"error", "error_description", "message", "detail",
                                       "details"};
    const cJSON *first = json_first(json_get(answer, "errors"));
    struct strings parts = {0};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        add_part(arena, json_get(first ? first : answer, keys[i]), &parts);
    if (parts.count == 0)
        add_part(arena, json_get(first, "code"), &parts);
    return strings_join(arena, &parts, ": ");
}

const char *reason_of(struct arena *arena, struct bytes body)
{
    const cJSON *answer = NULL;
    struct error ignored;
    const char *reason = NULL;

    if (json_parse(arena, body, &answer, &ignored)) {
        reason = reason_in_json(arena, answer);
    } else {
        const char *text = arena_copy(arena, body.data, body.size);
        text += strspn(text, " \t\r\n");
        /* The first line of a web page says nothing. */
        reason = arena_copy(arena, text, *text == '<' ? 0 : strcspn(text, "\r\n"));
    }
    return reason[0] ? arena_text(arena, text_printable(reason).s) : NULL;
}

bool reason_has_code(struct bytes body, const char *code)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *answer = NULL;
    struct error ignored;

    return json_parse(&arena, body, &answer, &ignored) &&
           text_equal(json_text(json_first(json_get(answer, "errors")), "code"), code);
}
