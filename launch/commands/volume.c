/* hutch volume: lists, shares and removes the disks that persist. */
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

static bool run(struct invocation *call, struct error *err)
{
    const char *action = call->operands.items[0];
    bool shares = text_equal(action, "share");
    struct volumes volumes = {0};

    if ((shares || text_equal(action, "remove")) && call->operands.count > 1) {
        for (size_t i = 1; i < call->operands.count; i++)
            if (!(shares ? volume_share : volume_remove)(call->operands.items[i], err))
                return false;
        return true;
    }
    if (!text_equal(action, "list") || call->operands.count > 1)
        return error_set(err, ERROR_USAGE, "volume needs %s", call->command->operands);
    if (!list_volumes(call->arena, &volumes, err))
        return false;
    (option_wants_json(call) ? print_json : print_table)(&volumes);
    return true;
}

const struct command launch_command_volume = {
    .name = "volume",
    .group = GROUP_RUN,
    .summary = "list, share or remove the disks that persist between runs",
    .operands = "list | share NAME... | remove NAME...",
    .description = "A volume is made by the first run that binds its name, and serves the images\n"
                   "with that one's name and builder. Once it is shared, it serves every image.\n"
                   "Removing one destroys its data, and is refused while a run has it.",
    .examples = "hutch volume list\nhutch volume share cache\nhutch volume remove cache",
    .options = (const struct command_option[]){OPTION_FORMAT_JSON, {0}},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
