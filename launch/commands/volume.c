/* hutch volume: lists and removes the disks that persist. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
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
};

struct volumes LIST_OF(struct volume);

static bool list_volumes(struct arena *arena, struct volumes *volumes_out, struct error *err)
{
    struct strings names = {0};
    const char *folder = NULL;

    if (!home_path(arena, HOME_STATE, VOLUME_FOLDER, &folder, err) ||
        (folder_exists(folder) && !folder_list(arena, folder, &names, err)))
        return false;
    LIST_EACH (name, &names) {
        if (!text_ends_with(*name, VOLUME_SUFFIX))
            continue;
        AUTO_CLOSE int fd = open(path_join(arena, folder, *name), O_RDONLY | O_CLOEXEC);
        struct flock lock = {.l_type = F_WRLCK};
        struct stat status;
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || fstat(fd, &status) < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0)
            return error_system(err, "can't open the volume %s", text_printable(*name).s);
        *list_push(arena, volumes_out) = (struct volume){
            .name = arena_copy(arena, *name, strlen(*name) - strlen(VOLUME_SUFFIX)),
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
        json_end_object(&json);
    }
    json_end_array(&json);
    fputs(buffer_text(&out), stdout);
}

static void print_table(const struct volumes *volumes)
{
    printf("%-24s %10s %10s  %s\n", "NAME", "SIZE", "USED", "STATE");
    LIST_EACH (volume, volumes)
        printf("%-24s %10s %10s  %s\n", text_printable(volume->name).s, units_size(volume->size).s,
               units_size(volume->used).s, volume->is_in_use ? "in use" : "idle");
}

static bool run(struct invocation *call, struct error *err)
{
    const char *action = call->operands.items[0];
    struct volumes volumes = {0};

    if (text_equal(action, "remove") && call->operands.count > 1) {
        for (size_t i = 1; i < call->operands.count; i++)
            if (!volume_remove(call->operands.items[i], err))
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
    .summary = "list or remove the disks that persist between runs",
    .operands = "list | remove NAME...",
    .description = "A volume is made by the first run that binds its name. Removing one destroys\n"
                   "its data, and is refused while a run has it.",
    .examples = "hutch volume list\nhutch volume remove cache",
    .options = (const struct command_option[]){OPTION_FORMAT_JSON, {0}},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
