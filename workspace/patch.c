/* Writes git's headers and binary patches. libgit2 finds the hunks. */
#include "workspace/patch.h"

#include <git2.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

/* Comparing takes some 100 bytes for each line, and a line may be one byte. */
#define TEXT_SIZE_MAX (4 * MIB)

/* A line of a binary patch holds this many bytes at most. */
#define BINARY_LINE_SIZE 52

static const struct path_state nothing = {PATH_ABSENT, {"", 0}};

void patch_append_lines(struct buffer *out, const char *indent, struct bytes text)
{
    for (size_t at = 0, end = 0; at < text.size; at = end + 1) {
        if (at == 0 || text.data[at - 1] == '\n')
            buffer_append_text(out, indent);
        for (end = at; end < text.size && text.data[end] != '\n' && text.data[end] != '\t';)
            end++;

        bool is_tab = end < text.size && text.data[end] == '\t';
        size_t returns = !is_tab && end > at && end < text.size && text.data[end - 1] == '\r';
        text_append_printable(out, text.data + at, end - at - returns);
        buffer_append_text(out, is_tab ? "\t" : (returns ? "\r\n" : "\n"));
        if (is_tab && end + 1 == text.size)
            buffer_append_text(out, "\n");
    }
}

static bool is_text(enum patch_purpose purpose, struct bytes content)
{
    AUTO_BUFFER struct buffer shown = {0};

    if (content.size > TEXT_SIZE_MAX || memchr(content.data, '\0', content.size))
        return content.size == 0;
    if (purpose == PATCH_FOR_READING || content.size == 0)
        return true;
    patch_append_lines(&shown, "", content);
    return shown.size == content.size + (content.data[content.size - 1] != '\n');
}

/* Git reads a name in quotes as C would. People are spared that for other scripts' letters. */
static const char *quote(struct arena *arena, enum patch_purpose purpose, const char *name)
{
    AUTO_BUFFER struct buffer out = {0};

    if (purpose == PATCH_FOR_READING) {
        text_append_printable(&out, name, strlen(name));
        return arena_text(arena, buffer_text(&out));
    }
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        buffer_printf(&out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%03o" : "%c",
                      *at);
    return out.size == strlen(name) && !strchr(name, ' ') ? name
                                                          : arena_printf(arena, "\"%s\"", out.data);
}

static const char *mode_of(const struct path_state *state)
{
    return state->kind == PATH_LINK ? "120000"
                                    : (state->kind == PATH_EXECUTABLE ? "100755" : "100644");
}

static void write_id(FILE *out, const struct path_state *state)
{
    git_oid id = {0};

    if (state->kind != PATH_ABSENT)
        git_odb_hash(&id, state->content.data, state->content.size, GIT_OBJECT_BLOB);
    for (size_t i = 0; i < 20; i++)
        fprintf(out, "%02x", id.id[i]);
}

static void write_binary_line(FILE *out, const unsigned char *data, size_t size)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "!#$%&()*+-;<=>?@^_`{|}~";

    /* Its size is a letter: A to Z, and then a to z. */
    fputc(digits[9 + size], out);
    for (size_t at = 0; at < size; at += 4) {
        uint32_t word = 0;
        char group[5];

        for (size_t i = at; i < at + 4; i++)
            word = word << 8 | (i < size ? data[i] : 0);
        for (size_t i = sizeof group; i-- > 0; word /= 85)
            group[i] = digits[word % 85];
        fwrite(group, 1, sizeof group, out);
    }
    fputc('\n', out);
}

static bool write_literal(FILE *out, struct bytes content, struct error *err)
{
    z_stream stream = {.next_in = (const Bytef *)content.data};
    unsigned char line[BINARY_LINE_SIZE];
    int state = deflateInit(&stream, Z_BEST_SPEED);

    fprintf(out, "literal %zu\n", content.size);
    while (state == Z_OK) {
        size_t left = content.size - stream.total_in;

        stream.avail_in = (uInt)SMALLER(left, GIB);
        stream.next_out = line;
        stream.avail_out = sizeof line;
        state = deflate(&stream, left > GIB ? Z_NO_FLUSH : Z_FINISH);
        if (stream.avail_out < sizeof line)
            write_binary_line(out, line, sizeof line - stream.avail_out);
    }
    deflateEnd(&stream);
    fputc('\n', out);
    return state == Z_STREAM_END ||
           error_set(err, ERROR_FAILED, "can't compress a file for the patch");
}

static int write_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *out)
{
    (void)delta;
    fprintf(out, "@@ -%d,%d +%d,%d @@\n", hunk->old_start, hunk->old_lines, hunk->new_start,
            hunk->new_lines);
    return 0;
}

static int write_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                      const git_diff_line *line, void *out)
{
    AUTO_BUFFER struct buffer shown = {0};

    (void)delta;
    (void)hunk;
    if (strchr(" +-", line->origin))
        patch_append_lines(&shown, (char[]){line->origin, '\0'},
                           (struct bytes){line->content, line->content_len});
    else
        buffer_append_text(&shown, "\\ No newline at end of file\n");
    fputs(buffer_text(&shown), out);
    return 0;
}

static bool write_hunks(FILE *out, struct bytes before, struct bytes after, struct error *err)
{
    git_diff_options options;

    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
    return git_diff_buffers(before.data, before.size, NULL, after.data, after.size, NULL, &options,
                            NULL, NULL, write_hunk, write_line, out) == 0 ||
           error_set(err, ERROR_FAILED, "can't compare two files");
}

static void write_modes(FILE *out, const struct path_state *before, const struct path_state *after)
{
    if (before->kind == PATH_ABSENT)
        fprintf(out, "new file mode %s\n", mode_of(after));
    else if (after->kind == PATH_ABSENT)
        fprintf(out, "deleted file mode %s\n", mode_of(before));
    else if (before->kind != after->kind)
        fprintf(out, "old mode %s\nnew mode %s\n", mode_of(before), mode_of(after));
}

static bool write_file(FILE *out, enum patch_purpose purpose, const char *path,
                       const struct path_state *before, const struct path_state *after,
                       struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *old_name = quote(&arena, purpose, arena_printf(&arena, "a/%s", path));
    const char *new_name = quote(&arena, purpose, arena_printf(&arena, "b/%s", path));
    bool is_same = before->content.size == after->content.size &&
                   memcmp(before->content.data, after->content.data, after->content.size) == 0;

    if (is_same && before->kind == after->kind)
        return true;
    fprintf(out, "diff --git %s %s\n", old_name, new_name);
    write_modes(out, before, after);
    if (is_same)
        return true;
    if (purpose == PATCH_FOR_GIT) {
        fputs("index ", out);
        write_id(out, before);
        fputs("..", out);
        write_id(out, after);
        fprintf(out, before->kind == after->kind ? " %s\n" : "\n", mode_of(after));
    }
    if (is_text(purpose, before->content) && is_text(purpose, after->content)) {
        fprintf(out, "--- %s\n+++ %s\n", before->kind ? old_name : "/dev/null",
                after->kind ? new_name : "/dev/null");
        return write_hunks(out, before->content, after->content, err);
    }
    if (purpose == PATCH_FOR_READING) {
        fprintf(out, "binary, or too large to show: %zu bytes before, %zu after\n",
                before->content.size, after->content.size);
        return true;
    }
    fputs("GIT binary patch\n", out);
    return write_literal(out, after->content, err) && write_literal(out, before->content, err);
}

/* To git there are no folders, and a file that becomes a link is removed and made anew. */
bool patch_write(FILE *out, enum patch_purpose purpose, const char *prefix,
                 const struct path_change *change, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = arena_printf(&arena, "%s%s", prefix, change->path);
    const struct path_state *before = &change->sides[SIDE_BEFORE],
                            *after = &change->sides[SIDE_AFTER];

    before = path_is_file_or_link(before) ? before : &nothing;
    after = path_is_file_or_link(after) ? after : &nothing;
    if ((before->kind == PATH_LINK) == (after->kind == PATH_LINK))
        return write_file(out, purpose, path, before, after, err);
    return write_file(out, purpose, path, before, &nothing, err) &&
           write_file(out, purpose, path, &nothing, after, err);
}
