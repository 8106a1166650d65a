/* Takes stock of what a build really made, for the inventory. */
#include "builder/image/inventory_take.h"

#include <string.h>

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/image/base_packages.h"
#include "builder/inputs/purl.h"
#include "builder/tree/content.h"

#define KERNEL_SOURCE_PREFIX "linux-source-"

static struct inventory_part package_part(struct arena *arena, const char *kind,
                                          const struct lock_package *package)
{
    return (struct inventory_part){
        .kind = kind,
        .name = package->name,
        .version = package->version,
        .purl = purl_of_debian(arena, package),
        .has_digest = true,
        .digest = package->digest,
    };
}

/* The parts so far. Each stays where it is while more are added. */
struct parts {
    struct arena *arena;
    struct LIST_OF(struct inventory_part *) in_order;
    struct map by_origin;
};

static struct inventory_part *part_for(struct parts *parts, enum origin_kind kind, const char *name)
{
    AUTO_BUFFER struct buffer key = {0};

    buffer_printf(&key, "%s %s", origin_kind_name(kind), name);
    struct inventory_part *part = map_get(&parts->by_origin, buffer_text(&key));
    if (!part) {
        part = arena_new(parts->arena, struct inventory_part);
        *part = (struct inventory_part){.kind = origin_kind_name(kind), .name = name};
        *list_push(parts->arena, &parts->in_order) = part;
        map_put(parts->arena, &parts->by_origin, arena_text(parts->arena, buffer_text(&key)), part);
    }
    return part;
}

static void list_packages(const struct build *build, const struct root *root, struct parts *parts)
{
    const struct lock_set *set = lock_find_set(build->lock, LOCK_SET_ROOT);

    if (!set)
        return;
    LIST_EACH (member, &set->members) {
        struct inventory_part *part = part_for(parts, ORIGIN_PACKAGE, member->package->name);
        *part = package_part(build->arena, part->kind, member->package);
        part->needed_by = member->needed_by;
    }
    LIST_EACH (package, &root->packages)
        part_for(parts, ORIGIN_PACKAGE, package->name)->licences = package->licences;
}

/*
 * Wheels and npm packages are installed together, so their files are listed together, after them.
 */
static void list_libraries(const struct build *build, struct parts *parts)
{
    LIST_EACH (library, &build->libraries) {
        struct inventory_part *part = part_for(
            parts, library->kind == LOCK_INPUT_PIP ? ORIGIN_PIP : ORIGIN_NPM, library->purl);

        part->name = library->name;
        part->version = library->version;
        part->purl = library->purl;
        if (library->digest) {
            part->has_digest = true;
            part->digest = *library->digest;
        }
    }
}

/* Gives PART what the lock pins for it, if it is an outside input. One address may have several
 * refs. */
static void add_pin(struct arena *arena, const struct lock *lock, struct inventory_part *part)
{
    struct strings revisions = {0};
    bool is_base = text_equal(part->kind, origin_kind_name(ORIGIN_BASE));

    LIST_EACH (input, &lock->inputs) {
        if (!text_equal(input->source, part->name) ||
            !text_equal(lock_input_kind_name(input->kind), is_base ? "image" : part->kind))
            continue;
        if (input->revision[0]) {
            *list_push(arena, &revisions) = input->revision;
            part->version = strings_join(arena, &revisions, " ");
        }
        part->has_digest = input->kind == LOCK_INPUT_URL && input->files.count == 1;
        if (part->has_digest)
            part->digest = input->files.items[0].digest;
    }
}

static void list_toolchain(const struct build *build, struct inventory_parts *parts)
{
    LIST_EACH (package, &build->lock->packages) {
        struct inventory_part part = package_part(build->arena, "toolchain", *package);

        LIST_EACH (set, &build->lock->sets) {
            const struct lock_package *member = lock_find_package(set, part.name);
            if (member && digest_equal(&member->digest, &part.digest) &&
                !text_equal(set->name, LOCK_SET_ROOT))
                *list_push(build->arena, &part.steps) = set->name;
        }
        if (part.steps.count > 0)
            *list_push(build->arena, parts) = part;
    }
}

/* From the path of each file that has a role to its bits, an `unsigned`. */
static struct map find_roles(struct arena *arena, const struct root *root)
{
    /* In the order of the FILE_ bits. */
    const struct strings *holders[FILE_ROLE_COUNT] = {
        &root->executables, &root->libraries,        &root->interpreters,
        &root->shells,      &root->package_managers, &root->setuid_removed,
    };
    struct map roles = {0};

    for (unsigned role = 0; role < FILE_ROLE_COUNT; role++) {
        LIST_EACH (path, holders[role]) {
            unsigned *bits = arena_new(arena, unsigned);
            const unsigned *earlier = map_put(arena, &roles, *path, bits);

            *bits = 1U << role | (earlier ? *earlier : 0);
        }
    }
    return roles;
}

static struct inventory_parts list_parts(const struct build *build, const struct root *root)
{
    struct parts parts = {.arena = build->arena};
    struct inventory_parts listed = {0};
    struct map roles = find_roles(build->arena, root);

    list_packages(build, root, &parts);
    list_libraries(build, &parts);
    TREE_EACH (node, root->tree->top) {
        if (node->type == NODE_FOLDER)
            continue;
        struct inventory_part *part = part_for(&parts, node->origin->kind, node->origin->name);
        const unsigned *bits = map_get(&roles, node->path);
        *list_push(build->arena, &part->files) = (struct inventory_file){
            .path = node->path,
            .target = node->type == NODE_LINK ? node->target : NULL,
            .size = node->size,
            .mode = node->mode,
            .roles = bits ? *bits : 0,
            .digest = node->digest,
        };
    }
    LIST_EACH (part, &parts.in_order) {
        add_pin(build->arena, build->lock, *part);
        *list_push(build->arena, &listed) = **part;
    }
    return listed;
}

static void list_devices(struct arena *arena, const struct plan *plan, struct inventory *inventory)
{
    static const struct inventory_device always[] = {
        {"microvm", "the board: interrupt controllers, interval timer, real-time clock, fw_cfg"},
        {"serial", "the kernel's console, kept only to explain a failed boot"},
        {"virtio-blk", "the root, read-only"},
        {"virtio-serial", "the wire to the launcher"},
    };
    bool has_inputs = false;

    for (size_t i = 0; i < COUNT_OF(always); i++)
        *list_push(arena, &inventory->devices) = always[i];
    LIST_EACH (grant, &plan->grants)
        has_inputs = has_inputs || grant->kind == GRANT_INPUT || grant->kind == GRANT_WORKSPACE;
    if (has_inputs)
        *list_push(arena, &inventory->devices) =
            (struct inventory_device){"virtio-blk", "the inputs, read-only"};
    if (plan_workspace(plan))
        *list_push(arena, &inventory->devices) = (struct inventory_device){
            "virtio-blk", arena_printf(arena, "the workspace %s", plan_workspace(plan)->name)};
    LIST_EACH (grant, &plan->grants)
        if (grant->kind == GRANT_VOLUME)
            *list_push(arena, &inventory->devices) = (struct inventory_device){
                "virtio-blk", arena_printf(arena, "the volume %s", grant->name)};
}

static const struct lock_package *kernel_package(const struct lock *lock)
{
    const struct lock_set *set = lock_find_set(lock, KERNEL_SET);

    if (set)
        LIST_EACH (member, &set->members)
            if (text_starts_with(member->package->name, KERNEL_SOURCE_PREFIX))
                return member->package;
    return NULL;
}

static struct inventory_source source_of(const struct lock_package *package)
{
    return (struct inventory_source){package ? package->source : NULL,
                                     package ? package->source_version : NULL};
}

void inventory_name_sources(const struct lock *lock, struct inventory *inventory)
{
    const struct lock_set *set = lock_find_set(lock, LOCK_SET_ROOT);

    inventory->kernel.source = source_of(kernel_package(lock));
    LIST_EACH (part, &inventory->parts)
        if (set && text_equal(part->kind, origin_kind_name(ORIGIN_PACKAGE)))
            part->source = source_of(lock_find_package(set, part->name));
}

bool inventory_take(const struct build *build, const struct plan *plan, const struct kernel *kernel,
                    const struct root *root, struct inventory *inventory_out, struct error *err)
{
    const struct lock_package *source = kernel_package(build->lock);
    struct node kernel_file;

    if (!content_from_host(build->arena, kernel->path, &kernel_file, err))
        return false;
    *inventory_out = (struct inventory){
        .format = lock_rules(build->lock)->inventory_format,
        .name = plan->name,
        .distro = {"debian", DEBIAN_VERSION},
        .kernel.release = kernel->release,
        .kernel.purl = source ? purl_of_debian(build->arena, source) : NULL,
        .kernel.profile = plan->kernel_profile,
        .kernel.digest = kernel_file.digest,
        .kernel.features = kernel->features,
        .kernel.patches = kernel->patches,
        .kernel.options = kernel->options,
        .kernel.options_on = kernel->options_on,
        .kernel.source_files = kernel->source_files,
        .kernel.source_lines = kernel->source_lines,
        .parts = list_parts(build, root),
    };
    list_toolchain(build, &inventory_out->toolchain);
    list_devices(build->arena, plan, inventory_out);
    if (inventory_out->format == 1)
        return true;
    inventory_name_sources(build->lock, inventory_out);
    return !build->base ||
           base_packages_list(build->arena, build->base, root->tree, inventory_out, err);
}
