/* Files that a guest hands back: plain files and folders, only ever beneath the bound folder. */
#include "launch/worker/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* Syncing a whole file system also waits for what others have written, so a few files go singly. */
#define SINGLE_SYNCS_MAX 8

static bool check_path(struct bytes path, struct error *err)
{
    AUTO_BUFFER struct buffer shown = {0};

    if (path.size > OUTPUT_PATH_MAX)
        return error_set(err, ERROR_INVALID, "its path is longer than %d bytes", OUTPUT_PATH_MAX);
    /* Whoever lists the folder later would get these on a terminal. */
    buffer_append_text(&shown, "/");
    text_append_printable(&shown, path.data, path.size);
    buffer_append_text(&shown, "/");
    if (shown.size != path.size + 2)
        return error_set(err, ERROR_INVALID, "its name is not printable UTF-8");
    if (strstr(shown.data, "//") || strstr(shown.data, "/./") || strstr(shown.data, "/../"))
        return error_set(err, ERROR_INVALID, "its path is not plainly beneath the folder");
    return true;
}

/* Opens the folder that holds the file, one step at a time and through no link. */
static bool open_parent(const struct outputs *outputs, struct output_file *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings steps = strings_split(&arena, file->path, "/");

    file->parent = fcntl(outputs->grants[file->grant].folder, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; file->parent >= 0 && i + 1 < steps.count; i++) {
        AUTO_CLOSE int above = file->parent;
        file->parent =
            openat(above, steps.items[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return file->parent >= 0 || error_system(err, "can't enter its folder");
}

static const char *path_by_parent(struct arena *arena, const struct output_file *file)
{
    const char *slash = strrchr(file->path, '/');

    return arena_printf(arena, "/proc/self/fd/%d/%s", file->parent, slash ? slash + 1 : file->path);
}

static void release(struct output_file *file)
{
    draft_discard(&file->draft);
    if (file->path)
        fd_close(&file->parent);
}

/* Notes why the file is not written. Its content is dropped from here on. */
static void drop(struct output_file *file, struct output_faults *faults, const struct error *why)
{
    if (faults->count++ == 0) {
        faults->grant = (uint32_t)file->grant;
        faults->exists = why->system_errno == EEXIST && why->kind == ERROR_INVALID;
        snprintf(faults->text, sizeof faults->text, "%s: %.500s", text_printable(file->path).s,
                 why->message);
    }
    release(file);
}

static bool is_in_force(struct outputs *outputs, struct output_file *file, const char *otherwise)
{
    struct error why;

    if (outputs->grants[file->grant].granted.is_bound && outputs->active >> file->grant & 1)
        return true;
    error_set(&why, ERROR_INVALID, "%s", otherwise);
    drop(file, &outputs->totals.left_out, &why);
    return false;
}

/* Syncs the content of each file that is left in the batch, or else its name. */
static void sync_batch(struct outputs *outputs, bool is_content)
{
    dev_t synced = 0;
    int fault = 0;
    struct error why;

    LIST_EACH (file, &outputs->batch) {
        int fd = is_content ? file->draft.fd : file->parent;
        struct stat status;

        if (!file->draft.temporary_path)
            continue;
        if (outputs->batch.count <= SINGLE_SYNCS_MAX || fstat(fd, &status) < 0) {
            fault = fsync(fd) < 0 ? errno : 0;
        } else if (status.st_dev != synced) {
            fault = syncfs(fd) < 0 ? errno : 0;
            synced = status.st_dev;
        }
        errno = fault;
        if (fault && !error_system(&why, "can't write it"))
            drop(file, &outputs->totals.refused, &why);
    }
}

static bool give_name(const struct outputs *outputs, struct output_file *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (draft_link(&file->draft, path_by_parent(&arena, file),
                   outputs->overwrite ? DRAFT_REPLACE : DRAFT_KEEP, err))
        return true;
    errno = err->system_errno;
    if (errno != EEXIST)
        return error_system(err, "can't write it");
    error_set(err, ERROR_INVALID, "it exists already, and was kept");
    err->system_errno = EEXIST;
    return false;
}

static void place_batch(struct outputs *outputs)
{
    struct error why;

    sync_batch(outputs, true);
    LIST_EACH (file, &outputs->batch)
        if (file->draft.temporary_path &&
            is_in_force(outputs, file, "its grant was lost while it was handed back") &&
            !give_name(outputs, file, &why))
            drop(file, &outputs->totals.refused, &why);
    sync_batch(outputs, false);
    LIST_EACH (file, &outputs->batch) {
        outputs->totals.written_entries += file->draft.temporary_path != NULL;
        outputs->totals.written_bytes += file->draft.temporary_path ? file->size : 0;
        release(file);
    }
    arena_free(&outputs->arena);
    memset(&outputs->batch, 0, sizeof outputs->batch);
}

static bool store(struct outputs *outputs, struct bytes content, struct error *err)
{
    if (!fd_write(outputs->current.draft.fd, content.data, content.size, err))
        return false;
    if (outputs->remaining > 0)
        return true;
    *list_push(&outputs->arena, &outputs->batch) = outputs->current;
    outputs->current = (struct output_file){0};
    return true;
}

static bool create(struct outputs *outputs, uint32_t kind, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct output_file *file = &outputs->current;
    struct stat status;

    if (!open_parent(outputs, file, err))
        return false;
    if (kind != WIRE_ENTRY_FOLDER)
        return draft_open(&file->draft, arena_printf(&arena, "/proc/self/fd/%d", file->parent),
                          kind == WIRE_ENTRY_EXECUTABLE ? 0777 : 0666, err) &&
               store(outputs, (struct bytes){0}, err);

    const char *path = path_by_parent(&arena, file);
    if (mkdir(path, 0777) < 0 &&
        (errno != EEXIST || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode)))
        return error_system(err, "can't make the folder");
    outputs->totals.written_entries++;
    return true;
}

static bool admit(struct outputs *outputs, size_t grant, const struct wire_entry *entry,
                  struct error *err)
{
    bool has_content = entry->kind != WIRE_ENTRY_FOLDER && entry->kind != WIRE_ENTRY_OTHER;

    if (grant >= PLAN_GRANTS_MAX || !outputs->grants[grant].granted.is_in_guest)
        return error_set(err, ERROR_INVALID, "a file for an output that it was not granted");
    if (outputs->remaining > 0 || entry->kind >= WIRE_ENTRY_KINDS || (entry->size && !has_content))
        return error_set(err, ERROR_INVALID, "an output entry that is malformed or too early");

    /* A link takes no room in the guest's folder, so its target is bounded by itself. */
    struct output *output = &outputs->grants[grant];
    uint64_t size = entry->kind == WIRE_ENTRY_LINK && entry->size < WIRE_LINK_MAX ? 0 : entry->size;
    release(&outputs->current);
    outputs->current = (struct output_file){grant, .size = entry->size, .parent = -1};
    if (++output->entries > OUTPUT_ENTRIES_MAX)
        outputs->exceeded = WORKER_LIMIT_OUTPUT_COUNT;
    else if (size > output->granted.size - output->bytes)
        outputs->exceeded = WORKER_LIMIT_OUTPUT_SIZE;
    if (outputs->exceeded)
        return error_set(err, ERROR_INVALID, "an output is past its limit");
    output->bytes += size;
    outputs->remaining = entry->size;
    outputs->totals.announced_entries++;
    return true;
}

bool outputs_begin(struct outputs *outputs, size_t grant, const struct wire_entry *entry,
                   struct bytes path, struct error *err)
{
    struct output_file *file = &outputs->current;
    struct error why;

    if (!admit(outputs, grant, entry, err))
        return false;
    if (outputs->batch.count >= outputs->batch_max)
        place_batch(outputs);
    file->path = arena_copy(&outputs->arena, path.data, SMALLER(path.size, OUTPUT_PATH_MAX));

    if (!is_in_force(outputs, file, "its grant is revoked or outside the band"))
        return true;
    if (entry->kind == WIRE_ENTRY_OTHER || entry->kind == WIRE_ENTRY_LINK) {
        error_set(&why, ERROR_INVALID, "it is not a plain file or folder");
        drop(file, &outputs->totals.left_out, &why);
    } else if (!check_path(path, &why) || !create(outputs, entry->kind, &why)) {
        drop(file, &outputs->totals.refused, &why);
    }
    return true;
}

bool outputs_continue(struct outputs *outputs, struct bytes content, struct error *err)
{
    struct output_file *file = &outputs->current;
    struct error why;

    if (content.size > outputs->remaining)
        return error_set(err, ERROR_INVALID, "more of a file than it had announced");
    outputs->remaining -= content.size;
    if (file->draft.temporary_path &&
        is_in_force(outputs, file, "its grant was lost while it was handed back") &&
        !store(outputs, content, &why))
        drop(file, &outputs->totals.refused, &why);
    return true;
}

void outputs_finish(struct outputs *outputs)
{
    release(&outputs->current);
    outputs->current.path = NULL;
    place_batch(outputs);
}
