/* Whatever is sent to a run's control socket is a whole request, or is answered with an error. */
#include <fcntl.h>
#include <sys/socket.h>

#include "launch/run/control.h"
#include "tests/support/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SCRATCH struct scratch folder = scratch_folder();
    AUTO_CLOSE int folder_fd = open(folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int client = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    CLEANUP(control_close) struct control control = {.listener = -1};
    struct sockaddr_un address = control_address(folder_fd, CONTROL_SOCKET);
    const cJSON *answer = NULL;
    struct error err;

    fuzz_require(control_listen(&(struct run_folder){.path = folder.path, .fd = folder_fd},
                                CONTROL_SOCKET, SOCK_SEQPACKET, &control.listener, &err) &&
                 connect(client, (struct sockaddr *)&address, sizeof address) == 0 &&
                 send(client, data, SMALLER(size, 2 * CONTROL_MESSAGE_MAX), 0) >= 0);

    control_serve(&control, 0);
    bool is_request = control.calls[0].fd >= 0;
    if (is_request) {
        fuzz_require(control.calls[0].verb[0]);
        control_answer(&control.calls[0], NULL, NULL);
    }
    fuzz_require(control_receive(&arena, client, &answer, &err));
    fuzz_require(is_request == !json_text(answer, "error"));
    return 0;
}
