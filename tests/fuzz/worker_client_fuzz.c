/* Whatever a worker that was taken over says, the run gets an ending and a result that can be. */
#include <string.h>
#include <sys/socket.h>

#include "base/text.h"
#include "launch/run/run.h"
#include "tests/support/fuzz.h"

/* A socket holds this many, so nothing waits for room. */
#define MESSAGES_MAX 8

static size_t size_of_message(uint8_t event)
{
    if (event == WORKER_OUTPUT)
        return sizeof(struct output_notice);
    if (event == WORKER_REPORTED)
        return sizeof(struct change_notice);
    return event == WORKER_SUMMARY ? sizeof(struct worker_summary) : sizeof(struct worker_notice);
}

/* The input is a series of messages, each as long as its event asks for. */
static void send_messages(int worker, const uint8_t *data, size_t size)
{
    for (size_t done = 0, count = 0; done < size && count < MESSAGES_MAX; count++) {
        size_t length = SMALLER(size - done, size_of_message(data[done]));

        fuzz_require(send(worker, data + done, length, MSG_DONTWAIT) > 0);
        done += length;
    }
    fuzz_require(shutdown(worker, SHUT_WR) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct run run;
    struct grant grant = {.name = "out", .kind = GRANT_OUTPUT};
    struct binding binding = {&grant, "out", .is_active = true};
    const struct plan plan = {.grants = {&grant, 1, 1}};
    int ends[2];

    fuzz_require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    AUTO_CLOSE int worker = ends[0];
    send_messages(worker, data, size);
    run = (struct run){.stage = STAGE_BOOTING,
                       .permit = {&plan, .bindings = {&binding, 1, 1}},
                       .workspace = {&binding, .room = MIB, .awaits_live = true},
                       .worker.fd = ends[1],
                       .gate = GATE_CLIENT_INIT};
    while (run.worker.fd >= 0)
        worker_hear(&run);

    const struct worker_summary *summary = &run.worker.summary;
    fuzz_require(run.ending.kind != ENDING_NONE && run.ending.status >= 0 &&
                 run.ending.status <= UINT8_MAX);
    fuzz_require(output_report_count(&run, OUTPUT_LOST) <= UNITS_MAX);
    LIST_EACH (output, &run.data.outputs)
        fuzz_require(output->grant == 0 && !strpbrk(output->path, "\033\n"));
    arena_free(&run.data.arena);
    fuzz_require(summary->stream_bytes[WIRE_STDOUT] <= UNITS_MAX);
    fuzz_require((run.workspace.last.size | run.workspace.last.files) <= UNITS_MAX);
    text_printable(summary->console);
    return 0;
}
