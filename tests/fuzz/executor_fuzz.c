/* The executor cuts what the host sends into frames, and finds a request's parts within its frame.
 */
#include <sys/mman.h>

#include "guest/executor/channel.c" /* NOLINT(bugprone-suspicious-include): no library has it */
#include "guest/executor/request.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/support/fuzz.h"

static void check_texts(char **texts, const char *payload, size_t size)
{
    for (; *texts; texts++)
        fuzz_require(*texts > payload && *texts + strlen(*texts) < payload + size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int input = memfd_create("input", 0);
    struct wire_header header;
    struct call_request request;
    char *payload = NULL;

    fuzz_require(pwrite(input, data, size, 0) == (ssize_t)size && dup2(input, STDIN_FILENO) == 0);
    close(input);
    taken = received_size = 0;
    while (channel_receive()) {
        while (channel_next(&header, &payload)) {
            if (request_read(header.type, payload, header.length, &request)) {
                fuzz_require(request.arguments[0] != NULL);
                check_texts(request.arguments, payload, header.length);
                check_texts(request.variables, payload, header.length);
            }
            request_free(&request);
        }
    }
    return 0;
}
