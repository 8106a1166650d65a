/* Reads a change set's summary, and makes a tree of its records. */
#include "workspace/change_set.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/json.h"
#include "base/text.h"
#include "guest/wire.h"

static bool parse_survey(struct arena *arena, const cJSON *survey, struct change_summary *summary,
                         struct error *err)
{
    JSON_EACH (item, json_get(survey, "checkouts")) {
        struct changed_checkout *checkout = list_push(arena, &summary->checkouts);

        checkout->commit = json_text(item, "commit");
        if (!json_need_text(item, "path", &checkout->path, err) ||
            !json_need_text(item, "prefix", &checkout->prefix, err))
            return false;
    }
    return json_need_strings(arena, survey, "hooks", &summary->hooks, err);
}

bool change_summary_parse(struct arena *arena, struct bytes text,
                          struct change_summary *summary_out, struct error *err)
{
    const cJSON *root = NULL;

    *summary_out = (struct change_summary){0};
    if (!json_parse(arena, text, &root, err))
        return false;
    summary_out->branch = json_text(root, "branch");
    return json_need_version(root, "format", CHANGE_SET_FORMAT, err) &&
           json_need_text(root, "run", &summary_out->run, err) &&
           json_need_text(root, "name", &summary_out->name, err) &&
           json_need_text(root, "grant", &summary_out->grant, err) &&
           json_need_text(root, "image_name", &summary_out->image_name, err) &&
           json_need_text(root, "folder", &summary_out->folder, err) &&
           json_need_digest(root, "image", &summary_out->image, err) &&
           json_need_digest(root, "digest", &summary_out->digest, err) &&
           json_need_number(root, "time", &summary_out->time, err) &&
           json_need_number(root, "files", &summary_out->files, err) &&
           json_need_number(root, "ignored", &summary_out->ignored, err) &&
           json_need_number(root, "size", &summary_out->size, err) &&
           json_need_bool(root, "whole", &summary_out->is_whole, err) &&
           parse_survey(arena, json_get(root, "survey"), summary_out, err);
}

const char *change_name(const struct path_change *change)
{
    const char *slash = strrchr(change->path, '/');

    return slash ? slash + 1 : change->path;
}

static bool take_record(struct cursor *cursor, struct path_change *change)
{
    struct path_state *before = &change->sides[SIDE_BEFORE], *after = &change->sides[SIDE_AFTER];
    uint64_t before_kind = cursor_little_endian(cursor, 2);
    uint64_t after_kind = cursor_little_endian(cursor, 2);
    uint64_t path_size = cursor_little_endian(cursor, 4);
    uint64_t after_size = cursor_little_endian(cursor, 8);
    uint64_t before_size = cursor_little_endian(cursor, 8);

    change->path = cursor_take(cursor, path_size + 1).data;
    *after = (struct path_state){(enum path_kind)after_kind, cursor_take(cursor, after_size)};
    *before = (struct path_state){(enum path_kind)before_kind, cursor_take(cursor, before_size)};
    return !cursor->overrun && path_size <= WIRE_PATH_MAX &&
           strnlen(change->path, path_size + 1) == path_size && before_kind <= PATH_LINK &&
           after_kind <= PATH_UNMERGED && (path_is_file_or_link(before) || before_size == 0) &&
           (path_is_file_or_link(after) || after_size == 0);
}

/* Beneath the nearest earlier record that holds it, which need not be that of its own folder. */
static void attach(struct change_set *set, struct path_change change)
{
    const struct path_change *items = set->changes.items;

    for (change.parent = set->changes.count - 1; change.parent > 0;
         change.parent = items[change.parent].parent) {
        size_t length = strlen(items[change.parent].path);

        if (strncmp(change.path, items[change.parent].path, length) == 0 &&
            change.path[length] == '/')
            break;
    }
    *list_push(set->arena, &set->changes) = change;
}

static void finish(struct change_set *set)
{
    struct commit_message *messages = set->messages.items;

    for (size_t i = set->changes.count; i-- > 0;) {
        struct path_change *change = &set->changes.items[i];

        change->end = LARGER(change->end, i + 1);
        set->changes.items[change->parent].end =
            LARGER(set->changes.items[change->parent].end, change->end);
    }
    for (size_t i = 0, last = set->messages.count - 1; i < set->messages.count / 2; i++) {
        struct commit_message newer = messages[i];

        messages[i] = messages[last - i];
        messages[last - i] = newer;
    }
    change_set_check(set);
}

bool change_set_parse(struct change_set *set, struct bytes records, struct error *err)
{
    struct cursor cursor = cursor_over(records);
    uint64_t count = 0, paths_size = 0, messages_size = 0;

    *list_push(set->arena, &set->changes) =
        (struct path_change){"", .sides = {{.kind = PATH_FOLDER}, {.kind = PATH_FOLDER}}};
    while (cursor.rest.size > 0) {
        struct path_change change = {0}, *last = &set->changes.items[set->changes.count - 1];
        const struct path_state *after = &change.sides[SIDE_AFTER];

        if (!take_record(&cursor, &change) || ++count > CHANGE_RECORDS_MAX ||
            (paths_size += strlen(change.path)) > CHANGE_PATHS_SIZE_MAX ||
            (after->kind == PATH_MESSAGE &&
             (messages_size += after->content.size) > WIRE_MESSAGES_MAX) ||
            (after->kind < PATH_LOST &&
             !(change_path_is_plain(change.path) && change_path_follows(change.path, last->path))))
            return error_set(err, ERROR_INVALID, "the changes of %s are malformed",
                             set->summary.run);
        if (after->kind == PATH_MESSAGE)
            *list_push(set->arena, &set->messages) =
                (struct commit_message){change.path, after->content};
        else if (after->kind == PATH_LOST && *last->path && text_equal(change.path, last->path))
            last->refusal = CHANGE_IS_LOST;
        else if (after->kind == PATH_LOST)
            *list_push(set->arena, &set->lost) = (struct lost_path){change.path, CHANGE_IS_LOST};
        else if (after->kind == PATH_IGNORED)
            left_out_add(set, change.path);
        else if (after->kind == PATH_INDEX)
            left_out_check(set, change.path, after->content);
        else if (after->kind == PATH_MOVED)
            left_out_moved(set, change.path);
        else if (after->kind == PATH_UNMERGED)
            left_out_unmerged(set, change.path);
        else
            attach(set, change);
    }
    finish(set);
    return true;
}

bool change_set_read(struct change_set *set, int records, struct error *err)
{
    struct stat status;

    if (fstat(records, &status) < 0)
        return error_system(err, "can't read the changes");

    size_t size = (size_t)status.st_size;
    struct bytes mapped = {size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, records, 0) : "", size};
    if (mapped.data == MAP_FAILED)
        return error_system(err, "can't read the changes");

    struct digest found = digest_of(mapped);
    if (!digest_equal(&found, &set->summary.digest))
        return error_set(
            err, ERROR_INVALID, "the changes of %s are damaged: recorded as %s, found %s",
            set->summary.run, digest_text(&set->summary.digest).s, digest_text(&found).s);
    return change_set_parse(set, mapped, err);
}
