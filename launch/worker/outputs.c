/* Takes a guest's entries one by one, within the grant's size and count. */
#include "launch/worker/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/credential.h"
#include "base/folder.h"

/* What is past a grant's count or size is read and dropped. A guest that sends more is ended. */
#define EXCESS_ENTRIES_MAX PLAN_FILES_MAX
#define EXCESS_BYTES_MAX (16 * GIB)

static bool has_content(uint32_t kind)
{
    return kind == WIRE_ENTRY_FILE || kind == WIRE_ENTRY_EXECUTABLE || kind == WIRE_ENTRY_LINK;
}

static uint64_t pages_of(uint64_t size)
{
    return size / WIRE_PAGE + (size % WIRE_PAGE != 0);
}

struct wire_entry output_read_entry(struct cursor *cursor)
{
    struct wire_entry entry;

    entry.size = cursor_little_endian(cursor, 8);
    entry.kind = (uint32_t)cursor_little_endian(cursor, 4);
    entry.mode = (uint32_t)cursor_little_endian(cursor, 4);
    return entry;
}

static bool admit(struct outputs *outputs, size_t grant, const struct wire_entry *entry,
                  struct error *err)
{
    if (grant >= PLAN_GRANTS_MAX || !outputs->grants[grant].granted.is_in_guest)
        return error_set(err, ERROR_INVALID, "a file for an output that it was not granted");
    if (outputs->remaining > 0 || entry->kind > WIRE_ENTRY_FULL ||
        (entry->size && !has_content(entry->kind)))
        return error_set(err, ERROR_INVALID, "an output entry that is malformed or too early");

    struct output *output = &outputs->grants[grant];
    output_release(&outputs->current);
    outputs->current =
        (struct output_file){grant, .size = entry->size, .kind = entry->kind, .parent = -1};
    if (++output->announced_entries > output->granted.files + EXCESS_ENTRIES_MAX)
        outputs->exceeded = WORKER_LIMIT_OUTPUT_COUNT;
    else if (entry->size > output->granted.size + EXCESS_BYTES_MAX - output->announced_bytes)
        outputs->exceeded = WORKER_LIMIT_OUTPUT_SIZE;
    if (outputs->exceeded)
        return error_set(err, ERROR_INVALID, "an output is past its limit");
    output->announced_bytes += entry->size;
    output->announced_pages += pages_of(entry->size);
    outputs->remaining = entry->size;
    outputs->totals.announced_entries++;
    return true;
}

static bool refuse_size(struct outputs *outputs, size_t grant, const char *what, struct error *err)
{
    outputs->totals.limit = WORKER_LIMIT_OUTPUT_SIZE;
    return error_set(err, ERROR_INVALID, "%s the output's `size` of %s", what,
                     units_size(outputs->grants[grant].granted.size).s);
}

/* A link takes no room in the guest's folder, so its target is bounded by itself. */
static bool charge(struct outputs *outputs, const struct output_file *file, struct error *err)
{
    struct output *output = &outputs->grants[file->grant];
    uint64_t size = file->kind == WIRE_ENTRY_LINK ? 0 : file->size;

    if (file->kind == WIRE_ENTRY_LINK && (file->size == 0 || file->size >= WIRE_LINK_MAX))
        return error_set(err, ERROR_INVALID, "no link can have its target");
    if (file->kind == WIRE_ENTRY_TOO_LARGE || size > output->granted.size - output->bytes)
        return refuse_size(outputs, file->grant, "it does not fit in", err);
    if (output->entries == output->granted.files) {
        outputs->totals.limit = WORKER_LIMIT_OUTPUT_COUNT;
        return error_set(err, ERROR_INVALID, "it is past the output's `files` of %" PRIu64,
                         output->granted.files);
    }
    output->entries++;
    output->bytes += size;
    return true;
}

static bool holds(const struct output_folder *folder, const struct output_file *file)
{
    return *folder->path && folder->grant == file->grant &&
           path_is_within(file->path, folder->path);
}

mode_t output_closed_like(mode_t mode, mode_t model)
{
    return mode & (S_IRWXU | (model & S_IRGRP ? S_IRWXG : 0) | (model & S_IROTH ? S_IRWXO : 0));
}

/* The umask decides, but for those whom the guest's file, or the one that it replaces, kept out. */
static mode_t choose_mode(const struct outputs *outputs, const struct output_file *file,
                          mode_t in_guest)
{
    mode_t mode = file->kind == WIRE_ENTRY_FILE ? 0666 : 0777;
    struct stat old;

    if (outputs->overwrite &&
        fstatat(file->parent, output_name(file->path), &old, AT_SYMLINK_NOFOLLOW) == 0)
        mode = output_closed_like(mode, old.st_mode);
    if (outputs->has_old_init)
        return file->kind == WIRE_ENTRY_FILE && credential_by_name(file->path) ? 0600 : mode;
    return output_closed_like(mode, holds(&outputs->private_folder, file) ? 0 : in_guest);
}

static bool make_folder(struct outputs *outputs, struct output_file *file, mode_t mode,
                        struct error *err)
{
    const char *name = output_name(file->path);
    const char *tagged = NULL;
    struct stat found;

    if (!output_check_neighbours(file->parent, name, err))
        return false;

    bool exists = fstatat(file->parent, name, &found, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && !S_ISDIR(found.st_mode))
        tagged = output_tagged(outputs, &outputs->current_arena, file->path);
    if (mkdirat(file->parent, tagged ? output_name(tagged) : name, mode) < 0 &&
        (errno != EEXIST || tagged))
        return error_system(err, "can't make the folder");
    if ((!exists || tagged) && !output_sync_folder(outputs, file, err))
        return false;
    if (tagged)
        output_note(outputs, file, OUTPUT_RENAMED, tagged);
    if (exists && !tagged && found.st_mode & ~mode & (S_IRGRP | S_IROTH) &&
        !holds(&outputs->private_folder, file)) {
        outputs->private_folder.grant = file->grant;
        snprintf(outputs->private_folder.path, sizeof outputs->private_folder.path, "%s",
                 file->path);
    }
    outputs->totals.written_entries++;
    output_release(file);
    return true;
}

static bool store(struct outputs *outputs, struct bytes content, struct error *err)
{
    struct output_file *file = &outputs->current;
    struct buffer *target = &outputs->current_target;

    if (file->kind == WIRE_ENTRY_LINK)
        buffer_append(target, content.data, content.size);
    else if (!fd_write(file->draft.fd, content.data, content.size, err))
        return false;
    if (outputs->remaining > 0)
        return true;
    if (file->kind == WIRE_ENTRY_LINK && !output_text_is_plain(buffer_bytes(target)))
        return error_set(err, ERROR_INVALID, "the link's target is not printable UTF-8");
    file->target = file->kind == WIRE_ENTRY_LINK ? buffer_text(target) : NULL;
    output_enqueue(outputs, file);
    return true;
}

static bool create(struct outputs *outputs, struct bytes path, mode_t mode, struct error *err)
{
    struct arena *arena = &outputs->current_arena;
    struct output_file *file = &outputs->current;
    bool is_folder = file->kind == WIRE_ENTRY_FOLDER;

    outputs->grants[file->grant].was_full |= file->kind == WIRE_ENTRY_FULL;
    if (file->kind == WIRE_ENTRY_FULL)
        return refuse_size(outputs, file->grant, "it may be cut short, since the guest reached",
                           err);
    if (file->kind == WIRE_ENTRY_OTHER) {
        outputs->totals.blames_init = true;
        return error_set(err, ERROR_INVALID, "it is a link, a pipe or a socket");
    }
    if (!output_check_path(path, err) ||
        !output_check_place(&outputs->grants[file->grant], file->path, is_folder, err) ||
        !charge(outputs, file, err) || !output_open_parent(outputs, arena, file, err))
        return false;
    if (is_folder)
        return make_folder(outputs, file, choose_mode(outputs, file, mode), err);
    return file->kind == WIRE_ENTRY_LINK ||
           (draft_open(&file->draft, arena_printf(arena, "/proc/self/fd/%d", file->parent),
                       choose_mode(outputs, file, mode), err) &&
            store(outputs, (struct bytes){0}, err));
}

bool outputs_begin(struct outputs *outputs, size_t grant, const struct wire_entry *entry,
                   struct bytes path, struct error *err)
{
    struct output_file *file = &outputs->current;
    struct error why;

    if (!admit(outputs, grant, entry, err))
        return false;
    arena_free(&outputs->current_arena);
    buffer_clear(&outputs->current_target);
    file->path = arena_copy(&outputs->current_arena, path.data, SMALLER(path.size, WIRE_PATH_MAX));

    if (!output_is_in_force(outputs, file))
        return true;
    if (entry->kind == WIRE_ENTRY_OTHER && !outputs->has_old_init)
        output_drop(outputs, file, OUTPUT_SPECIAL, "");
    else if (!create(outputs, path, entry->mode, &why))
        output_drop(outputs, file, OUTPUT_LOST, why.message);
    return true;
}

bool outputs_continue(struct outputs *outputs, struct bytes content, struct error *err)
{
    struct output_file *file = &outputs->current;
    struct error why;

    if (content.size > outputs->remaining)
        return error_set(err, ERROR_INVALID, "more of a file than it had announced");
    outputs->remaining -= content.size;
    if (file->path && output_is_in_force(outputs, file) && !store(outputs, content, &why))
        output_drop(outputs, file, OUTPUT_LOST, why.message);
    return true;
}

/* An old init does not say that a folder was full, but its files then add up to all of it. */
static void note_if_full(struct outputs *outputs, size_t grant)
{
    struct output *output = &outputs->grants[grant];
    struct error why;

    if (outputs->active >> grant & 1 && output->announced_pages > 0 &&
        output->announced_pages >= pages_of(output->granted.size) &&
        !refuse_size(outputs, grant, "files may be cut or missing, since the guest reached",
                     &why)) {
        outputs->totals.blames_init = true;
        output_note(outputs, &(struct output_file){grant, "", .kind = WIRE_ENTRY_FULL}, OUTPUT_LOST,
                    why.message);
    }
    output->announced_pages = 0;
}

void outputs_finish(struct outputs *outputs)
{
    if (outputs->current.path)
        output_drop(outputs, &outputs->current, OUTPUT_LOST, "the guest ended while it sent it");
    output_place_all(outputs);
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++) {
        output_sync_folders(outputs, i);
        if (outputs->has_old_init)
            note_if_full(outputs, i);
        outputs->grants[i].repositories = (struct strings){0};
    }
    arena_free(&outputs->arena);
    arena_free(&outputs->current_arena);
    buffer_free(&outputs->current_target);
}
