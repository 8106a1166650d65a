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
    struct monitor_answer answer = {.number = request->number};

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

void control_await_start(struct vm *vm, const char *refusal, struct monitor_request *request)
{
    while (receive(request) < 0 && request->verb == MONITOR_REPORT)
        control_answer(vm, request, refusal);
}

void control_serve(struct vm *vm)
{
    struct monitor_request request;
    int pipe = receive(&request);
    bool is_done = true;
    struct error err;

    if (request.verb == MONITOR_PAUSE || request.verb == MONITOR_SAVE)
        threads_pause(vm);
    if (request.verb == MONITOR_SAVE)
        is_done = snapshot_save(vm, pipe, &err);
    if (request.verb == MONITOR_RESUME)
        threads_resume(vm);
    if (pipe >= 0)
        close(pipe);
    control_answer(vm, &request, is_done ? "" : err.message);
}
