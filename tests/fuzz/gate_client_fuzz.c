/*
 * The input is what a gate sends to its supervisor, one message a line. The run's record stays
 * sound, and gets no ending from the gate.
 */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/audit/reader.h"
#include "launch/gate/protocol.h"
#include "launch/grants/gate_client.h"
#include "tests/support/keys.h"
#include "tests/support/scratch.h"

/* A socket holds this many, so nothing waits for room. */
#define MESSAGES_MAX 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_AUDIT struct audit audit = {
        .path = "log", .run = "run", .fd = scratch_file(bytes_of_text("")), .key = test_key(1)};
    struct strings messages =
        strings_split(&arena, arena_copy(&arena, data, SMALLER(size, 2 * GATE_MESSAGE_MAX)), "\n");
    struct permit permit = {0};
    struct bytes log;
    struct error err;
    int ends[2];

    fuzz_require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    AUTO_CLOSE int gate = ends[0];
    for (size_t i = 0; i < SMALLER(messages.count, MESSAGES_MAX); i++)
        fuzz_require(send(gate, messages.items[i], strlen(messages.items[i]), 0) > 0);
    fuzz_require(shutdown(gate, SHUT_WR) == 0);

    struct gate_client client = {&permit, &audit, .fd = ends[1], .owed_link = -1};
    while (client.fd >= 0)
        fuzz_require(gate_client_serve(&client, true, 0, &err));

    fuzz_require(file_read(&arena, scratch_path(&arena, audit.fd), AUDIT_SIZE_MAX, &log, &err));
    struct audit_verdict verdict = audit_check(&arena, log, &audit.key.public, NULL);
    fuzz_require(verdict.state == AUDIT_CUT_OFF && verdict.count == audit.count);
    return 0;
}
