/* hutch volume: lists, clones, shares and removes the disks that persist. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/disks/volume.h"
#include "launch/disks/volume_copy.h"
#include "launch/disks/volume_usage.h"
#include "verify/monitor_choice.h"

struct volume {
    const char *name;
    uint64_t size, used; /* `used` is what it takes of the host's disk */
    bool is_in_use;
    struct volume_owner owner;
};

struct volumes LIST_OF(struct volume);

static bool list_volumes(struct arena *arena, struct volumes *volumes_out, struct error *err)
{
    struct strings names = {0};
    const char *folder = NULL;

    if (!home_path(arena, HOME_STATE, VOLUME_FOLDER, &folder, err) ||
        !volume_list(arena, &names, err))
        return false;
    LIST_EACH (name, &names) {
        const char *path = arena_printf(arena, "%s/%s" VOLUME_SUFFIX, folder, *name);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        struct volume_owner owner;
        struct flock lock = {.l_type = F_WRLCK};
        struct stat status;
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || fstat(fd, &status) < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0)
            return error_system(err, "can't open the volume %s", text_printable(*name).s);
        if (!volume_owner_read(arena, path, &owner, err))
            return false;
        *list_push(arena, volumes_out) = (struct volume){
            .name = *name,
            .owner = owner,
            .size = (uint64_t)status.st_size,
            .used = (uint64_t)status.st_blocks * 512,
            .is_in_use = lock.l_type != F_UNLCK,
        };
    }
    return true;
}

static void print_json(const struct volumes *volumes)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 1};

    json_begin_array(&json, NULL);
    LIST_EACH (volume, volumes) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", volume->name);
        json_put_number(&json, "size_bytes", volume->size);
        json_put_number(&json, "used_bytes", volume->used);
        json_put_bool(&json, "in_use", volume->is_in_use);
        json_put_text(&json, "owner", volume->owner.name);
        json_put_strings(&json, "builders", &volume->owner.builders);
        json_put_bool(&json, "shared", volume->owner.is_shared);
        json_end_object(&json);
    }
    json_end_array(&json);
    fputs(buffer_text(&out), stdout);
}

static const char *describe_owner(const struct volume_owner *owner)
{
    return owner->is_shared ? "(shared)" : (owner->name ? owner->name : "(unclaimed)");
}

static void print_table(const struct volumes *volumes)
{
    printf("%-24s %-16s %10s %10s  %s\n", "NAME", "OWNER", "SIZE", "USED", "STATE");
    LIST_EACH (volume, volumes)
        printf("%-24s %-16s %10s %10s  %s\n", text_printable(volume->name).s,
               text_printable(describe_owner(&volume->owner)).s, units_size(volume->size).s,
               units_size(volume->used).s, volume->is_in_use ? "in use" : "idle");
}

static bool clone_volume(struct arena *arena, const char *name, const char *new_name,
                         struct error *err)
{
    AUTO_DRAFT struct draft copy = {0};
    struct volume_owner owner;

    return volume_check_new(new_name, err) && volume_draft_copy(arena, name, &copy, &owner, err) &&
           volume_draft_commit(&copy, new_name, &owner, err);
}

static bool run(struct invocation *call, struct error *err)
{
    const char *const *words = call->operands.items;
    size_t count = call->operands.count;
    bool shares = text_equal(words[0], "share");
    struct volumes volumes = {0};

    if (text_equal(words[0], "import") || text_equal(words[0], "export"))
        return error_set(err, ERROR_USAGE, "hutch-launch can't build the guest that copies") ||
               error_help(err, "run `hutch volume %s`", words[0]);
    if (option_given(call, "size"))
        return error_set(err, ERROR_USAGE, "--size is only for import: a volume keeps its size");
    if (text_equal(words[0], "clone") && count == 3)
        return clone_volume(call->arena, words[1], words[2], err);
    if ((shares || text_equal(words[0], "remove")) && count > 1) {
        for (size_t i = 1; i < count; i++)
            if (!(shares ? volume_share : volume_remove)(words[i], err))
                return false;
        return true;
    }
    if (!text_equal(words[0], "list") || count > 1)
        return error_set(err, ERROR_USAGE,
                         "volume needs list, share NAME..., remove NAME..., clone NAME NEW, "
                         "export NAME FILE or import NEW FILE");
    if (!list_volumes(call->arena, &volumes, err))
        return false;
    (option_wants_json(call) ? print_json : print_table)(&volumes);
    return true;
}

const struct command_option volume_options[] = {
    OPTION_FORMAT_JSON,
    {.name = "size",
     .value = "SIZE",
     .help = "for import: the size of the disk; 1GiB if not given"},
    OPTION_MONITOR("for import and export: the guest's monitor, as for `run`"),
    {.name = "emulate", .help = "for import and export: emulate the guest, as `run` can"},
    {0},
};

const struct command launch_command_volume = VOLUME_COMMAND(run);
