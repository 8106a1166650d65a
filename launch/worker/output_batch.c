/* Whole outputs wait here for their sync and their names; and what becomes of each is noted. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/reserved_name.h"
#include "launch/worker/outputs.h"

/* Syncing a whole file system also waits for what others have written, so a few files go singly. */
#define SINGLE_SYNCS_MAX 8

/* The memory for links that wait. */
#define LINKS_SIZE_MAX (16 * MIB)

/* Each pass places the links whose targets are there. Linux follows no longer chain. */
#define LINK_PASSES_MAX 41

void output_note(struct outputs *outputs, const struct output_file *file, enum output_fate fate,
                 const char *note)
{
    struct output_notice notice = {WORKER_OUTPUT, (uint32_t)file->grant, fate, "", ""};
    struct output_folder *lost = &outputs->lost_folder;

    outputs->totals.fates[file->grant][fate]++;
    if ((lost->grant == file->grant && *lost->path && fate == OUTPUT_LOST &&
         path_is_within(file->path, lost->path)) ||
        outputs->named[file->grant][fate] == OUTPUT_NAMED_MAX)
        return;
    if (file->kind == WIRE_ENTRY_FOLDER && fate == OUTPUT_LOST) {
        lost->grant = file->grant;
        snprintf(lost->path, sizeof lost->path, "%s", file->path);
    }
    outputs->named[file->grant][fate]++;
    snprintf(notice.path, sizeof notice.path, "%s", file->path);
    snprintf(notice.note, sizeof notice.note, "%.*s", (int)sizeof notice.note - 1, note);
    outputs->tell(&notice);
}

void output_release(struct output_file *file)
{
    draft_discard(&file->draft);
    if (file->path)
        fd_close(&file->parent);
    file->path = NULL;
}

void output_drop(struct outputs *outputs, struct output_file *file, enum output_fate fate,
                 const char *why)
{
    output_note(outputs, file, fate, why);
    output_release(file);
}

bool output_is_in_force(struct outputs *outputs, struct output_file *file)
{
    if (outputs->grants[file->grant].granted.is_bound && outputs->active >> file->grant & 1)
        return true;
    output_drop(outputs, file, OUTPUT_UNGRANTED, "");
    return false;
}

/* Syncs the content of each file that is left in the batch, or else its name. */
static void sync_batch(struct outputs *outputs, struct output_batch *batch, bool is_content)
{
    dev_t synced = 0;
    int fault = 0;
    struct error why;

    LIST_EACH (file, &batch->files) {
        int fd = is_content ? file->draft.fd : file->parent;
        struct stat status;

        if (!file->path)
            continue;
        if (batch->files.count <= SINGLE_SYNCS_MAX || fstat(fd, &status) < 0) {
            fault = fsync(fd) < 0 ? errno : 0;
        } else if (status.st_dev != synced) {
            fault = syncfs(fd) < 0 ? errno : 0;
            synced = status.st_dev;
        }
        errno = fault;
        if (fault && !error_system(&why, "can't write it"))
            output_drop(outputs, file, OUTPUT_LOST, why.message);
    }
}

static bool put_link(const struct output_file *link, const char *path, bool replaces)
{
    char found[WIRE_LINK_MAX + 1] = "", temporary[64];

    if (symlinkat(link->target, AT_FDCWD, path) == 0)
        return true;
    if (errno != EEXIST)
        return false;
    if (readlinkat(AT_FDCWD, path, found, WIRE_LINK_MAX) > 0 && text_equal(found, link->target))
        return true;
    errno = EEXIST;
    snprintf(temporary, sizeof temporary, "/proc/self/fd/%d/.hutch-%08x%08x", link->parent,
             arc4random(), arc4random());
    if (!replaces || symlinkat(link->target, AT_FDCWD, temporary) < 0)
        return false;
    if (rename(temporary, path) == 0)
        return true;

    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

/* Failure sets errno. */
static bool put(struct output_file *file, const char *name, bool replaces)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = arena_printf(&arena, "/proc/self/fd/%d/%s", file->parent, name);
    struct error why;

    if (file->target)
        return put_link(file, path, replaces);
    if (draft_link(&file->draft, path, replaces ? DRAFT_REPLACE : DRAFT_KEEP, &why))
        return true;
    errno = why.system_errno;
    return false;
}

static bool give_name(struct outputs *outputs, struct output_file *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (!output_check_neighbours(file->parent, output_name(file->path), err))
        return false;
    if (put(file, output_name(file->path),
            outputs->overwrite && !outputs->grants[file->grant].was_full))
        return true;
    if (errno != EEXIST && errno != EISDIR)
        return error_system(err, "can't write it");

    const char *tagged = output_tagged(outputs, &arena, file->path);
    if (!put(file, output_name(tagged), false))
        return error_system(err, "its name is taken, and can't write %s", output_name(tagged));
    output_note(outputs, file, OUTPUT_RENAMED, tagged);
    return true;
}

static bool is_in_repository(const struct output *output, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const struct strings *folders = &output->repositories;

    while (folders->count > 0 && !text_equal(path, ".")) {
        path = path_parent(&arena, path);
        if (bsearch(&path, folders->items, folders->count, sizeof path, strings_compare))
            return true;
    }
    return false;
}

/* False if the entry was dropped instead. */
static bool is_still_wanted(struct outputs *outputs, struct output_file *file)
{
    if (!file->path || !output_is_in_force(outputs, file))
        return false;
    if (is_in_repository(&outputs->grants[file->grant], file->path))
        output_drop(outputs, file, OUTPUT_LOST, RESERVED_REPOSITORY " don't come from a guest");
    return file->path;
}

static void empty(struct output_batch *batch)
{
    arena_free(&batch->arena);
    memset(&batch->files, 0, sizeof batch->files);
}

static void place_files(struct outputs *outputs, struct output_batch *batch)
{
    struct error why;

    sync_batch(outputs, batch, true);
    LIST_EACH (file, &batch->files)
        if (is_still_wanted(outputs, file) && !give_name(outputs, file, &why))
            output_drop(outputs, file, OUTPUT_LOST, why.message);
    sync_batch(outputs, batch, false);
    LIST_EACH (file, &batch->files) {
        outputs->totals.written_entries += file->path != NULL;
        outputs->totals.written_bytes += file->path ? file->size : 0;
        output_release(file);
    }
    empty(batch);
}

static void place_suspects(struct outputs *outputs)
{
    LIST_EACH (file, &outputs->suspects.files)
        if (reserved_by_shape(file->parent, ".", output_name(file->path)))
            *list_push(&outputs->arena, &outputs->grants[file->grant].repositories) =
                path_parent(&outputs->arena, file->path);
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        strings_sort_unique(&outputs->grants[i].repositories);
    place_files(outputs, &outputs->suspects);
}

/* Under its own name, the target of a link may be an earlier run's. */
static void follow_renaming(struct outputs *outputs, struct output_file *link)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = output_name(link->target);
    struct stat status;

    if (link->target[0] == '/' || !name[strspn(name, ".")] || strstr(name, outputs->tag))
        return;
    const char *tagged = output_tagged(outputs, &arena, link->target);
    const char *path = path_join(&arena, path_parent(&arena, link->path), tagged);
    if (fstatat(outputs->grants[link->grant].folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
        link->target = arena_text(&outputs->links.arena, tagged);
}

/* False if it waits on. */
static bool place_link(struct outputs *outputs, struct output_file *link, bool may_dangle)
{
    struct output_batch *batch = &outputs->links;
    bool dangles = false;
    struct error why;

    if (!is_still_wanted(outputs, link))
        return true;
    follow_renaming(outputs, link);

    bool is_fit = output_check_link(&outputs->grants[link->grant], link, &dangles, &why);
    if (is_fit && dangles && !may_dangle)
        return false;
    AUTO_ARENA struct arena arena = {0};
    if (is_fit && output_open_parent(outputs, &arena, link, &why) &&
        give_name(outputs, link, &why) &&
        (batch->files.count > SINGLE_SYNCS_MAX || fsync(link->parent) == 0 ||
         error_system(&why, "can't write it")))
        outputs->totals.written_entries++;
    else
        output_note(outputs, link, OUTPUT_LOST, why.message);
    output_release(link);
    return true;
}

/* A link is judged by what it leads to, so those that lead nowhere yet come last. */
static void place_links(struct outputs *outputs)
{
    struct output_batch *batch = &outputs->links;
    uint64_t grants = 0;
    struct error why;

    for (unsigned pass = 0, placed = 1; placed > 0 && pass < LINK_PASSES_MAX; pass++) {
        placed = 0;
        LIST_EACH (link, &batch->files)
            placed += link->path && place_link(outputs, link, false);
    }
    LIST_EACH (link, &batch->files) {
        place_link(outputs, link, true);
        grants |= (uint64_t)1 << link->grant;
    }
    for (size_t i = 0; batch->files.count > SINGLE_SYNCS_MAX && i < PLAN_GRANTS_MAX; i++)
        if (grants >> i & 1 && syncfs(outputs->grants[i].folder) < 0 &&
            !error_system(&why, "can't write its links"))
            output_note(outputs, &(struct output_file){i, "", .kind = WIRE_ENTRY_LINK}, OUTPUT_LOST,
                        why.message);
    empty(batch);
    outputs->links_size = 0;
}

bool output_sync_folder(struct outputs *outputs, const struct output_file *folder,
                        struct error *err)
{
    return ++outputs->grants[folder->grant].folders_made > SINGLE_SYNCS_MAX ||
           fsync(folder->parent) == 0 || error_system(err, "can't make the folder");
}

void output_sync_folders(struct outputs *outputs, size_t grant)
{
    struct error why;

    if (outputs->grants[grant].folders_made > SINGLE_SYNCS_MAX &&
        syncfs(outputs->grants[grant].folder) < 0 && !error_system(&why, "can't write its folders"))
        output_note(outputs, &(struct output_file){grant, "", .kind = WIRE_ENTRY_FOLDER},
                    OUTPUT_LOST, why.message);
}

static bool is_suspect(const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folded = reserved_fold(&arena, path);

    return strstr(folded, "/hooks/") || text_ends_with(folded, "/config/") ||
           text_ends_with(folded, "/head/") || text_ends_with(folded, "/commondir/");
}

void output_enqueue(struct outputs *outputs, struct output_file *file)
{
    struct output_batch *batch = file->target             ? &outputs->links
                                 : is_suspect(file->path) ? &outputs->suspects
                                                          : &outputs->batch;
    struct output_file *kept = list_push(&batch->arena, &batch->files);

    *kept = *file;
    *file = (struct output_file){.grant = kept->grant};
    kept->path = arena_text(&batch->arena, kept->path);
    if (kept->target) {
        fd_close(&kept->parent);
        kept->target = arena_text(&batch->arena, kept->target);
        outputs->links_size += 2 * sizeof *kept + strlen(kept->path) + kept->size;
    }
    if (outputs->links_size >= LINKS_SIZE_MAX)
        output_place_all(outputs);
    if (outputs->batch.files.count + outputs->suspects.files.count < outputs->batch_max)
        return;
    if (outputs->suspects.files.count > outputs->batch_max / 2)
        place_suspects(outputs);
    place_files(outputs, &outputs->batch);
}

void output_place_all(struct outputs *outputs)
{
    place_suspects(outputs);
    place_files(outputs, &outputs->batch);
    place_links(outputs);
}
