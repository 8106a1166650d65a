/* Orders a change set for a reviewer, and writes it in each format. */
#include "workspace/review.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "workspace/patch.h"

#define CUT_SHORT \
    "The guest's report broke off or its disk failed, so any other change may be missing."

/* More would bury the changes. */
#define IGNORED_SHOWN_MAX 20

struct review_line {
    const char *path;
    const struct path_change *change; /* NULL for one that did not come back */
    const char *note;                 /* its risk, or why it did not; or NULL */
    const char *renamed_from;
    bool was_renamed; /* it is the deletion in a rename */
};

struct review_lines LIST_OF(struct review_line);

struct review {
    struct arena arena;
    const struct change_set *set;
    FILE *out;
    struct review_lines risky, others, missing;
    struct strings ignored; /* the first of those that are not missing */
    size_t more_ignored;
};

static const char *const kind_names[] = {NULL, "folder", "file", "executable", "link"};

/* A folder that is added or deleted shows in its files, unless it has none. */
static bool is_worth_a_line(const struct change_set *set, size_t position)
{
    const struct path_change *change = &set->changes.items[position];

    return path_is_file_or_link(&change->sides[SIDE_BEFORE]) ||
           path_is_file_or_link(&change->sides[SIDE_AFTER]) ||
           (path_has_changed(change) && change->end == position + 1);
}

/* The same for two files only if one could be the other under a new name. NULL if it can't be. */
static const char *rename_key(struct arena *arena, const struct path_change *change,
                              enum change_side side)
{
    const struct path_state *state = &change->sides[side];

    if (change->sides[side == SIDE_BEFORE ? SIDE_AFTER : SIDE_BEFORE].kind != PATH_ABSENT ||
        state->content.size == 0)
        return NULL;

    struct digest digest = digest_of(state->content);
    return arena_printf(arena, "%d %s", state->kind, digest_hex(&digest).s);
}

/* A file that gets a risky name is shown whole, wherever it came from. */
static void pair_renames(struct review *review)
{
    struct map deleted = {0};
    const char *key = NULL;

    LIST_EACH (line, &review->others)
        if ((key = rename_key(&review->arena, line->change, SIDE_BEFORE)))
            map_put(&review->arena, &deleted, key, line);
    LIST_EACH (line, &review->others) {
        key = deleted.count ? rename_key(&review->arena, line->change, SIDE_AFTER) : NULL;

        struct review_line *source = key ? map_get(&deleted, key) : NULL;
        if (source && !source->was_renamed) {
            source->was_renamed = true;
            line->renamed_from = source->path;
        }
    }
}

static void sort_out(struct review *review)
{
    const struct change_set *set = review->set;

    for (size_t i = 1; i < set->changes.count; i = change_next(set, i)) {
        const struct path_change *change = &set->changes.items[i];

        if (change->refusal) {
            *list_push(&review->arena, &review->missing) =
                (struct review_line){change->path, .note = change->refusal};
        } else if (is_worth_a_line(set, i)) {
            const char *risk = change_risk(set, change);
            struct review_lines *lines = risk ? &review->risky : &review->others;

            *list_push(&review->arena, lines) =
                (struct review_line){change->path, change, .note = risk};
        }
    }
    LIST_EACH (lost, &set->lost)
        *list_push(&review->arena, &review->missing) =
            (struct review_line){lost->path, .note = lost->cause};
    LIST_EACH (ignored, &set->ignored) {
        if (!ignored->is_work && review->ignored.count < IGNORED_SHOWN_MAX)
            *list_push(&review->arena, &review->ignored) = ignored->path;
        else
            review->more_ignored += !ignored->is_work;
    }
    pair_renames(review);
}

static const char *verb_of(const struct review_line *line)
{
    if (line->renamed_from)
        return "renamed";
    if (line->change->sides[SIDE_BEFORE].kind == PATH_ABSENT)
        return "added";
    return line->change->sides[SIDE_AFTER].kind == PATH_ABSENT ? "deleted" : "modified";
}

static void append_shown(struct buffer *out, const char *text)
{
    text_append_printable(out, text, strlen(text));
}

static void append_line(struct buffer *out, const struct review_line *line)
{
    const struct path_state *sides = line->change ? line->change->sides : NULL;

    if (sides)
        buffer_printf(out, "%-9s", verb_of(line));
    if (line->renamed_from) {
        append_shown(out, line->renamed_from);
        buffer_append_text(out, " -> ");
    }
    append_shown(out, *line->path ? line->path : ".");
    if (sides && sides[SIDE_AFTER].kind != sides[SIDE_BEFORE].kind && !line->renamed_from) {
        enum path_kind before = sides[SIDE_BEFORE].kind, after = sides[SIDE_AFTER].kind;

        if (before && after)
            buffer_printf(out, " (%s, was %s)", kind_names[after], kind_names[before]);
        else if (LARGER(before, after) != PATH_FILE)
            buffer_printf(out, " (%s)", kind_names[LARGER(before, after)]);
    }
    buffer_printf(out, "%s%s\n", line->note ? ": " : "", line->note ? line->note : "");
}

/* Every line of a guest's is indented, so none can pass for a heading or for a part of the patch.
 */
static void write_lines(const struct review *review, const char *margin, const char *heading,
                        const struct review_lines *lines)
{
    AUTO_BUFFER struct buffer text = {0};

    if (lines->count)
        fprintf(review->out, "%s%s\n", margin, heading);
    LIST_EACH (line, lines) {
        buffer_clear(&text);
        append_line(&text, line);
        if (!line->was_renamed)
            fprintf(review->out, "%s  %s", margin, text.data);
    }
}

static void write_warnings(const struct review *review, const char *margin)
{
    write_lines(
        review, margin,
        "These could run code on this machine or in its CI. Read them first:", &review->risky);
    write_lines(review, margin, "These did not come back:", &review->missing);
    if (!review->set->summary.is_whole)
        fprintf(review->out, "%s" CUT_SHORT "\n", margin);
}

static bool write_diffs(const struct review *review, enum patch_purpose purpose, const char *prefix,
                        struct error *err)
{
    const struct review_lines *both[] = {&review->risky, &review->others};

    for (size_t i = 0; i < COUNT_OF(both); i++)
        LIST_EACH (line, both[i])
            if ((purpose == PATCH_FOR_GIT || !(line->renamed_from || line->was_renamed)) &&
                !patch_write(review->out, purpose, prefix, line->change, err))
                return false;
    return true;
}

static void write_ignored(const struct review *review)
{
    if (review->ignored.count)
        fputs("These are new and ignored, and were left out:\n", review->out);
    LIST_EACH (path, &review->ignored)
        fprintf(review->out, "  %s\n", text_printable(*path).s);
    if (review->more_ignored)
        fprintf(review->out, "So were %s%zu more.\n",
                review->set->has_unnamed_ignored ? "over " : "", review->more_ignored);
}

static bool write_text(const struct review *review, struct error *err)
{
    const struct change_summary *summary = &review->set->summary;
    bool has_changes = review->risky.count + review->others.count > 0;

    fprintf(review->out, "%s %s in %s\n", summary->run,
            has_changes ? "made these changes" : "has no changes",
            text_printable(summary->folder).s);
    write_warnings(review, "");
    write_lines(review, "", review->risky.count ? "Other changes:" : "Changes:", &review->others);
    write_ignored(review);
    LIST_EACH (message, &review->set->messages) {
        AUTO_BUFFER struct buffer text = {0};

        patch_append_lines(&text, "  | ", message->text);
        fprintf(review->out, "A commit of the guest's%s%s:\n%s", *message->checkout ? ", in " : "",
                text_printable(message->checkout).s, buffer_text(&text));
    }
    fputs(has_changes ? "\n" : "", review->out);
    return write_diffs(review, PATCH_FOR_READING, "", err);
}

/* Git takes paths from the top of the checkout, and passes over all before the first diff. */
static bool write_patch(struct review *review, struct error *err)
{
    const char *prefix = change_summary_prefix(&review->set->summary);

    write_warnings(review, "# ");
    return write_diffs(review, PATCH_FOR_GIT,
                       arena_printf(&review->arena, "%s%s", prefix, *prefix ? "/" : ""), err);
}

/* JSON lets characters stand that a terminal acts on. Their escapes are JSON's too, but for DEL's.
 */
static void flush_json(const struct review *review, struct json_writer *json)
{
    AUTO_BUFFER struct buffer shown = {0};

    for (const char *at = buffer_text(json->out); *at; at += *at != '\0') {
        size_t length = strcspn(at, "\n\177");

        text_append_printable(&shown, at, length);
        at += length;
        buffer_append_text(&shown, *at == '\177' ? "\\u007f" : (*at ? "\n" : ""));
    }
    fputs(buffer_text(&shown), review->out);
    buffer_clear(json->out);
}

static void put_lines(const struct review *review, struct json_writer *json,
                      const struct review_lines *lines)
{
    LIST_EACH (line, lines) {
        if (line->was_renamed)
            continue;
        json_begin_object(json, NULL);
        json_put_text(json, "path", line->path);
        if (line->change) {
            const struct path_state *sides = line->change->sides;

            json_put_text(json, "change", verb_of(line));
            json_put_text(json, "from", line->renamed_from);
            json_put_text(json, "before", kind_names[sides[SIDE_BEFORE].kind]);
            json_put_text(json, "after", kind_names[sides[SIDE_AFTER].kind]);
            json_put_number(json, "size", sides[SIDE_AFTER].content.size);
        }
        json_put_text(json, line->change ? "risk" : "cause", line->note);
        json_end_object(json);
        flush_json(review, json);
    }
}

static void write_json(const struct review *review, bool is_whole)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 2};
    const struct change_summary *summary = &review->set->summary;

    json_begin_object(&json, NULL);
    json_put_text(&json, "run", summary->run);
    json_put_digest(&json, "image", &summary->image);
    json_put_text(&json, "grant", summary->grant);
    json_put_text(&json, "folder", summary->folder);
    json_put_digest(&json, "digest", &summary->digest);
    json_put_bool(&json, "whole", is_whole);
    json_begin_array(&json, "changes");
    put_lines(review, &json, &review->risky);
    put_lines(review, &json, &review->others);
    json_end_array(&json);
    json_begin_array(&json, "missing");
    put_lines(review, &json, &review->missing);
    json_end_array(&json);
    json_put_strings(&json, "ignored", &review->ignored);
    json_put_number(&json, "more_ignored", review->more_ignored);
    json_begin_array(&json, "commits");
    LIST_EACH (message, &review->set->messages) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "checkout", message->checkout);
        json_put_bytes(&json, "message", message->text);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    flush_json(review, &json);
}

bool review_write(FILE *out, const char *format, const struct change_set *set, bool *is_whole_out,
                  struct error *err)
{
    struct review review = {.set = set, .out = out};
    bool is_written = true;

    sort_out(&review);
    *is_whole_out = set->summary.is_whole && review.missing.count == 0;
    if (text_equal(format, "json"))
        write_json(&review, *is_whole_out);
    else
        is_written =
            text_equal(format, "patch") ? write_patch(&review, err) : write_text(&review, err);
    arena_free(&review.arena);
    return is_written &&
           ((fflush(out) == 0 && !ferror(out)) || error_system(err, "can't print the changes"));
}
