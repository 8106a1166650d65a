/* Prepares the one file or the one folder in which a client may put what a guest sends. */
#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "cli/client/caller.h"
#include "cli/drive/copy.h"
#include "launch/drive/client.h"
#include "launch/run/run.h"
#include "launch/worker/outputs.h"

static bool fetch(const struct drive_copy *copy, struct client_plan plan, int *status_out,
                  struct error *err)
{
    AUTO_CLIENT struct client_process client = CLIENT_PROCESS_INIT;
    AUTO_BUFFER struct buffer parts = {0};

    request_add_part(&parts, CALL_ARGUMENT, copy->source);
    if (!drive_call(copy->run, CALL_PACK, buffer_bytes(&parts), plan, &client, err))
        return false;
    *status_out = client_process_wait(&client);
    return true;
}

static bool fetch_folder(struct arena *arena, const struct drive_copy *copy, const char *path,
                         int *status_out, struct error *err)
{
    CLEANUP(output_folders_close) struct output_folders folders = output_folders_none();
    AUTO_BUFFER struct buffer places = {0};
    struct client_plan plan = {.fds = {-1, -1, STDERR_FILENO}, .folders = &folders};
    struct reserved_places own;

    if (!reserved_find_own(arena, &own, err) ||
        !output_folder_open(arena, &own, path, &folders.items[0], err))
        return false;
    output_folders_describe(&folders, &places);
    *list_push(arena, &plan.words) = CLIENT_TREE;
    *list_push(arena, &plan.words) = copy->overwrite ? "overwrite" : "keep";
    *list_push(arena, &plan.words) = arena_printf(arena, "%08" PRIx32, randombytes_random());
    for (const char *place = places.data; *place; place += strlen(place) + 1)
        *list_push(arena, &plan.words) = place;
    return fetch(copy, plan, status_out, err);
}

/* The file has no name until it is whole. It is as private as the one that it replaces. */
static bool fetch_file(struct arena *arena, const struct drive_copy *copy, const char *path,
                       int *status_out, struct error *err)
{
    AUTO_DRAFT struct draft file = {0};
    struct reserved_places own;
    struct stat old;
    bool exists = lstat(path, &old) == 0;

    if (exists && !copy->overwrite)
        return error_set(err, ERROR_INVALID, "%s exists already", text_printable(path).s) ||
               error_help(err, "name another target, or pass --overwrite");
    if (exists && !S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode))
        return error_set(err, ERROR_INVALID, "%s is no file to replace", text_printable(path).s) ||
               error_help(err, "for a stream, use `hutch exec RUN -- cat PATH`");
    if (!reserved_find_own(arena, &own, err) || !output_file_check(arena, &own, path, err) ||
        !draft_open(&file, path_parent(arena, path),
                    exists ? output_closed_like(0777, old.st_mode) : 0777, err))
        return false;

    const struct client_plan plan = {strings_split(arena, CLIENT_FILE, " "),
                                     .fds = {-1, file.fd, STDERR_FILENO}};
    return fetch(copy, plan, status_out, err) &&
           (*status_out != STATUS_FINE ||
            draft_commit(&file, path, copy->overwrite ? DRAFT_REPLACE : DRAFT_KEEP, err));
}

/* Only the guest knows which of the two it has, and a client's jail is made for one. */
bool copy_out(struct arena *arena, const struct drive_copy *copy, int *status_out,
              struct error *err)
{
    bool goes_inside = folder_exists(copy->target) || text_ends_with(copy->target, "/");
    const char *path = goes_inside ? path_join(arena, copy->target, copy->name) : copy->target;

    *status_out = CLIENT_STATUS_FOLDER;
    return (!goes_inside || folder_make(copy->target, 0777, err)) &&
           (folder_exists(path) || fetch_file(arena, copy, path, status_out, err)) &&
           (*status_out != CLIENT_STATUS_FOLDER ||
            fetch_folder(arena, copy, path, status_out, err));
}
