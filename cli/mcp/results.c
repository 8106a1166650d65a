/* What a model is told of a tool's work: text that fits its context, and images. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/mcp/server.h"
#include "verify/base64.h"

void clip_add(struct mcp_clip *clip, struct bytes data)
{
    size_t first = SMALLER(data.size, MCP_CLIP_SIZE - clip->head.size);

    buffer_append(&clip->head, data.data, first);
    buffer_append(&clip->tail, data.data + first, data.size - first);
    if (clip->tail.size > MCP_CLIP_SIZE)
        buffer_consume(&clip->tail, clip->tail.size - MCP_CLIP_SIZE);
    clip->size += data.size;
}

void clip_show(const struct mcp_clip *clip, struct buffer *out)
{
    uint64_t cut = clip->size - clip->head.size - clip->tail.size;

    buffer_append(out, clip->head.data, clip->head.size);
    if (cut > 0)
        buffer_printf(out, "\n[hutch: %" PRIu64 " bytes are cut here]\n", cut);
    buffer_append(out, clip->tail.data, clip->tail.size);
}

void clip_free(struct mcp_clip *clip)
{
    buffer_free(&clip->head);
    buffer_free(&clip->tail);
}

static void end_line(struct buffer *text)
{
    if (text->size > 0 && text->data[text->size - 1] != '\n')
        buffer_append_text(text, "\n");
}

void mcp_add_note(struct mcp_job *job, const char *format, ...)
{
    va_list arguments;

    end_line(&job->text);
    buffer_append_text(&job->text, "[hutch: ");
    va_start(arguments, format);
    buffer_vprintf(&job->text, format, arguments);
    va_end(arguments);
    buffer_append_text(&job->text, "]");
}

void mcp_add_streams(struct mcp_job *job)
{
    for (unsigned type = CALL_STDOUT; type <= CALL_NOTE; type++) {
        const struct mcp_clip *clip = &job->clips[type - CALL_STDOUT];

        if (clip->size == 0)
            continue;
        end_line(&job->text);
        if (type == CALL_STDERR && (job->verb == CALL_EXEC || job->verb == CALL_EVAL))
            buffer_append_text(&job->text, "[stderr]\n");
        clip_show(clip, &job->text);
    }
    if (job->lost_figures > 0)
        mcp_add_note(job,
                     "figures that are left out: %" PRIu64 ". A result has up to %d, of %s each",
                     job->lost_figures, MCP_IMAGES_MAX, units_size(MCP_IMAGE_MAX).s);
}

bool mcp_add_image(struct mcp_job *job, struct bytes data)
{
    static const char *const kinds[][2] = {{"\x89PNG\r\n\x1a\n", "image/png"},
                                           {"\xff\xd8\xff", "image/jpeg"}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (job->images.count == MCP_IMAGES_MAX || data.size > MCP_IMAGE_MAX ||
            !text_starts_with(data.data, kinds[i][0]))
            continue;
        *list_push(&job->arena, &job->images) =
            (struct mcp_image){kinds[i][1], base64_encode(&job->arena, data.data, data.size)};
        return true;
    }
    return false;
}

void mcp_put_result(struct json_writer *json, const struct mcp_job *job)
{
    json_begin_array(json, "content");
    if (job->text.size > 0 || job->images.count == 0) {
        json_begin_object(json, NULL);
        json_put_text(json, "type", "text");
        json_put_bytes(json, "text",
                       job->text.size ? buffer_bytes(&job->text)
                                      : bytes_of_text("[hutch: no output]"));
        json_end_object(json);
    }
    LIST_EACH (image, &job->images) {
        json_begin_object(json, NULL);
        json_put_text(json, "type", "image");
        json_put_text(json, "mimeType", image->type);
        json_put_text(json, "data", image->base64);
        json_end_object(json);
    }
    json_end_array(json);
    json_put_bool(json, "isError", job->is_error);
}
