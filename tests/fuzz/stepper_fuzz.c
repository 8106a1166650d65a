/* Whatever a step's microVM sends, the files that come of it stay within their room. */
#include <fcntl.h>

#include "base/file.h"
#include "builder/machine/answer.h"
#include "tests/support/fuzz.h"

#define ROOM 3000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY);
    CLEANUP(step_log_free) struct step_log log = {.fd = nowhere};
    struct spool spool = spool_over(&arena, nowhere);
    struct tree *out = tree_new(&arena);
    CLEANUP(machine_answer_free) struct machine_answer answer = {&log, out, &spool, .room = ROOM};
    struct error err;

    if (machine_answer_add(&answer, data, size, &err) && answer.has_ended)
        fuzz_require(answer.last.kind == RECORD_ENDED || answer.last.number < STOP_COUNT);
    fuzz_require(spool.size + out->count * ANSWER_ENTRY_SIZE <= ROOM);
    return 0;
}
