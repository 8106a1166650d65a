/* Takes a packed file or folder from a guest, who is taken to be hostile. */
#include "cli/client/packed.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/disks/reserved_name.h"

#define broken(...) error_set(err, ERROR_INVALID, "the guest sent " __VA_ARGS__)

static void tell(const struct output_notice *notice)
{
    struct printable path = text_printable(notice->path);

    if (notice->fate == OUTPUT_RENAMED)
        message_note("%s exists, so the guest's is %s; --overwrite replaces files", path.s,
                     text_printable(notice->note).s);
    else if (notice->fate == OUTPUT_SPECIAL)
        message_note("%s is left out: it is a pipe or a socket", path.s);
    else
        message_note("%s is not copied: %s", path.s, text_printable(notice->note).s);
}

/* The run's `output` limit bounds the size. */
void packed_expect_folder(struct packed_tree *tree, struct outputs *outputs, char **words)
{
    static struct arena arena;
    struct output *output = &outputs->grants[0];

    tree->outputs = outputs;
    outputs->active = 1;
    outputs->overwrite = text_equal(words[0], "overwrite");
    outputs->tag = words[1];
    outputs->tell = tell;
    output->granted = (struct worker_output){true, true, UNITS_MAX, PLAN_FILES_MAX};
    output->host_path = words[2];
    for (words += 3; *words; words++)
        *list_push(&arena, &output->places) = (struct output_place){
            (enum worker_place_kind)(*words)[0], reserved_fold(&arena, *words + 1)};
}

static bool begin_file(struct packed_tree *tree, const struct wire_entry *entry, struct error *err)
{
    struct stat status;

    tree->is_folder = entry->kind == WIRE_ENTRY_FOLDER;
    if (entry->kind != WIRE_ENTRY_FILE && entry->kind != WIRE_ENTRY_EXECUTABLE)
        return error_set(err, ERROR_INVALID, "it is neither a regular file nor a folder");
    tree->remaining = entry->size;

    mode_t mode = output_closed_like(entry->kind == WIRE_ENTRY_FILE ? 0666 : 0777, entry->mode);
    return (fstat(tree->file, &status) == 0 && fchmod(tree->file, status.st_mode & mode) == 0) ||
           error_system(err, "can't set the file's mode");
}

static bool take_entry(struct packed_tree *tree, struct bytes payload, struct error *err)
{
    struct cursor cursor = cursor_over(payload);
    struct wire_entry entry = output_read_entry(&cursor);
    bool is_top = !tree->has_top;

    tree->has_top = true;
    if (cursor.overrun || is_top != (cursor.rest.size == 0) || (!is_top && !tree->outputs))
        return broken("a malformed entry");
    if (!tree->outputs)
        return begin_file(tree, &entry, err);
    if (is_top)
        return entry.kind == WIRE_ENTRY_FOLDER ||
               error_set(err, ERROR_INVALID, "%s is a folder, and what the guest has is not",
                         text_printable(tree->outputs->grants[0].host_path).s);
    return outputs_begin(tree->outputs, 0, &entry, cursor.rest, err);
}

static bool take_content(struct packed_tree *tree, struct bytes content, struct error *err)
{
    if (content.size == 0)
        return broken("an empty piece of a file");
    if (tree->outputs)
        return outputs_continue(tree->outputs, content, err);
    if (content.size > tree->remaining)
        return broken("more of a file than it had announced");
    tree->remaining -= content.size;
    return fd_write(tree->file, content.data, content.size, err);
}

bool packed_take(void *context, struct bytes data, struct error *err)
{
    struct packed_tree *tree = context;
    struct frame frame;

    wire_add(&tree->pieces, data);
    for (bool is_found = true; wire_next(&tree->pieces, &frame, &is_found, err);) {
        if (!is_found)
            return true;
        if (frame.type != WIRE_ENTRY && frame.type != WIRE_CONTENT)
            return broken("a frame of type %u among its files", frame.type);
        if (!(frame.type == WIRE_ENTRY ? take_entry : take_content)(tree, frame.payload, err))
            return false;
    }
    return false;
}

bool packed_finish(struct packed_tree *tree, struct error *err)
{
    bool is_whole =
        tree->has_top && tree->remaining == 0 && tree->pieces.taken == tree->pieces.received.size;

    wire_free(&tree->pieces);
    if (tree->outputs)
        outputs_finish(tree->outputs);
    if (!is_whole)
        return broken("only a part of it");

    uint64_t lost = tree->outputs ? tree->outputs->totals.fates[0][OUTPUT_LOST] : 0;
    return lost == 0 || error_set(err, ERROR_FAILED, "%" PRIu64 " of its entries %s not copied",
                                  lost, lost == 1 ? "was" : "were");
}
