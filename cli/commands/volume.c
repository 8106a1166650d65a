/* hutch volume: import and export, whose guest must be built. The launcher does the rest. */
#include <fcntl.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/porter/porter.h"
#include "cli/handover.h"
#include "launch/disks/volume_copy.h"
#include "launch/disks/volume_usage.h"

/* As for a grant. */
#define SIZE_DEFAULT "1GiB"
#define SIZE_LEAST (16 * MIB)
#define SIZE_MOST (1024 * GIB)

static bool read_size(const struct invocation *call, uint64_t *size_out, struct error *err)
{
    const char *text = option_given(call, "size") ? option_value(call, "size") : SIZE_DEFAULT;

    if (!units_parse_size(text, size_out, err))
        return error_wrap(err, "--size");
    return (*size_out >= SIZE_LEAST && *size_out <= SIZE_MOST) ||
           error_set(err, ERROR_USAGE, "--size must be from %s to %s", units_size(SIZE_LEAST).s,
                     units_size(SIZE_MOST).s);
}

static bool check_stream(int fd, struct error *err)
{
    return !isatty(fd) || error_set(err, ERROR_USAGE, "a terminal is no place for an archive") ||
           error_help(err, "name a file, or use a pipe");
}

static bool open_archive(const char *name, const char *path, int *fd_out, struct error *err)
{
    if (folder_exists(path))
        return error_set(err, ERROR_USAGE, "%s is a folder", text_printable(path).s) ||
               error_help(err, "pipe it in: tar -C FOLDER -c . | hutch volume import %s -", name);
    *fd_out = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    return (*fd_out >= 0 || error_system(err, "can't read %s", text_printable(path).s)) &&
           check_stream(*fd_out, err);
}

static bool open_porter(const struct invocation *call, struct porter *porter_out, struct error *err)
{
    return porter_open(call->arena, option_value(call, "monitor"), option_given(call, "emulate"),
                       porter_out, err);
}

static bool import(struct invocation *call, const char *name, const char *path, struct error *err)
{
    AUTO_DRAFT struct draft disk = {0};
    AUTO_CLOSE int archive = -1;
    struct porter porter;
    uint64_t size = 0;

    if (!read_size(call, &size, err) || !volume_check_new(name, err) ||
        !open_archive(name, path, &archive, err) || !open_porter(call, &porter, err) ||
        !volume_draft_new(size, &disk, err))
        return false;
    if (!porter_unpack(&porter, archive, disk.fd, err))
        return error_wrap(err, "no volume was made") ||
               error_help(
                   err,
                   "it takes a whole tar archive that is not compressed, and whose files fit "
                   "in --size, which is %s",
                   units_size(size).s);
    if (!volume_draft_commit(&disk, name, &(struct volume_owner){0}, err))
        return false;
    message_note("made the volume %s, which belongs to the first image that binds it", name);
    return true;
}

static bool begin_archive(struct arena *arena, const char *path, struct draft *draft,
                          struct error *err)
{
    if (file_exists(path) || folder_exists(path))
        return error_set(err, ERROR_INVALID, "%s exists already", text_printable(path).s) ||
               error_help(err, "remove it, or name another file");
    return draft_open(draft, path_parent(arena, path), 0600, err);
}

/* The guest gets a copy, since even mounting a disk writes to it. */
static bool export(struct invocation *call, const char *name, const char *path, struct error *err)
{
    AUTO_DRAFT struct draft archive = {0};
    AUTO_DRAFT struct draft disk = {0};
    bool is_piped = text_equal(path, "-");
    struct volume_owner owner;
    struct porter porter;

    return (is_piped ? check_stream(STDOUT_FILENO, err)
                     : begin_archive(call->arena, path, &archive, err)) &&
           volume_draft_copy(call->arena, name, &disk, &owner, err) &&
           open_porter(call, &porter, err) &&
           porter_pack(&porter, disk.fd, is_piped ? STDOUT_FILENO : archive.fd, err) &&
           (is_piped || draft_commit(&archive, path, DRAFT_KEEP, err));
}

static bool run(struct invocation *call, struct error *err)
{
    const char *const *words = call->operands.items;
    bool imports = text_equal(words[0], "import");

    if (!imports && !text_equal(words[0], "export"))
        return handover_to_launcher(call, err);
    if (call->operands.count != 3)
        return error_set(err, ERROR_USAGE, "volume %s needs a name and a file", words[0]);
    return (imports ? import : export)(call, words[1], words[2], err);
}

const struct command command_volume = VOLUME_COMMAND(run);
