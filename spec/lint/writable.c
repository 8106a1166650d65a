/* Rules about `writable`. The table's limits bound each loop over pairs. */
#include "base/text.h"
#include "spec/lint/checks.h"

/* The grant whose folder PATH is or lies in; or NULL. */
static const struct element *grant_around(const struct document *document, const char *path)
{
    ELEMENT_EACH (grant, element_get(document->yaml.root, "grants"))
        if (grant_mount(grant) && path_is_within(path, grant_mount(grant)->value))
            return grant;
    return NULL;
}

static void refuse(struct document *document, enum rule_id rule, const struct element *folder,
                   const char *problem, const char *place, const char *help)
{
    struct finding *finding =
        finding_add(&document->findings, rule, folder->range, "%s %s %s",
                    text_printable(folder->value).s, problem, text_printable(place).s);

    finding_help(&document->findings, finding, "%s", help);
}

static void check_folder(struct document *document, const struct element *all,
                         const struct element *folder)
{
    const struct element *grant = grant_around(document, folder->value);
    const char *around = path_reserved_by(folder->value, !grant);
    const char *held = path_holds_reserved(folder->value);

    if (around)
        refuse(document, RULE_RESERVED_PATH, folder, "is not the image's, since it lies in", around,
               path_reserved_by(folder->value, false) ? "name another folder"
                                                      : "remove it: that is writable already");
    else if (held)
        refuse(document, RULE_RESERVED_PATH, folder, "would hide", held,
               "name the folders in it that the application writes to");
    else if (grant && !element_get(grant, "input"))
        refuse(document, RULE_OVERLAPPING_MOUNTS, folder, "is writable already, by the grant",
               grant->key->text, "remove it");
    ELEMENT_EACH (other, all)
        if (other->value && !text_equal(other->value, folder->value) &&
            path_is_within(folder->value, other->value) &&
            grant == grant_around(document, other->value))
            refuse(document, RULE_OVERLAPPING_MOUNTS, folder, "is writable already, as a part of",
                   other->value, "remove it");
}

void check_writable(struct document *document)
{
    const struct element *all = element_get(document->yaml.root, "writable");

    ELEMENT_EACH (folder, all)
        if (folder->value)
            check_folder(document, all, folder);
}
