/* Shakes hands with the relay, cuts its bytes into frames, and queues the gate's own. */
#include "launch/gate/link_frames.h"

#include <string.h>

#include "base/cursor.h"
#include "base/units.h"

#define MAGIC_1 "hutch-link-1"
#define GREETING_1_SIZE offsetof(struct link_greeting, features)

/* A relay of version 1 sends frames before it responds. Its port's queue holds a quarter of this.
 */
#define UNCONFIRMED_MAX (16 * MIB)

/* A restored relay may need two. Each has identities signed, so a guest can't have many. */
#define HANDSHAKES_MAX 4

/* Version 1 has no challenge, but its relay closes a stream that the gate opens and closes. */
static const struct link_header response_1 = {LINK_CLOSE, LINK_STREAM_COUNT - 1, 0};

/* A type that has no row here is not the relay's to send. */
static const struct link_frame_shape {
    uint32_t least, most;
    uint32_t stream_count;
    unsigned first_version;
} shapes[LINK_TYPE_COUNT] = {
    [LINK_OPEN] = {3, 2 + LINK_NAME_MAX, LINK_STREAMS_PER_SIDE, 1},
    [LINK_DATA] = {1, LINK_PAYLOAD_MAX, LINK_STREAM_COUNT, 1},
    [LINK_CREDIT] = {4, 4, LINK_STREAM_COUNT, 1},
    [LINK_END] = {0, 0, LINK_STREAM_COUNT, 1},
    [LINK_CLOSE] = {0, 0, LINK_STREAM_COUNT, 1},
    [LINK_LOOKUP] = {1, LINK_NAME_MAX, UINT16_MAX + 1, 1},
    [LINK_REFUSED] = {3, 2 + LINK_NAME_MAX, 1, 1},
    [LINK_FLUSH] = {0, 0, 1, 1},
    [LINK_ABANDON] = {0, 0, LINK_STREAM_COUNT, 2},
    [LINK_DRAIN] = {0, 0, 1, 2},
    [LINK_QUERY] = {3, 2 + LINK_NAME_MAX, UINT16_MAX + 1, 2},
};

/* Whether WHOLE starts with PREFIX, or may once more of it has come. */
static bool may_start_with(struct bytes whole, struct bytes prefix)
{
    return memcmp(whole.data, prefix.data, SMALLER(whole.size, prefix.size)) == 0;
}

/* The version of the greeting that may start here, or 0. */
static unsigned greeting_version(struct bytes rest)
{
    if (may_start_with(rest, bytes_of_text(LINK_MAGIC)))
        return 2;
    return may_start_with(rest, bytes_of_text(MAGIC_1)) ? 1 : 0;
}

static size_t greeting_size(unsigned version)
{
    return version == 1 ? GREETING_1_SIZE : sizeof(struct link_greeting);
}

static void answer_greeting(struct link_frames *frames, const char *greeting, unsigned version)
{
    const uint16_t no_port = 0;
    struct link_answer answer = {0};

    frames->version = version;
    frames->taken = frames->searched + greeting_size(version);
    memcpy(&answer.greeting, greeting, GREETING_1_SIZE);
    memcpy(answer.challenge, frames->challenge, sizeof answer.challenge);
    buffer_append(&frames->out, &answer, version == 1 ? GREETING_1_SIZE : sizeof answer);
    if (version == 1) {
        link_frames_put(frames, LINK_OPEN, response_1.stream,
                        (struct bytes){(const char *)&no_port, sizeof no_port});
        link_frames_put(frames, LINK_CLOSE, response_1.stream, (struct bytes){0});
    }
}

static struct bytes response(const struct link_frames *frames)
{
    if (frames->version == 1)
        return (struct bytes){(const char *)&response_1, sizeof response_1};
    return (struct bytes){(const char *)frames->challenge, sizeof frames->challenge};
}

static enum link_frames_result open_link(struct link_frames *frames)
{
    frames->is_open = true;
    frames->awaits_close = frames->version == 1;
    if (frames->version > 1)
        frames->taken = frames->searched + sizeof frames->challenge;
    return ++frames->handshakes <= HANDSHAKES_MAX ? FRAMES_OPENED : FRAMES_BROKEN;
}

static enum link_frames_result discard_searched(struct link_frames *frames)
{
    size_t size =
        frames->version == 1 ? SMALLER(frames->searched, frames->taken) : frames->searched;

    if (size > 0)
        buffer_consume(&frames->in, size);
    frames->searched -= size;
    frames->taken -= SMALLER(frames->taken, size);
    return frames->in.size <= UNCONFIRMED_MAX ? FRAMES_NONE : FRAMES_BROKEN;
}

/* It looks at every byte, since a greeting may follow a part of a frame or of another greeting. */
static enum link_frames_result shake_hands(struct link_frames *frames)
{
    for (; frames->searched < frames->in.size; frames->searched++) {
        struct bytes rest = {frames->in.data + frames->searched,
                             frames->in.size - frames->searched};
        unsigned version = greeting_version(rest);

        if (frames->version > 0 && frames->searched >= frames->taken &&
            may_start_with(rest, response(frames)))
            return rest.size < response(frames).size ? discard_searched(frames) : open_link(frames);
        if (version > 0 && rest.size < greeting_size(version))
            break;
        if (version > 0)
            answer_greeting(frames, rest.data, version);
    }
    return discard_searched(frames);
}

static enum link_frames_result need_more(struct link_frames *frames)
{
    buffer_consume(&frames->in, frames->taken);
    frames->taken = 0;
    return FRAMES_NONE;
}

static enum link_frames_result restart(struct link_frames *frames)
{
    frames->is_open = false;
    frames->version = 0;
    frames->searched = frames->taken;
    return FRAMES_RESTART;
}

static enum link_frames_result cut_frame(struct link_frames *frames, struct link_frame *frame_out)
{
    struct cursor cursor = cursor_over(buffer_bytes(&frames->in));

    cursor_take(&cursor, frames->taken);
    struct bytes rest = cursor.rest;
    uint64_t type = cursor_little_endian(&cursor, 2);
    uint64_t stream = cursor_little_endian(&cursor, 2);
    uint64_t size = cursor_little_endian(&cursor, 4);
    if (cursor.overrun)
        return need_more(frames);
    if (greeting_version((struct bytes){rest.data, sizeof(struct link_header)}) > 0)
        return restart(frames);
    if (type >= LINK_TYPE_COUNT || stream >= shapes[type].stream_count ||
        size < shapes[type].least || size > shapes[type].most ||
        frames->version < shapes[type].first_version)
        return FRAMES_BROKEN;
    *frame_out =
        (struct link_frame){(enum link_type)type, (uint16_t)stream, cursor_take(&cursor, size)};
    if (cursor.overrun)
        return need_more(frames);
    frames->taken = frames->in.size - cursor.rest.size;
    return FRAMES_FRAME;
}

enum link_frames_result link_frames_next(struct link_frames *frames, struct link_frame *frame_out)
{
    if (!frames->is_open)
        return shake_hands(frames);

    enum link_frames_result result = cut_frame(frames, frame_out);
    if (result != FRAMES_FRAME || !frames->awaits_close || frame_out->type != response_1.type ||
        frame_out->stream != response_1.stream)
        return result;
    frames->awaits_close = false;
    return cut_frame(frames, frame_out);
}

void link_frames_put(struct link_frames *frames, enum link_type type, uint16_t stream,
                     struct bytes payload)
{
    struct link_header header = {(uint16_t)type, stream, (uint32_t)payload.size};

    buffer_append(&frames->out, &header, sizeof header);
    buffer_append(&frames->out, payload.data, payload.size);
}

void link_frames_put_named(struct link_frames *frames, enum link_type type, uint16_t tag,
                           const char *name, struct bytes content)
{
    AUTO_BUFFER struct buffer payload = {0};

    buffer_append(&payload, name, strlen(name) + 1);
    buffer_append(&payload, content.data, SMALLER(content.size, LINK_PAYLOAD_MAX - payload.size));
    link_frames_put(frames, type, tag, buffer_bytes(&payload));
}

void link_frames_free(struct link_frames *frames)
{
    buffer_free(&frames->in);
    buffer_free(&frames->out);
}
