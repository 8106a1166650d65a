/* Where checkpoints lie, and opening one. */
#include "launch/snapshot/checkpoint.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "verify/plan.h"

bool checkpoint_list(struct arena *arena, const char *folder, const char *run,
                     struct checkpoint_files *files, struct error *err)
{
    struct strings names;

    if (!folder_list(arena, folder, &names, err))
        return err->system_errno == ENOENT;
    LIST_EACH (name, &names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;

        if (!text_ends_with(*name, CHECKPOINT_SUFFIX) || lstat(path, &status) < 0)
            continue;
        *list_push(arena, files) = (struct checkpoint_file){
            .id = arena_copy(arena, *name, strlen(*name) - strlen(CHECKPOINT_SUFFIX)),
            .path = path,
            .run = run,
            .size = (uint64_t)status.st_size,
            .made = (uint64_t)(status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000),
        };
    }
    return true;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    vault_close(&checkpoint->vault);
    fd_close(&checkpoint->fd);
}

bool checkpoint_key(const char *id, struct vault_key *key_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    return vault_key_for(arena_printf(&arena, "checkpoint %s", id), key_out, err);
}

bool checkpoint_key_in_run(const struct order *run, const char *id, struct vault_key *key_out,
                           struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    return checkpoint_key(arena_printf(&arena, "%s %s", id, digest_hex(&run->secret).s), key_out,
                          err);
}

static bool locate(struct arena *arena, const char *id, const struct order *run,
                   const char **path_out, struct vault_key *key_out, struct error *err)
{
    const char *name = arena_printf(arena, "%s" CHECKPOINT_SUFFIX, id);
    const char *folder = run ? json_text(run->json, "folder") : NULL;

    if (plan_name_is_valid(id) && folder && file_exists(*path_out = path_join(arena, folder, name)))
        return checkpoint_key_in_run(run, id, key_out, err);
    if (!home_path(arena, HOME_STATE, path_join(arena, CHECKPOINT_FOLDER, name), path_out, err))
        return false;
    if (plan_name_is_valid(id) && file_exists(*path_out))
        return checkpoint_key(id, key_out, err);
    error_set(err, ERROR_MISSING, "%s checkpoint \"%s\"",
              run ? "this run has no" : "there is no kept", text_printable(id).s);
    return error_help(err, "see `hutch checkpoint --list`");
}

bool checkpoint_open(struct arena *arena, const char *id, const struct order *run,
                     struct checkpoint *checkpoint, struct error *err)
{
    AUTO_VAULT_KEY struct vault_key key;
    struct vault_piece note;
    const char *path = NULL;
    uint64_t size = 0;

    if (!locate(arena, id, run, &path, &key, err))
        return false;
    return (file_open(path, &checkpoint->fd, &size, err) &&
            vault_open(&checkpoint->vault, checkpoint->fd, &key, err) &&
            vault_next(&checkpoint->vault, &note, err) &&
            json_parse(arena, note.content, &checkpoint->note, err) &&
            json_need_object(checkpoint->note, "order", &checkpoint->order, err)) ||
           error_wrap(err, "the checkpoint %s", id);
}
