/* A step's output: kept in a file, searched for progress, and quoted when the step fails. */
#include "builder/hermetic/log.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define TAIL_LINES 20
#define TAIL_SIZE 3000           /* of struct error's message, which also needs room for context */
#define LINE_SIZE_MAX (64 * KIB) /* a longer line is passed on in pieces */

void step_log_free(struct step_log *log)
{
    buffer_free(&log->line);
    buffer_free(&log->recent);
}

static bool take_progress(struct step_log *log)
{
    AUTO_ARENA struct arena arena = {0};
    const char *line = buffer_text(&log->line);
    uint64_t done, total;

    if (!text_starts_with(line, "progress "))
        return false;
    struct strings words = strings_split(&arena, line, " \n");
    if (words.count != 3 || !text_to_number(words.items[1], &done) ||
        !text_to_number(words.items[2], &total))
        return false;
    log->done = done;
    log->total = total;
    return true;
}

static void end_line(struct step_log *log, struct buffer *kept)
{
    if (!take_progress(log))
        buffer_append(kept, buffer_text(&log->line), log->line.size);
    buffer_clear(&log->line);
}

bool step_log_add(struct step_log *log, struct bytes output, struct error *err)
{
    AUTO_BUFFER struct buffer kept = {0};

    log->size += output.size;
    if (log->size > LOG_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "it printed more than %s", units_size(LOG_SIZE_MAX).s);
    if (output.size == 0)
        end_line(log, &kept);
    for (size_t at = 0; at < output.size;) {
        const char *newline = memchr(output.data + at, '\n', output.size - at);
        size_t end = newline ? (size_t)(newline - output.data) + 1 : output.size;

        buffer_append(&log->line, output.data + at, end - at);
        if (newline || log->line.size > LINE_SIZE_MAX)
            end_line(log, &kept);
        at = end;
    }

    buffer_append(&log->recent, buffer_text(&kept), kept.size);
    if (log->recent.size > TAIL_SIZE)
        buffer_consume(&log->recent, log->recent.size - TAIL_SIZE);
    return fd_write(log->fd, buffer_text(&kept), kept.size, err) ||
           error_wrap(err, "can't write its log");
}

void step_log_quote(struct bytes output, struct buffer *out)
{
    AUTO_BUFFER struct buffer tail = {0};
    const char *text = output.data;
    size_t lines = 0;

    for (size_t at = 0; at < output.size; lines++) {
        const char *newline = memchr(text + at, '\n', output.size - at);
        size_t end = newline ? (size_t)(newline - text) : output.size;

        buffer_append_text(&tail, "\n");
        text_append_printable(&tail, text + at, end - at);
        at = end + 1;
    }

    const char *start = buffer_text(&tail);
    for (; lines > TAIL_LINES || (lines > 1 && strlen(start) > TAIL_SIZE); lines--)
        start = strchrnul(start + 1, '\n');
    buffer_append(out, start, SMALLER(strlen(start), TAIL_SIZE));
}

void step_log_tail(const struct step_log *log, struct buffer *out)
{
    step_log_quote(buffer_bytes(&log->recent), out);
}
