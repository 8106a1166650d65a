/* What an image ships, as a scanner is to see it. */
#include "builder/report/sbom.h"

#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "builder/image/base_packages.h"
#include "builder/image/inventory_take.h"
#include "builder/inputs/installed.h"

/* The files of the root that the inventory has from KIND, each from where START is in its path. */
static bool gather_files(struct arena *arena, const struct contents *contents,
                         enum origin_kind kind, const char *start, struct tree **tree_out,
                         struct error *err)
{
    *tree_out = tree_new(arena);
    LIST_EACH (part, &contents->inventory.parts) {
        if (!text_equal(part->kind, origin_kind_name(kind)))
            continue;
        LIST_EACH (file, &part->files) {
            const struct node *node = tree_find(contents->root.tree, file->path);
            const char *path = strstr(file->path, start);

            if (node && path && !tree_add(*tree_out, path, node, TREE_KEEP, err))
                return false;
        }
    }
    return true;
}

static bool add_bundled(struct arena *arena, const struct contents *contents,
                        struct inventory *inventory, struct error *err)
{
    struct libraries libraries = {0};
    struct map listed = {0};
    struct tree *modules = NULL;

    if (!gather_files(arena, contents, ORIGIN_NPM, "/node_modules/", &modules, err))
        return false;
    LIST_EACH (input, &contents->source.lock.inputs)
        if (input->kind == LOCK_INPUT_NPM &&
            !installed_list_bundled(arena, input, modules, &libraries, err))
            return false;
    LIST_EACH (part, &inventory->parts)
        if (part->purl)
            map_put(arena, &listed, part->purl, part->purl);
    LIST_EACH (each, &libraries)
        if (!map_put(arena, &listed, each->purl, each->purl))
            *list_push(arena, &inventory->parts) = (struct inventory_part){
                origin_kind_name(ORIGIN_NPM), each->name, each->version, .purl = each->purl};
    return true;
}

/* What format 1 does not say, the image's lock and root do. */
static bool complete_format_1(struct arena *arena, const struct contents *contents,
                              struct inventory *inventory, struct error *err)
{
    size_t count = inventory->parts.count;
    struct tree *base = NULL;

    inventory_name_sources(&contents->source.lock, inventory);
    if (!gather_files(arena, contents, ORIGIN_BASE, "/", &base, err) ||
        !base_packages_list(arena, base, NULL, inventory, err))
        return false;
    if (base->count > 0 && inventory->parts.count == count)
        message_warning("the root holds no record of its base's packages, so none is listed; "
                        "`hutch lock --update` and a new build take them from the base itself");
    return add_bundled(arena, contents, inventory, err);
}

static void drop_kind(struct inventory_parts *parts, const char *kind)
{
    size_t kept = 0;

    LIST_EACH (part, parts)
        if (!text_equal(part->kind, kind))
            parts->items[kept++] = *part;
    parts->count = kept;
}

/* Why a scanner would find no fault in the base's packages, whatever they are; or NULL. */
static const char *base_blind_spot(const struct inventory *sbom)
{
    LIST_EACH (part, &sbom->parts)
        if (text_equal(part->kind, INVENTORY_BASE_PACKAGE))
            return sbom->distro.version ? NULL
                                        : "no os-release names the release of the base's packages";
    return "hutch can't list the base's RPM packages";
}

static bool choose_distro(struct arena *arena, const char *wanted, struct inventory *sbom,
                          struct error *err)
{
    const char *first = distro_label(arena, &sbom->distro);
    const char *other = sbom->other_distro.name ? distro_label(arena, &sbom->other_distro) : NULL;

    if (!other)
        return !wanted || text_equal(wanted, first) ||
               error_set(err, ERROR_USAGE, "the image has no packages of %s, only of %s",
                         text_printable(wanted).s, text_printable(first).s);

    const char *blind_spot = base_blind_spot(sbom);
    if (blind_spot && !text_equal(wanted, other)) {
        error_set(err, ERROR_INVALID, "%s, so a scanner would pass over them", blind_spot);
        return error_help(
            err, "have the scanner read the base image itself, and for the rest pass --distro %s",
            text_printable(other).s);
    }
    if (text_equal(wanted, first)) {
        drop_kind(&sbom->parts, origin_kind_name(ORIGIN_PACKAGE));
        sbom->kernel = (struct inventory_kernel){0};
    } else if (text_equal(wanted, other)) {
        drop_kind(&sbom->parts, INVENTORY_BASE_PACKAGE);
        sbom->distro = sbom->other_distro;
    } else {
        error_set(err, ERROR_USAGE,
                  "the image's base is %s and its kernel is from %s, and a scanner may look all of "
                  "one document's packages up under one of them",
                  text_printable(first).s, text_printable(other).s);
        return error_help(err, "scan two documents: one with --distro %s, and one with --distro %s",
                          text_printable(first).s, text_printable(other).s);
    }
    sbom->other_distro = (struct distro){0};
    return true;
}

bool sbom_make(struct arena *arena, const struct contents *contents, const char *distro,
               struct inventory *sbom_out, struct error *err)
{
    const struct inventory *stored = &contents->inventory;

    *sbom_out = (struct inventory){
        .format = INVENTORY_FORMAT,
        .name = stored->name,
        .distro = stored->distro,
        .other_distro = stored->other_distro,
        .kernel = stored->kernel,
    };
    LIST_EACH (part, &stored->parts) {
        if (!part->purl)
            continue;
        struct inventory_part *package = list_push(arena, &sbom_out->parts);
        *package = *part;
        package->files.count = 0;
    }
    return (stored->format > 1 || complete_format_1(arena, contents, sbom_out, err)) &&
           choose_distro(arena, distro, sbom_out, err);
}

void sbom_warn_of_stored(struct arena *arena, const struct inventory *inventory)
{
    if (inventory->format == 1)
        message_warning("scanners misread an inventory of format 1; give them --format sbom");
    else if (inventory->other_distro.name)
        message_warning("Trivy sees only the packages of %s in this; give it --format sbom",
                        text_printable(distro_label(arena, &inventory->distro)).s);
}
