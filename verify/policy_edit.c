/* Changing one member of a policy file, and keeping the rest as it is. */
#include "verify/policy_edit.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "verify/json_tree.h"
#include "verify/policy.h"

static bool is_named(const char *item, const struct policy_edit *edit)
{
    return edit->removes_by_prefix ? text_starts_with(item, edit->remove)
                                   : text_equal(item, edit->add ? edit->add : edit->remove);
}

static void write_edited(const cJSON *old, const struct policy_edit *edit, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = JSON_INDENT_ALL};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", POLICY_FORMAT);
    JSON_EACH (member, old)
        if (!text_equal(member->string, edit->member) && !text_equal(member->string, "format"))
            json_put_tree(&json, member->string, member);
    if (edit->add || edit->remove) {
        json_begin_array(&json, edit->member);
        JSON_EACH (item, json_get(old, edit->member))
            if (!is_named(item->valuestring, edit))
                json_put_tree(&json, NULL, item);
        if (edit->add)
            json_put_text(&json, NULL, edit->add);
        json_end_array(&json);
    } else if (edit->value) {
        json_put_raw(&json, edit->member, edit->value);
    }
    json_end_object(&json);
}

bool policy_edit(const char *path, const struct policy_edit *edit, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer edited = {0};
    AUTO_CLOSE int lock = -1;
    const char *folder = path_parent(&arena, path);
    const cJSON *old = NULL;
    struct policy policy;
    struct bytes text;
    char real[PATH_MAX];

    /* Whatever root's umask, every user's launcher must be able to read the system's policy. */
    if (text_equal(path, POLICY_SYSTEM_PATH))
        umask(022);
    if (!folder_make(folder, 0755, err) ||
        !file_lock(path_join(&arena, folder, ".policy.lock"), LOCK_EX, &lock, err) ||
        !policy_read(&arena, path, &text, err))
        return false;
    if (!policy_parse(&arena, text, &policy, err) ||
        (text.data && !json_parse(&arena, text, &old, err)))
        return error_wrap(err, "%s", text_printable(path).s);
    write_edited(old, edit, &edited);
    return policy_parse(&arena, buffer_bytes(&edited), &policy, err) &&
           file_write(realpath(path, real) ? real : path, buffer_bytes(&edited), 0644,
                      DRAFT_REPLACE, err);
}
