/* Whatever an executor says, the worker holds little, and a client gets whole frames or an error.
 */
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/client/caller.h"
#include "cli/client/packed.h"
#include "launch/worker/calls.h"
#include "tests/support/fuzz.h"

#define STEP 37

/* Returns whether the call goes on. */
static bool hear(struct caller *caller, struct packed_tree *tree)
{
    struct frame frame = {.type = CALL_STDOUT};
    struct error err;

    wire_receive(&caller->wire);
    while (frame.type) {
        if (!caller_next(caller, &frame, &err) ||
            (frame.type == CALL_STDOUT && !packed_take(tree, frame.payload, &err)))
            return false;
        fuzz_require(!frame.type || call_frame_takes_credit(frame.type));
    }
    fuzz_require(caller->status <= UINT8_MAX && caller_input_room(caller) <= WIRE_PAYLOAD_MAX);
    return !caller->is_done;
}

/* The first byte says whether the client hears the bytes as they are, as from a worker that is
 * taken over. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct call_router router;
    struct session session = {.wire.fd = -1, .phase = PHASE_RUNNING, .is_held = true};
    struct pollfd watches[CALLS_OPEN_MAX];
    struct packed_tree tree = {.file = memfd_create("file", 0)};
    struct caller caller = {0};
    struct error err;
    bool is_sound = true, goes_on = true;
    int ends[2];

    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    router = (struct call_router){0};
    router_add(&router, ends[0]);
    router_pause(&router);
    caller.wire.fd = ends[1];
    for (size_t at = 1; at < size && is_sound; at += STEP) {
        size_t count = SMALLER(size - at, STEP);

        if (data[0] & 1)
            wire_add(&caller.wire, (struct bytes){(const char *)data + at, count});
        else
            buffer_append(&session.streams[WIRE_STDOUT].waiting, data + at, count);
        is_sound = router_hear_guest(&router, &session, &err);
        fuzz_require(router_watch(&router, &session, watches) == 1);
        fuzz_require(router.calls[0].client.queue.size < 2 * CALL_WINDOW);
        goes_on = goes_on && hear(&caller, &tree);
    }
    bool is_whole = packed_finish(&tree, &err);
    fuzz_require(!is_whole || (tree.has_top && lseek(tree.file, 0, SEEK_CUR) < (off_t)size));
    close(tree.file);
    caller_close(&caller);
    router_free(&router);
    session_free(&session);
    return 0;
}
