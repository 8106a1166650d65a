/* Holds an image's inventory against its real root, and its signatures against the policy. */
#include "builder/report/inspection.h"

#include <string.h>

#include "base/text.h"

struct inspection_listing {
    const struct inventory_file *file;
    const struct inventory_part *part;
    struct inspection_listing *next_alike; /* the next with this path */
    bool is_matched;
};

struct listings {
    struct LIST_OF(struct inspection_listing) all;
    struct map unmatched; /* the first with each path */
};

static void note(struct arena *arena, struct image_inspection *inspection, const char *subject,
                 const char *finding)
{
    *list_push(arena, &inspection->discrepancies) = arena_printf(arena, "%s %s", subject, finding);
}

/* NAME as JSON holds it, with U+FFFD for each byte that is not UTF-8. */
static const char *as_listed(struct arena *arena, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t left = strlen(name);

    for (size_t valid = 0; (valid = text_valid_length(name, left)) < left; left -= valid + 1) {
        buffer_append(&text, name, valid);
        buffer_append_text(&text, "\xef\xbf\xbd");
        name += valid + 1;
    }
    return text.size ? arena_printf(arena, "%s%s", buffer_text(&text), name) : name;
}

static struct listings index_inventory(struct arena *arena, const struct inventory *inventory)
{
    struct listings listings = {0};

    LIST_EACH (part, &inventory->parts)
        LIST_EACH (file, &part->files)
            *list_push(arena, &listings.all) =
                (struct inspection_listing){.file = file, .part = part};
    for (size_t i = listings.all.count; i-- > 0;) {
        struct inspection_listing *listing = &listings.all.items[i];

        listing->next_alike = map_get(&listings.unmatched, listing->file->path);
        map_put(arena, &listings.unmatched, listing->file->path, listing);
    }
    return listings;
}

/* Names that differ only in bytes that are not UTF-8 are listed alike, and are matched in order. */
static const struct inspection_listing *take_listing(struct arena *arena, struct listings *listings,
                                                     const char *path)
{
    struct inspection_listing *listing = map_get(&listings->unmatched, as_listed(arena, path));

    if (listing) {
        listing->is_matched = true;
        map_put(arena, &listings->unmatched, listing->file->path, listing->next_alike);
    }
    return listing;
}

static void note_unmatched(struct arena *arena, const struct listings *listings,
                           struct image_inspection *inspection)
{
    LIST_EACH (listing, &listings->all) {
        if (listing->is_matched)
            continue;
        const struct node *node = tree_find(inspection->contents->root.tree, listing->file->path);
        note(arena, inspection, listing->file->path,
             node && node->type != NODE_FOLDER ? "is listed twice"
                                               : "is listed, and is not in the root");
    }
}

static bool is_as_listed(struct arena *arena, const struct node *node,
                         const struct inventory_file *file)
{
    if (node->type == NODE_LINK)
        return text_equal(as_listed(arena, node->target), file->target);
    return !file->target && digest_equal(&node->digest, &file->digest) &&
           node->size == file->size && node->mode == file->mode;
}

static void match_files(struct arena *arena, struct image_inspection *inspection)
{
    const struct contents *contents = inspection->contents;
    struct listings listings = index_inventory(arena, &contents->inventory);

    TREE_EACH (node, contents->root.tree->top) {
        const struct erofs_extras *extras = map_get(&contents->root.extras, node->path);

        if (extras->special || extras->has_attributes)
            note(arena, inspection, node->path,
                 extras->special ? "is a device, pipe or socket" : "has extended attributes");
        if (node->type == NODE_FOLDER)
            continue;
        const struct inspection_listing *listing = take_listing(arena, &listings, node->path);
        *list_push(arena, &inspection->files) = (struct inspected_file){
            node, listing ? listing->part : NULL, listing ? listing->file->roles : 0};
        if (!listing) {
            note(arena, inspection, node->path, "is in the root, and is not listed");
            continue;
        }
        if (!is_as_listed(arena, node, listing->file))
            note(arena, inspection, node->path, "differs from what is listed");
        struct part_total *total =
            &inspection->totals[listing->part - contents->inventory.parts.items];
        total->files++;
        total->size += node->size;
    }
    note_unmatched(arena, &listings, inspection);
}

bool inspection_make(struct arena *arena, const struct contents *contents,
                     struct image_inspection *inspection_out, struct error *err)
{
    const struct image *image = contents->image;
    struct image_inspection inspection = {.contents = contents};

    for (size_t role = 0; role < BLOB_COUNT; role++)
        if (contents->faults[role])
            return error_set(err, ERROR_INVALID, "%s", contents->faults[role]);
    if (!policy_load(arena, &inspection.policy, err))
        return false;
    if (!trust_check(arena, &inspection.policy, &image->digest, &image->signatures,
                     &inspection.rule, err)) {
        inspection.rule = NULL;
        inspection.refusal = strings_split(arena, err->message, "\n").items[0];
    }
    if (!digest_equal(&contents->inventory.kernel.digest, &image->layout.blobs[BLOB_KERNEL].digest))
        note(arena, &inspection, "the kernel", "differs from what is listed");
    inspection.totals =
        arena_array(arena, contents->inventory.parts.count, sizeof *inspection.totals);
    match_files(arena, &inspection);
    *inspection_out = inspection;
    return true;
}
