/* Writing a proposal into a spec's file. */
#include "base/text.h"
#include "builder/trim/trim.h"
#include "spec/fields/document.h"
#include "spec/load/load.h"

typedef void change(struct arena *arena, const struct yaml *yaml, const struct proposal *proposal,
                    struct edits *edits);

static void set_profile(struct arena *arena, const struct yaml *yaml,
                        const struct proposal *proposal, struct edits *edits)
{
    const struct element *kernel = element_get(yaml->root, "kernel");
    const struct element *profile = element_get(kernel, "profile");
    const char *key = edit_scalar(arena, yaml, "profile");
    const char *value = edit_scalar(arena, yaml, "minimal");

    if (!proposal->is_minimal)
        return;
    if (profile)
        *list_push(arena, edits) = edit_set_text(arena, yaml, profile, "minimal");
    else if (kernel)
        *list_push(arena, edits) = edit_add_member(arena, yaml, kernel, "profile", value);
    else
        *list_push(arena, edits) = edit_add_member(arena, yaml, yaml->root, "kernel",
                                                   arena_printf(arena, "{%s: %s}", key, value));
}

static void add_features(struct arena *arena, const struct yaml *yaml,
                         const struct proposal *proposal, struct edits *edits)
{
    if (proposal->new_features.count > 0)
        *list_push(arena, edits) = edit_extend(arena, yaml, element_get(yaml->root, "kernel"),
                                               "features", &proposal->new_features);
}

static struct edit extend(struct arena *arena, const struct yaml *yaml, const struct element *map,
                          const char *key, const struct removals *removals)
{
    struct strings patterns = {0};

    LIST_EACH (removal, removals)
        *list_push(arena, &patterns) = removal->pattern;
    return edit_extend(arena, yaml, map, key, &patterns);
}

static void add_removals(struct arena *arena, const struct yaml *yaml,
                         const struct proposal *proposal, struct edits *edits)
{
    if (proposal->removals.count > 0)
        *list_push(arena, edits) = extend(arena, yaml, yaml->root, "remove", &proposal->removals);
}

static void add_exclusions(struct arena *arena, const struct yaml *yaml,
                           const struct proposal *proposal, struct edits *edits)
{
    const struct element *entry = element_first(element_get(yaml->root, "files"));

    for (size_t i = 0; entry && i < proposal->exclusions.count; i++, entry = entry->next)
        if (proposal->exclusions.items[i].count > 0)
            *list_push(arena, edits) =
                extend(arena, yaml, entry, "exclude", &proposal->exclusions.items[i]);
}

bool trim_apply(struct arena *arena, const struct spec *spec, const struct proposal *proposal,
                struct error *err)
{
    static change *const changes[] = {set_profile, add_features, add_exclusions, add_removals};
    struct document *document;
    struct bytes file = {0};

    if (!document_load(arena, spec->path, SCRUTINY_TEXT, &document, err))
        return false;
    /* Each change may build on the one before, so the text is read anew. */
    for (size_t i = 0; i < COUNT_OF(changes) && document->findings.errors == 0; i++) {
        struct edits edits = {0};

        changes[i](arena, &document->yaml, proposal, &edits);
        if (!document_edited(document, &edits, &file, err))
            return error_help(err, "copy the proposal in by hand");
        document = document_read(arena, spec->path, file, SCRUTINY_TEXT);
    }
    if (document->findings.errors > 0)
        return error_set(err, ERROR_INVALID, "%s would not be valid with the proposal in it",
                         text_printable(spec->path).s);
    return document_save(document, file, err);
}
