/* Builds the probe's images. */
#include "check/images.h"

#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "builder/erofs/erofs.h"
#include "builder/root/root.h"
#include "check/canary.h"
#include "spec/load/load.h"
#include "verify/image.h"

#define LOCK_NAME RECIPE "/hutch.lock"
#define KEPT_LOCKS CACHE_OF_BUILDS "/check"
#define IDENTITY_TTL_MS 60000

/* Paths and contents in turn, each ended by a NUL byte. An empty path follows the last. */
extern const char probe_files[];

#define PROBE_FILE(path) ".asciz \"" path "\"\n.incbin \"" path "\"\n.byte 0\n"
__asm__(".pushsection .rodata\nprobe_files:\n"
#include "probe-files.inc"
        ".byte 0\n.popsection\n");

static bool write_source(struct arena *arena, const char *folder, mode_t mode,
                         const char *more_spec, struct error *err)
{
    for (const char *name = probe_files; *name;) {
        const char *content = name + strlen(name) + 1;
        const char *path = path_join(arena, folder, name);
        const char *text =
            arena_printf(arena, "%s%s", content, text_ends_with(name, ".yaml") ? more_spec : "");

        if (!folder_make(path_parent(arena, path), 0700, err) ||
            !file_write(path, bytes_of_text(text), mode, DRAFT_REPLACE, err))
            return false;
        name = content + strlen(content) + 1;
    }
    return true;
}

static bool copy_lock(struct arena *arena, const char *from, const char *to, mode_t mode,
                      struct error *err)
{
    struct bytes lock;

    return file_read(arena, from, UNITS_MAX, &lock, err) &&
           file_write(to, lock, mode, DRAFT_REPLACE, err);
}

bool images_copy_source(struct check *check, const char *folder, mode_t mode, const char *more_spec,
                        struct error *err)
{
    return write_source(check->arena, folder, mode, more_spec, err) &&
           copy_lock(check->arena, SOURCE LOCK_NAME,
                     arena_printf(check->arena, "%s" LOCK_NAME, folder), mode, err);
}

static void add_grant(struct arena *arena, struct plan *plan, struct grant grant)
{
    struct band *band = list_push(arena, &plan->bands);

    band->name = grant.name;
    *list_push(arena, &band->grants) = grant.name;
    *list_push(arena, &plan->grants) = grant;
}

static struct bytes widen_plan(struct check *check, struct plan plan)
{
    AUTO_BUFFER struct buffer text = {0};
    struct grant server = {.name = "server", .kind = GRANT_EGRESS};

    *list_push(check->arena, &server.destinations) =
        arena_printf(check->arena, "%s:%u", check->granted.host, check->granted.port);
    add_grant(check->arena, &plan, server);
    add_grant(check->arena, &plan,
              (struct grant){.name = "identity",
                             .kind = GRANT_IDENTITY,
                             .audience = "https://example.org",
                             .ttl_ms = IDENTITY_TTL_MS});
    add_grant(check->arena, &plan,
              (struct grant){.name = "work",
                             .kind = GRANT_WORKSPACE,
                             .path = "/work",
                             .size = ROGUE_WORKSPACE_SIZE});
    check->rogue_plan = plan;
    plan_write(&plan, &text);
    return bytes_of_text(arena_text(check->arena, buffer_text(&text)));
}

ptrdiff_t images_grant_number(const struct check *check, const char *name)
{
    return plan_grant(&check->rogue_plan, name) - check->rogue_plan.grants.items;
}

static bool replace_init(struct build *build, const struct image *plain,
                         struct blob_input *disk_out, struct error *err)
{
    struct root root = {0};

    if (!erofs_read_root(build->arena, &plain->layout, &root.tree, err))
        return false;
    const struct node *probe = tree_find(root.tree, plain->plan.command.items[0]);
    if (!probe)
        return error_set(err, ERROR_FAILED, "the root lacks the probe");
    return tree_add(root.tree, "/.hutch/init", probe, TREE_REPLACE, err) &&
           root_write_disk(build, &root, disk_out, err);
}

static bool build_rogue(struct check *check, struct build *build, struct error *err)
{
    struct blob_input blobs[BLOB_COUNT];
    struct image plain;

    if (!image_open(check->arena, PLAIN, &plain, err) ||
        !canary_server(&check->granted, CANARY_HOST, 0, err))
        return false;
    memcpy(blobs, check->plain.inputs, sizeof blobs);
    blobs[BLOB_PLAN] = (struct blob_input){.content = widen_plan(check, plain.plan)};
    blobs[BLOB_ROOT] = (struct blob_input){0};
    return replace_init(build, &plain, &blobs[BLOB_ROOT], err) &&
           image_describe(check->arena, blobs, &check->rogue, err) &&
           image_write(&check->rogue, ROGUE, &check->key, err);
}

static bool build_driven(struct check *check, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct blob_input blobs[BLOB_COUNT];
    struct new_image driven;
    struct image plain;

    if (!image_open(check->arena, PLAIN, &plain, err))
        return false;
    plain.plan.has_executor = true;
    plan_write(&plain.plan, &text);
    memcpy(blobs, check->plain.inputs, sizeof blobs);
    blobs[BLOB_PLAN] = (struct blob_input){.content = buffer_bytes(&text)};
    return image_describe(check->arena, blobs, &driven, err) &&
           image_write(&driven, DRIVEN, &check->key, err);
}

/* Where the cache keeps the lock of the last check that had this hutch's kit. */
static bool find_kept_lock(struct arena *arena, const char **path_out, struct error *err)
{
    struct kit kit;

    if (!kit_current(arena, &kit, err) ||
        !home_folder(arena, HOME_CACHE, KEPT_LOCKS, path_out, err))
        return false;
    *path_out = path_join(arena, *path_out, digest_hex(&kit.digest).s);
    return true;
}

static bool build_plain(struct check *check, const struct spec *spec, struct checkout *checkout,
                        struct error *err)
{
    const char *kept = NULL;

    if (!find_kept_lock(check->arena, &kept, err))
        return false;
    return (!file_exists(kept) || copy_lock(check->arena, kept, SOURCE LOCK_NAME, 0644, err)) &&
           checkout_build_own(check->arena, spec, checkout, &check->plain, err) &&
           copy_lock(check->arena, SOURCE LOCK_NAME, kept, 0644, err);
}

bool images_build(struct check *check, struct error *err)
{
    struct checkout checkout;
    struct spec spec;

    return (write_source(check->arena, SOURCE, 0644, "", err) &&
            spec_load(check->arena, SOURCE RECIPE, &spec, err) &&
            build_plain(check, &spec, &checkout, err) &&
            image_write(&check->plain, PLAIN, &check->key, err) && build_driven(check, err) &&
            build_rogue(check, &checkout.build, err)) ||
           error_wrap(err, "building the probe");
}
