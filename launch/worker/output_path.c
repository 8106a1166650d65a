/* Where an output may go: beneath the bound folder, through no link, and into nothing reserved. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "launch/disks/reserved_name.h"
#include "launch/worker/outputs.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* What is kept of a name that has no room for the tag. */
#define SHORTENED_NAME_SIZE 200

#define refuse(what) error_set(err, ERROR_INVALID, "%s don't come from a guest", (what))

/* Names in Arabic and Hebrew hold these, which set a direction and override none. */
static bool is_direction_mark(uint32_t code)
{
    return code == 0x61c || code == 0x200e || code == 0x200f;
}

bool output_text_is_plain(struct bytes text)
{
    AUTO_BUFFER struct buffer shown = {0};

    for (size_t at = 0, length = 0; at < text.size; at += length) {
        uint32_t code = 0;

        length = text_decode(text.data + at, text.size - at, &code);
        buffer_clear(&shown);
        text_append_printable(&shown, text.data + at, length);
        if (length == 0 || (shown.size != length && !is_direction_mark(code)))
            return false;
    }
    return true;
}

bool output_check_path(struct bytes path, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    if (path.size > WIRE_PATH_MAX)
        return error_set(err, ERROR_INVALID, "its path is longer than %d bytes", WIRE_PATH_MAX);
    if (!output_text_is_plain(path))
        return error_set(err, ERROR_INVALID, "its name is not printable UTF-8");
    buffer_printf(&text, "/%.*s/", (int)path.size, path.data);
    return (!strstr(text.data, "//") && !strstr(text.data, "/./") && !strstr(text.data, "/../")) ||
           error_set(err, ERROR_INVALID, "its path is not plainly beneath the folder");
}

bool output_check_place(const struct output *output, const char *path, bool is_folder,
                        struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folded =
        reserved_fold(&arena, arena_printf(&arena, "%s/%s", output->host_path, path));
    const char *what = reserved_by_name(folded);
    bool is_step = reserved_beneath(folded);

    LIST_EACH (place, &output->places) {
        if (place->kind == WORKER_PLACE_STEP)
            is_step |= text_equal(folded, place->folded);
        else if (text_starts_with(folded, place->folded))
            what = place->kind == WORKER_PLACE_OWN ? RESERVED_OWN : RESERVED_REPOSITORY;
    }
    if (what)
        return refuse(what);
    return is_folder || !is_step ||
           error_set(err, ERROR_INVALID, "that is the way to settings of hutch's or of git's");
}

bool output_check_neighbours(int parent, const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct stat status;

    return !(reserved_by_shape(parent, ".", name) ||
             (reserved_in_checkout(reserved_fold(&arena, name)) &&
              fstatat(parent, ".git", &status, AT_SYMLINK_NOFOLLOW) == 0)) ||
           refuse(RESERVED_REPOSITORY);
}

const char *output_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* The tag goes before the name's endings, so that programs still know the file. */
const char *output_tagged(const struct outputs *outputs, struct arena *arena, const char *path)
{
    const char *name = output_name(path);
    const char *ending = name + 1 + strcspn(name + 1, ".");
    uint32_t sum = 0;

    if (strlen(name) + 1 + strlen(outputs->tag) <= NAME_MAX)
        return arena_printf(arena, "%.*s.%s%s", (int)(ending - path), path, outputs->tag, ending);
    for (const char *at = name; *at; at++)
        sum = (uint32_t)((uint64_t)sum * 31 + (uint8_t)*at);
    return arena_printf(arena, "%.*s-%08x.%s",
                        (int)(name - path) + (int)text_valid_length(name, SHORTENED_NAME_SIZE),
                        path, sum, outputs->tag);
}

bool output_open_parent(const struct outputs *outputs, struct arena *arena,
                        struct output_file *file, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings steps = strings_split(&scratch, file->path, "/");

    file->parent = fcntl(outputs->grants[file->grant].folder, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; file->parent >= 0 && i + 1 < steps.count; i++) {
        AUTO_CLOSE int above = take_fd(&file->parent);

        if (!output_check_neighbours(above, steps.items[i], err))
            return false;
        file->parent = openat(above, steps.items[i], FOLDER_FLAGS);
        if (file->parent < 0 && (errno == ENOTDIR || errno == ELOOP)) {
            steps.items[i] = output_tagged(outputs, &scratch, steps.items[i]);
            file->parent = openat(above, steps.items[i], FOLDER_FLAGS);
        }
        if (file->parent >= 0 && reserved_by_shape(file->parent, ".", NULL))
            return refuse(RESERVED_REPOSITORY);
    }
    if (file->parent < 0)
        return error_system(err, "can't enter its folder");
    file->path = strings_join(arena, &steps, "/");
    return true;
}
