/* Does to the disks' files what their requests ask for. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "monitor/vm.h"

#define ROOT 0
#define SECOND 1000000000

static int file_of(unsigned disk)
{
    return disk == ROOT ? MACHINE_FD_ROOT : MACHINE_FD_DISKS + (int)disk - 1;
}

bool disks_open(struct vm *vm, const char *kinds, struct error *err)
{
    if (strlen(kinds) >= BUS_DISKS_MAX)
        return error_set(err, ERROR_USAGE, "there are too many disks");
    vm->bus.disk_count = 1 + (unsigned)strlen(kinds);
    for (unsigned i = 0; i < vm->bus.disk_count; i++) {
        off_t size = lseek(file_of(i), 0, SEEK_END);
        if (size < 0)
            return error_system(err, "can't measure a disk");
        vm->bus.disks[i] = block_make((uint64_t)size, i != ROOT && kinds[i - 1] == 'w');
    }
    /* An earlier monitor may have written, and been saved before the guest asked for a flush. */
    vm->unsynced_disks = UINT32_MAX;
    return true;
}

static enum block_outcome transfer(int file, struct block_request *request)
{
    struct span *data = &request->data;

    while (data->size > 0) {
        off_t offset = (off_t)(request->offset + request->size - data->size);
        ssize_t count = TEMP_FAILURE_RETRY((request->verb == BLOCK_READ ? preadv : pwritev)(
            file, data->parts, (int)data->count, offset));
        if (count <= 0 || !span_skip(data, (uint64_t)count))
            return BLOCK_FAILED;
    }
    return BLOCK_DONE;
}

/* A hole reads as zeros, and gives the host its room back. Without holes, the guest writes zeros.
 */
static enum block_outcome clear(int file, const struct block_request *request)
{
    if (request->size == 0 ||
        TEMP_FAILURE_RETRY(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     (off_t)request->offset, (off_t)request->size)) == 0)
        return BLOCK_DONE;
    if (errno != EOPNOTSUPP)
        return BLOCK_FAILED;
    return request->verb == BLOCK_DISCARD ? BLOCK_DONE : BLOCK_UNSUPPORTED;
}

static enum block_outcome carry_out(int file, struct block_request *request, bool is_unsynced)
{
    switch (request->verb) {
    case BLOCK_READ:
    case BLOCK_WRITE:
        return transfer(file, request);
    case BLOCK_FLUSH:
        return !is_unsynced || TEMP_FAILURE_RETRY(fdatasync(file)) == 0 ? BLOCK_DONE : BLOCK_FAILED;
    case BLOCK_DISCARD:
    case BLOCK_ZERO:
        return clear(file, request);
    case BLOCK_UNKNOWN:
        return BLOCK_UNSUPPORTED;
    default:
        return BLOCK_FAILED;
    }
}

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* A discard only frees. A flush is free too, since it does nothing unless a write came before it.
 */
static void account(struct vm *vm, unsigned disk, const struct block_request *request,
                    enum block_outcome outcome, uint64_t started)
{
    bool writes = request->verb == BLOCK_WRITE || request->verb == BLOCK_ZERO;
    uint64_t bytes = request->verb == BLOCK_ZERO ? 0 : request->size;

    if (writes || request->verb == BLOCK_READ) {
        throttle_charge(&vm->throttle, bytes, started);
        vm->disk_bytes += bytes;
        vm->disk_operations++;
    }
    if (writes)
        vm->unsynced_disks |= 1U << disk;
    if (request->verb == BLOCK_FLUSH && outcome == BLOCK_DONE)
        vm->unsynced_disks &= ~(1U << disk);
    vm->failed_writes += (writes || request->verb == BLOCK_FLUSH) && outcome == BLOCK_FAILED;
}

/* With the lock, which it gives up meanwhile. False if no request waits. */
static bool serve_request(struct vm *vm, unsigned disk)
{
    struct block *block = &vm->bus.disks[disk];
    bool is_unsynced = block->is_writable && vm->unsynced_disks >> disk & 1;
    struct block_request request;
    struct error err;

    if (!block_take(block, &vm->bus.memory, &request, &err))
        threads_blame_guest(&err);
    if (request.verb == BLOCK_NONE)
        return false;

    threads_unlock(vm);
    uint64_t started = now();
    enum block_outcome outcome = carry_out(file_of(disk), &request, is_unsynced);
    pthread_mutex_lock(&vm->lock);

    if (disk != ROOT)
        account(vm, disk, &request, outcome, started);
    if (!block_finish(block, &vm->bus.memory, &request, outcome, &err))
        threads_blame_guest(&err);
    return true;
}

/* The root lies in the host's memory, so the vCPU copies from it at once, and without a limit. */
void disks_notify(struct vm *vm, uint32_t disks)
{
    for (unsigned i = 0; disks >> ROOT & 1 && i < QUEUE_SIZE_MAX; i++)
        if (!serve_request(vm, ROOT))
            break;
    if (disks >> 1) {
        vm->called_disks |= disks & ~(1U << ROOT);
        pthread_cond_signal(&vm->disks_called);
    }
}

/* The disks take turns, a request at a time. */
void *disks_run(void *context)
{
    struct vm *vm = context;

    pthread_mutex_lock(&vm->lock);
    for (unsigned disk = 1;;) {
        threads_stand_by(vm);

        uint64_t opens_at = throttle_opens_at(&vm->throttle);
        if (!vm->called_disks) {
            pthread_cond_wait(&vm->disks_called, &vm->lock);
        } else if (opens_at > now()) {
            const struct timespec until = {(time_t)(opens_at / SECOND), (long)(opens_at % SECOND)};
            pthread_cond_clockwait(&vm->disks_called, &vm->lock, CLOCK_MONOTONIC, &until);
        } else {
            disk = disk % (vm->bus.disk_count - 1) + 1;
            if (vm->called_disks >> disk & 1 && !serve_request(vm, disk))
                vm->called_disks &= ~(1U << disk);
            threads_unlock(vm);
            pthread_mutex_lock(&vm->lock);
        }
    }
}
