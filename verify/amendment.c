/* Reads a policy's amendments, and makes them in a plan. */
#include "verify/amendment.h"

#include <string.h>

#include "base/text.h"

static const char *take_word(struct arena *arena, const char **rest)
{
    size_t length = strcspn(*rest, " ");
    const char *word = arena_copy(arena, *rest, length);

    *rest += length + ((*rest)[length] == ' ');
    return word;
}

/* As a spec's `include` has it: relative, and with no part that is empty or ".". */
static bool read_included(struct arena *arena, const char *written, const char **path_out,
                          struct error *err)
{
    struct strings parts = strings_split(arena, written, "/"), kept = {0};

    LIST_EACH (part, &parts)
        if (!text_equal(*part, "."))
            *list_push(arena, &kept) = *part;
    *path_out = kept.count ? strings_join(arena, &kept, "/") : ".";
    return (written[0] != '/' && !strings_contain(&kept, "..")) ||
           error_set(err, ERROR_INVALID, "\"%s\" is no path within a bound folder",
                     text_printable(written).s) ||
           error_help(err, "write it relative to that folder, and without \"..\"");
}

bool amendment_parse(struct arena *arena, const char *text, struct amendment *amendment_out,
                     struct error *err)
{
    const char *rest = text;
    const char *image = take_word(arena, &rest);
    const char *grant = take_word(arena, &rest);
    const char *verb = take_word(arena, &rest);

    *amendment_out = (struct amendment){text, .grant = grant};
    if (!digest_parse(image, &amendment_out->image))
        return error_set(err, ERROR_INVALID, "\"%s\" is no digest of an image",
                         text_printable(image).s) ||
               error_help(err,
                          "that is sha256: and 64 hexadecimal digits, as `hutch inspect` shows");
    if (!plan_name_is_valid(grant))
        return error_set(err, ERROR_INVALID, "\"%s\" can't name a grant", text_printable(grant).s);
    if (!text_equal(verb, *rest ? "include" : "passthrough"))
        return error_set(err, ERROR_INVALID,
                         "a grant is followed by passthrough, or include and a path");
    return !*rest || read_included(arena, rest, &amendment_out->included, err);
}

bool amendment_apply(struct arena *arena, const struct amendment *amendment, struct plan *plan,
                     struct error *err)
{
    LIST_EACH (grant, &plan->grants) {
        if (!text_equal(grant->name, amendment->grant))
            continue;
        if (amendment->included && (grant->kind == GRANT_INPUT || grant->kind == GRANT_WORKSPACE)) {
            *list_push(arena, &grant->include) = amendment->included;
            return true;
        }
        if (!amendment->included && grant->kind == GRANT_EGRESS &&
            !plan_needs_reading(plan, grant)) {
            grant->is_passthrough = true;
            return true;
        }
    }
    error_set(err, ERROR_INVALID, "the policy amends the grant %s, which is no %s",
              amendment->grant,
              amendment->included ? "input of this image"
                                  : "egress of this image without requests and secrets");
    return error_help(err, "take that out with `hutch trust remove %s`",
                      digest_text(&amendment->image).s);
}
