/* From the stepper's records to a log, a tree and an ending. */
#include "builder/machine/answer.h"

#include <string.h>

#include "base/cursor.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/tree/unpack.h"

void machine_answer_free(struct machine_answer *answer)
{
    buffer_free(&answer->gathered);
}

static bool refuse(struct error *err)
{
    return error_set(err, ERROR_INVALID, "its microVM sent something that no step leaves");
}

static bool is_streamed(const struct step_record *record)
{
    return record->kind == RECORD_FILE || record->kind == RECORD_LOG;
}

static bool is_entry(const struct step_record *record)
{
    return record->kind <= RECORD_SPECIAL;
}

/* How many bytes of the current record are gathered before it is acted on. */
static size_t gathered_size(const struct machine_answer *answer)
{
    const struct step_record *record = &answer->last;

    if (answer->gathered.size < sizeof *record)
        return sizeof *record;
    return sizeof *record + record->name_size + (is_streamed(record) ? 0 : record->content_size);
}

static bool is_well_formed(const struct step_record *record)
{
    uint64_t content_max = record->kind == RECORD_LINK ? TREE_PATH_MAX : 0;

    if (record->name_size > RECORD_NAME_MAX ||
        (!is_streamed(record) && record->content_size > content_max))
        return false;
    if (record->kind == RECORD_STOPPED)
        return record->number < STOP_COUNT;
    if (record->kind == RECORD_LINK || record->kind == RECORD_LOG)
        return record->content_size > 0;
    return is_entry(record) || record->kind == RECORD_ENDED;
}

/* Holes and hard links take no room in the guest, and would take it here. */
static bool take_head(struct machine_answer *answer, struct error *err)
{
    struct step_record *record = &answer->last;

    memcpy(record, answer->gathered.data, sizeof *record);
    if (!is_well_formed(record))
        return refuse(err);
    answer->content_left = is_streamed(record) ? record->content_size : 0;
    if (!is_entry(record))
        return true;

    uint64_t cost = ANSWER_ENTRY_SIZE + record->name_size;
    if (answer->room < cost || answer->room - cost < record->content_size) {
        error_set(err, ERROR_INVALID, "it left more in /out than its ceiling on scratch");
        return error_help(err, "holes and hard links count in full; `--step-limit scratch=SIZE` "
                               "sets that ceiling");
    }
    answer->room -= cost + record->content_size;
    return true;
}

static bool take_text(struct arena *arena, struct cursor *cursor, uint64_t size,
                      const char **text_out, struct error *err)
{
    struct bytes bytes = cursor_take(cursor, size);

    *text_out = arena_copy(arena, bytes.data, bytes.size);
    return strlen(*text_out) == size || refuse(err);
}

static bool take_entry(struct machine_answer *answer, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct step_record *record = &answer->last;
    struct cursor cursor = cursor_over(buffer_bytes(&answer->gathered));
    struct node node = node_folder(NULL);
    const char *path = NULL, *target = NULL;

    cursor_take(&cursor, sizeof *record);
    if (!take_text(&scratch, &cursor, record->name_size, &path, err) ||
        !tree_clean_path(&scratch, path, &path, err))
        return false;
    /* Parents are sent first. Making them here would turn one record into a thousand entries. */
    if (tree_find(answer->out, path) || !tree_find(answer->out, path_parent(&scratch, path)))
        return refuse(err);
    if (answer->out->count == UNPACK_ENTRIES_MAX)
        return error_set(err, ERROR_INVALID, "it left over %d files in /out", UNPACK_ENTRIES_MAX);
    if (record->kind == RECORD_SPECIAL)
        return error_set(
            err, ERROR_INVALID,
            "/out%s is a device, pipe or socket, and a root holds only files, folders and links",
            text_printable(path).s);
    if (record->kind == RECORD_FILE)
        node = spool_finish(answer->spool, 0, NULL);
    if (record->kind == RECORD_LINK) {
        if (!take_text(answer->out->arena, &cursor, record->content_size, &target, err))
            return false;
        node = node_link(target, NULL);
    }
    node.mode = record->kind == RECORD_LINK ? 0777 : record->number & 07777U;
    return tree_add(answer->out, path, &node, 0, err);
}

/* Takes as much as belongs to one part of a record, which is at least a byte. */
static bool take_part(struct machine_answer *answer, struct cursor *cursor, struct error *err)
{
    size_t lacking = gathered_size(answer) - answer->gathered.size;
    struct bytes part =
        cursor_take(cursor, SMALLER(cursor->rest.size, lacking ? lacking : answer->content_left));

    if (lacking) {
        buffer_append(&answer->gathered, part.data, part.size);
        return answer->gathered.size != sizeof answer->last || take_head(answer, err);
    }
    answer->content_left -= part.size;
    return answer->last.kind == RECORD_LOG ? step_log_add(answer->log, part, err)
                                           : spool_write(answer->spool, part.data, part.size, err);
}

bool machine_answer_add(void *context, const void *data, size_t size, struct error *err)
{
    struct machine_answer *answer = context;
    struct cursor cursor = cursor_over((struct bytes){data, size});

    while (cursor.rest.size > 0) {
        if (answer->has_ended)
            return refuse(err);
        if (!take_part(answer, &cursor, err))
            return false;
        if (answer->gathered.size < gathered_size(answer) || answer->content_left > 0)
            continue;
        if (is_entry(&answer->last) && !take_entry(answer, err))
            return false;
        answer->has_ended = answer->last.kind >= RECORD_ENDED;
        buffer_clear(&answer->gathered);
    }
    return true;
}
