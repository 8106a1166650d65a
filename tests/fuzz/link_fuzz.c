/* The link's frames are cut alike however the bytes arrive, and the names in them are sound. */
#include <string.h>

#include "base/digest.h"
#include "launch/gate/host.h"
#include "launch/gate/link_frames.h"
#include "tests/support/fuzz.h"

static void check_name(struct bytes text)
{
    struct destination destination;
    struct host_name again;

    if (destination_parse(text, &destination))
        fuzz_require(host_parse(bytes_of_text(destination.host.s), &again) &&
                     strcmp(again.s, destination.host.s) == 0 && !strpbrk(again.s, ",:/% \r\n"));
}

static struct digest read_in_steps(struct bytes bytes, size_t step)
{
    enum link_frames_result result = FRAMES_NONE;
    struct hasher hasher = hasher_start();
    struct link_frames frames = {0};
    struct link_frame frame;

    memcpy(frames.challenge, "a challenge.", sizeof frames.challenge);
    for (size_t at = 0; at < bytes.size && result != FRAMES_BROKEN; at += step) {
        buffer_append(&frames.in, bytes.data + at, SMALLER(step, bytes.size - at));
        while ((result = link_frames_next(&frames, &frame)) != FRAMES_NONE &&
               result != FRAMES_BROKEN) {
            if (result != FRAMES_FRAME)
                continue;
            fuzz_require(frame.type == LINK_LOOKUP || frame.type == LINK_QUERY ||
                         frame.stream < LINK_STREAM_COUNT);
            hasher_add(&hasher, &frame.type, sizeof frame.type);
            hasher_add(&hasher, frame.payload.data, frame.payload.size);
            check_name(frame.payload);
        }
        fuzz_require(result == FRAMES_BROKEN || (frames.version == 1 && !frames.is_open) ||
                     frames.in.size < sizeof(struct link_header) + LINK_PAYLOAD_MAX);
    }
    link_frames_free(&frames);
    return hasher_finish(&hasher);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {(const char *)data, size};
    struct digest at_once = read_in_steps(bytes, size);
    struct digest in_pieces = read_in_steps(bytes, 5);

    fuzz_require(digest_equal(&at_once, &in_pieces));
    return 0;
}
