/* Why two images differ. */
#include "builder/report/diff.h"

#include "builder/report/contents.h"
#include "builder/report/facts.h"
#include "builder/report/root_diff.h"

static bool collect_facts(const struct contents *own, const struct contents *other,
                          struct facts *facts, struct error *err)
{
    /* Where the plans agree, a spec that says otherwise is news. */
    bool plans_agree = digest_equal(&own->image->layout.blobs[BLOB_PLAN].digest,
                                    &other->image->layout.blobs[BLOB_PLAN].digest);

    facts_of_plan(facts, &own->image->plan);
    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (own->faults[role] || other->faults[role])
            facts_add(facts, AREA_BLOB, own->faults[role] ? own->faults[role] : "it can be read",
                      "%s", blob_kinds[role].role);
    if (!own->faults[BLOB_INVENTORY] && !other->faults[BLOB_INVENTORY])
        facts_of_kernel(facts, &own->inventory.kernel);
    return own->faults[BLOB_SOURCE] || other->faults[BLOB_SOURCE] ||
           facts_of_source(facts, &own->source, plans_agree, err);
}

static struct node blob_node(struct arena *arena, const struct image *image,
                             const struct descriptor *blob)
{
    const char *path = layout_blob_file(arena, &image->layout, &blob->digest);

    return (struct node){.type = NODE_FILE,
                         .size = blob->size,
                         .digest = blob->digest,
                         .content.file = path,
                         .path = path};
}

/* The last resort: whatever else was found or missed, images that differ get a line here. */
static bool compare_blobs(struct arena *arena, const struct image *before,
                          const struct image *after, struct changes *changes, struct error *err)
{
    for (size_t role = 0; role <= BLOB_COUNT; role++) {
        bool is_manifest = role == BLOB_COUNT;
        const struct descriptor *old =
            is_manifest ? &before->layout.manifest.descriptor : &before->layout.blobs[role];
        const struct descriptor *new =
            is_manifest ? &after->layout.manifest.descriptor : &after->layout.blobs[role];
        struct node old_node = blob_node(arena, before, old);
        struct node new_node = blob_node(arena, after, new);

        if ((!is_manifest || changes->count == 0) &&
            !root_diff_content(arena, AREA_BLOB, old->role, &old_node, &new_node, changes, err))
            return false;
    }
    return true;
}

bool diff_images(struct arena *arena, const struct image *before, const struct image *after,
                 struct changes *changes_out, struct error *err)
{
    AUTO_CONTENTS struct contents old = CONTENTS_INIT;
    AUTO_CONTENTS struct contents new = CONTENTS_INIT;
    struct facts old_facts = {.arena = arena};
    struct facts new_facts = {.arena = arena};

    *changes_out = (struct changes){0};
    if (!contents_read(arena, before, &old, err))
        return error_wrap(err, "the first image");
    if (!contents_read(arena, after, &new, err))
        return error_wrap(err, "the second image");
    if (!collect_facts(&old, &new, &old_facts, err) || !collect_facts(&new, &old, &new_facts, err))
        return false;
    facts_compare(&old_facts, &new_facts, changes_out);
    return (old.faults[BLOB_ROOT] || new.faults[BLOB_ROOT] ||
            root_diff(arena, &old.root, &new.root, changes_out, err)) &&
           compare_blobs(arena, before, after, changes_out, err);
}
