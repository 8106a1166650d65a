/* A container image for urunc: the kernel, and an initrd that holds the signed root as a file. */
#include "builder/ship/urunc.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/erofs/erofs.h"
#include "builder/ship/container.h"
#include "builder/store/scratch.h"

#define KERNEL_PATH "/.boot/kernel"
#define INITRD_PATH "/.boot/rootfs"

/* Only the initrd has it, so an engine that takes this for a plain container can run nothing. */
#define INIT_PATH "/hutch-urunc-init"

static bool check_plan(const struct plan *plan, struct error *err)
{
    if (plan->has_executor)
        return error_set(err, ERROR_INVALID, "urunc has no way to reach the image's executor");
    if (!strings_contain(&plan->kernel_features, URUNC_FEATURE)) {
        error_record(err, ERROR_INVALID, "the image's kernel can't boot on urunc's machine");
        return error_help(err, "add " URUNC_FEATURE " to kernel.features, and build again");
    }
    if (plan->writable.count)
        return error_set(err, ERROR_INVALID, "urunc can't honour `writable`") ||
               error_help(err, "`--as container` keeps it");
    LIST_EACH (grant, &plan->grants) {
        if (grant->kind == GRANT_LISTEN && plan->bands.count == 0)
            continue;
        error_record(err, ERROR_INVALID, "urunc can't honour the grant \"%s\"%s",
                     text_printable(grant->name).s,
                     grant->kind == GRANT_LISTEN ? " as part of a band" : "");
        return error_help(err, "only `listen` carries over; `--as container` keeps every grant");
    }
    return true;
}

/* guest/urunc/settings.h describes these. */
static void put_setting(struct buffer *out, char letter, const char *text)
{
    buffer_append(out, &letter, 1);
    buffer_append(out, text, strlen(text) + 1);
}

static void write_settings(struct arena *arena, const struct plan *plan, struct buffer *out)
{
    put_setting(out, 'V', "1");
    put_setting(out, 'S', arena_printf(arena, "%" PRIu64, plan->limits.scratch));
    put_setting(out, 'W', plan->workdir);
    LIST_EACH (variable, &plan->env)
        put_setting(out, 'E', *variable);
    LIST_EACH (argument, &plan->command)
        put_setting(out, 'A', *argument);
    if (plan->takes_arguments)
        put_setting(out, 'T', "");
    if (plan->grants.count > 0)
        put_setting(out, 'N', "");
}

static bool cpio_align(int fd, struct error *err)
{
    return fd_write(fd, "\0\0\0", (size_t)(-lseek(fd, 0, SEEK_CUR) & 3), err);
}

/* An entry of a "newc" archive. As with tar, the bytes come from here and not from a library. */
static bool cpio_add(int fd, const char *name, const struct node *file, struct error *err)
{
    AUTO_BUFFER struct buffer header = {0};
    const uint64_t fields[13] = {
        [1] = S_IFREG | file->mode, [4] = 1 /* link */, [6] = file->size, [11] = strlen(name) + 1};

    if (file->size > UINT32_MAX)
        return error_set(err, ERROR_INVALID, "the root takes %s, and an initrd's limit is 4GiB",
                         units_size(file->size).s);
    buffer_append_text(&header, "070701");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_printf(&header, "%08" PRIx64, fields[i]);
    buffer_append(&header, name, strlen(name) + 1);
    return fd_write(fd, header.data, header.size, err) && cpio_align(fd, err) &&
           content_copy(file, fd, err) && cpio_align(fd, err);
}

/* Its content is not checked: image_check_blobs() follows the copying. */
static struct node blob_node(struct arena *arena, const struct image *image, enum blob_role role)
{
    const struct descriptor *blob = &image->layout.blobs[role];

    return (struct node){.type = NODE_FILE,
                         .mode = 0644,
                         .size = blob->size,
                         .content.file = layout_blob_file(arena, &image->layout, &blob->digest)};
}

static bool write_initrd(struct arena *arena, const struct image *image, int fd, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct tree *root;
    struct node disk = blob_node(arena, image, BLOB_ROOT);

    if (!erofs_read_root(arena, &image->layout, &root, err))
        return false;
    const struct node *init = tree_find(root, "/.hutch/" URUNC_FEATURE);
    if (!init || init->type != NODE_FILE)
        return error_set(err, ERROR_INVALID, "the image's root has no init for urunc");

    write_settings(arena, &image->plan, &text);
    struct node settings = node_file(buffer_bytes(&text), 0644, NULL);
    struct node nothing = node_file(bytes_of_text(""), 0, NULL);
    return cpio_add(fd, &INIT_PATH[1], init, err) &&
           cpio_add(fd, "hutch-settings", &settings, err) &&
           cpio_add(fd, "hutch-root", &disk, err) && cpio_add(fd, "TRAILER!!!", &nothing, err);
}

/* Releases of urunc disagree on how annotations are encoded, but all of them read this file. */
static void write_description(struct json_writer *json, struct arena *arena)
{
    static const char *const members[][2] = {
        {"unikernelType", "linux"}, {"hypervisor", "qemu"},   {"binary", KERNEL_PATH},
        {"initrd", INITRD_PATH},    {"mountRootfs", "false"}, {"useDMBlock", "false"},
    };

    json_begin_object(json, NULL);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        char encoded[32];

        sodium_bin2base64(encoded, sizeof encoded, (const uint8_t *)members[i][1],
                          strlen(members[i][1]), sodium_base64_VARIANT_ORIGINAL);
        json_put_text(json, arena_printf(arena, "com.urunc.unikernel.%s", members[i][0]), encoded);
    }
    json_end_object(json);
}

static bool fill(const struct image *image, struct tar_writer *layer, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer description = {0};
    AUTO_DRAFT struct draft initrd = {0};
    struct node boot = node_folder(NULL);
    struct node kernel = blob_node(&arena, image, BLOB_KERNEL);

    write_description(&(struct json_writer){.out = &description}, &arena);
    return layout_check_blob(&image->layout, &image->layout.blobs[BLOB_KERNEL], err) &&
           draft_open(&initrd, scratch_folder(&arena, ""), 0600, err) &&
           write_initrd(&arena, image, initrd.fd, err) && tar_add(layer, ".boot", &boot, err) &&
           tar_add(layer, &KERNEL_PATH[1], &kernel, err) &&
           tar_add_fd(layer, &INITRD_PATH[1], initrd.fd, (uint64_t)lseek(initrd.fd, 0, SEEK_END),
                      err) &&
           tar_add_bytes(layer, "urunc.json", buffer_bytes(&description), err) &&
           image_check_blobs(image, err);
}

bool urunc_export(const struct image *image, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct container_image container = {.image = image, .fill = fill};

    *list_push(&arena, &container.entry_point) = INIT_PATH;
    if (!check_plan(&image->plan, err) || !container_write(&arena, &container, path, err))
        return false;
    message_note("urunc checks no signature, sets its own limits and keeps no audit log");
    if (image->plan.grants.count > 0)
        message_warning("to listen under urunc, the guest gets the container's whole network, "
                        "outward too");
    return true;
}
