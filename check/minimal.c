/* Property 3: little code in the guest, and all of it listed. */
#include <string.h>

#include "base/file.h"
#include "builder/erofs/erofs.h"
#include "builder/image/inventory.h"
#include "check/probe.h"
#include "check/site.h"
#include "verify/image.h"

/* Init and the application. */
#define PROGRAMS 2

#define BUILD_SHELL "build --unsigned -o shell.hutch shell" RECIPE
#define SHELL_FILE "files: [{from: tool, to: /usr/bin/sh}]\n"

struct comparison {
    struct inventory inventory;
    size_t files;
    uint64_t bytes;
    struct strings unlisted, programs;
};

static bool is_as_listed(const struct node *node, const struct inventory_file *listed)
{
    return listed && (node->type == NODE_LINK ? text_equal(node->target, listed->target)
                                              : digest_equal(&node->digest, &listed->digest));
}

/* Reads the root disk itself, and not what the builder remembers of it. */
static bool compare(struct arena *arena, const char *path, struct comparison *found,
                    struct error *err)
{
    struct map listed = {0};
    struct tree *root = NULL;
    struct image image;

    if (!image_open(arena, path, &image, err) ||
        !inventory_read(arena, &image.layout, &found->inventory, err) ||
        !erofs_read_root(arena, &image.layout, &root, err))
        return false;
    LIST_EACH (part, &found->inventory.parts)
        LIST_EACH (file, &part->files)
            map_put(arena, &listed, file->path, file);
    TREE_EACH (node, root->top) {
        if (node->type == NODE_FOLDER)
            continue;
        found->files++;
        found->bytes += node->size;
        if (!is_as_listed(node, map_get(&listed, node->path)))
            *list_push(arena, &found->unlisted) = node->path;
        if (node->type == NODE_FILE && (node->mode & 0111))
            *list_push(arena, &found->programs) = node->path;
    }
    return true;
}

static bool try_listing(struct check *check, struct error *err)
{
    struct comparison plain = {0};
    struct comparison rogue = {0};

    return compare(check->arena, PLAIN, &plain, err) && compare(check->arena, ROGUE, &rogue, err) &&
           trial_control(rogue.unlisted.count > 0, err, "a replaced init went unnoticed") &&
           trial_conclude(check, plain.unlisted.count == 0,
                          "%zu of %zu files and links (%s) are as listed, beside a kernel with %zu "
                          "options on. With init replaced, the comparison notices.",
                          plain.files - plain.unlisted.count, plain.files,
                          units_size(plain.bytes).s, plain.inventory.kernel.options_on);
}

static bool try_programs(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct comparison plain = {0};
    const char *before = NULL;
    const char *after = NULL;

    /* The kernel's own threads have no command line. */
    if (!compare(check->arena, PLAIN, &plain, err) || !probe_boot(check, &probe, PLAIN, err) ||
        !probe_ask(&probe, &before, err, "read /proc/[0-9]*/cmdline") ||
        !probe_do(&probe, err, "spin") ||
        !probe_ask(&probe, &after, err, "read /proc/[0-9]*/cmdline") ||
        !trial_control(strlen(after) > strlen(before), err, "new processes went unnoticed"))
        return false;

    struct strings running = strings_split(check->arena, before, " ");
    strings_sort_unique(&running);
    return trial_conclude(check, plain.programs.count == PROGRAMS && running.count == PROGRAMS,
                          "It holds %s, and runs %s.",
                          strings_join(check->arena, &plain.programs, " and "),
                          strings_join(check->arena, &running, " and "));
}

static size_t count_shells(const struct inventory *inventory)
{
    size_t shells = 0;

    LIST_EACH (part, &inventory->parts)
        LIST_EACH (file, &part->files)
            shells += (file->roles & FILE_SHELL) != 0;
    return shells;
}

static bool is_refused(struct check *check, const char *more_spec, bool *is_refused_out,
                       struct error *err)
{
    struct process_output build;

    if (!images_copy_source(check, "shell", 0644, more_spec, err) ||
        !site_try(check, BUILD_SHELL, &build, err))
        return false;
    *is_refused_out = build.status != 0;
    return trial_control(build.status == 0 || strstr(build.errors.data, "a shell"), err,
                         "the build failed for another reason: %s", build.errors.data);
}

/* The linter knows the package. Only the builder sees what the root ends up with. */
static bool try_shell(struct check *check, struct error *err)
{
    struct comparison allowed = {0};
    bool refuses_package = false;
    bool refuses_file = false;

    if (!images_copy_source(check, "shell", 0644, SHELL_FILE "allow: [shell]\n", err) ||
        !file_write("shell" RECIPE "/tool", bytes_of_text("#!/probe\n"), 0755, DRAFT_REPLACE,
                    err) ||
        !site_run(check, BUILD_SHELL, NULL, err) ||
        !compare(check->arena, "shell.hutch", &allowed, err) ||
        !is_refused(check, SHELL_FILE, &refuses_file, err) ||
        !is_refused(check, "packages: [dash]\n", &refuses_package, err))
        return false;

    bool is_listed = count_shells(&allowed.inventory) > 0;
    return trial_conclude(
        check, refuses_package && refuses_file && is_listed,
        "%d of the 2 builds were refused. With `allow: [shell]` the file goes in, "
        "and the inventory %s it as a shell.",
        refuses_package + refuses_file, is_listed ? "marks" : "does not mark");
}

const struct property property_minimal = {
    .name = "minimal",
    .claim = "The trusted code is small and listed: one application, and no shell, package manager "
             "or service that wasn't asked for.",
    .enforced_by = "the builder and the inventory",
    .trials =
        (const struct trial[]){
            {"listing", "Compare an image's root disk with its inventory.", try_listing},
            {"programs", "List an image's programs, and its guest's processes.", try_programs},
            {"shell",
             "Add Debian's dash, or a file as /usr/bin/sh, to a spec that allows no shell.",
             try_shell},
            {0},
        },
};
