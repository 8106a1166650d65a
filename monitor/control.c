/* The supervisor's requests. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "monitor/vm.h"

/* Gives the descriptor that came with it, or -1. The monitor ends with its supervisor. */
static int receive(struct monitor_request *request_out)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } extra = {0};
    struct iovec part = {request_out, sizeof *request_out};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &extra, .msg_controllen = sizeof extra};
    int fd = -1;

    if (TEMP_FAILURE_RETRY(recvmsg(MACHINE_FD_CONTROL, &message, 0)) != sizeof *request_out)
        _exit(EXIT_FAILURE);
    if (extra.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&extra.header), sizeof fd);
    return fd;
}

void control_answer(struct vm *vm, const struct monitor_request *request, const char *refusal)
{
    struct monitor_answer answer = {request->number, .layers = vm->layers.count};

    pthread_mutex_lock(&vm->lock);
    answer.disk_bytes = vm->disk_bytes;
    answer.disk_operations = vm->disk_operations;
    answer.failed_writes = vm->failed_writes;
    pthread_mutex_unlock(&vm->lock);
    memcpy(answer.features, vm->features, sizeof answer.features);
    memcpy(answer.refusal, refusal, strnlen(refusal, sizeof answer.refusal - 1));
    if (TEMP_FAILURE_RETRY(write(MACHINE_FD_CONTROL, &answer, sizeof answer)) != sizeof answer)
        _exit(EXIT_FAILURE);
}

void control_await_start(struct vm *vm, const char *refusal, int files_out[MONITOR_LAYERS_MAX],
                         struct monitor_request *request)
{
    for (int fd = receive(request); request->verb != MONITOR_RESUME; fd = receive(request)) {
        if (request->verb == MONITOR_LOAD && vm->layers.count == MONITOR_LAYERS_MAX)
            _exit(EXIT_FAILURE);
        if (request->verb == MONITOR_LOAD)
            files_out[vm->layers.count++] = fd;
        control_answer(vm, request, refusal);
    }
}

void control_serve(struct vm *vm)
{
    struct monitor_request request;
    int pipe = receive(&request);
    bool saves = request.verb == MONITOR_SAVE || request.verb == MONITOR_SAVE_LAYER;
    bool is_done = true;
    struct error err;

    if (request.verb == MONITOR_PAUSE || saves)
        threads_pause(vm);
    if (saves)
        is_done = snapshot_save(vm, &request, pipe, &err);
    if (request.verb == MONITOR_RESUME)
        threads_resume(vm);
    if (pipe >= 0)
        close(pipe);
    control_answer(vm, &request, is_done ? "" : err.message);
}
