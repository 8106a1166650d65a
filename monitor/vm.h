/*
 * The one machine of this process, and the parts of the monitor that deal with the kernel.
 *
 *     the main thread     sets it up, and then serves the supervisor and the ports' sockets
 *     one for each vCPU   runs the guest, and serves the console, the ports and the root for it
 *     the disks' thread   serves the other disks, which may be slow, within the `io` limit
 */
#pragma once

#include <pthread.h>
#include <sys/ioctl.h>

#include "monitor/cpuid.h"
#include "monitor/devices/throttle.h"
#include "monitor/layers.h"
#include "monitor/state.h"

struct vcpu {
    struct vm *vm;
    int fd;
    struct kvm_run *run;
    pthread_t thread;
};

struct vm {
    /* These stay as they are once there are threads. */
    int fd, events_fd;
    struct vcpu cpus[MACHINE_CPUS_MAX];
    unsigned cpu_count;
    uint32_t features[FEATURE_WORDS];
    struct state_msrs msrs; /* those that are saved */

    /* The main thread's own. */
    uint64_t *spare_pages; /* room for a set of them */
    struct layers layers;

    /* The lock guards all that follows. It is never held while waiting for a file or a socket. */
    pthread_mutex_t lock;
    pthread_cond_t resumed, stood_still, disks_called;
    bool is_paused;
    unsigned busy_threads;

    struct bus bus;
    bool awaits_room[PORTS_MAX];
    uint32_t called_disks, unsynced_disks; /* a bit for each */
    struct throttle throttle;
    uint64_t disk_bytes, disk_operations, failed_writes;
};

/* Does REQUEST on FD, and names it in an error. */
#define kvm_do(fd, request, argument, err) \
    (ioctl((fd), request, (argument)) >= 0 || error_system((err), "KVM refuses " #request))

/* vm.c */

/* Checks what KVM can do, and makes the machine that `bus` and `cpu_count` describe. */
MUST_USE bool vm_create(struct vm *vm, struct error *err);

/* Maps all of a sealed file, which munmap() undoes. */
MUST_USE bool vm_map_file(int fd, struct bytes *file_out, struct error *err);

MUST_USE bool vm_boot(struct vm *vm, const char *arguments, struct error *err);

/* Brings `bus.memory.written` up to date: all pages written since the top layer, or the boot. */
MUST_USE bool vm_list_written(struct vm *vm, struct error *err);

/* threads.c */

/* They start paused. */
MUST_USE bool threads_start(struct vm *vm, struct error *err);

/* Returns once no thread is in the guest or in the middle of a request. */
void threads_pause(struct vm *vm);
void threads_resume(struct vm *vm);

/* With the lock, at a point where all of this thread's work is in the machine's state. */
void threads_stand_by(struct vm *vm);

/* Sends the interrupts that the devices have asked for, and gives up the lock. */
void threads_unlock(struct vm *vm);

/* End the process from any thread. The first takes what a device said of the guest. */
_Noreturn void threads_blame_guest(struct error *err);
_Noreturn void threads_fail(const struct error *err);

/* vcpu.c */

MUST_USE bool vcpu_create(struct vm *vm, unsigned number, struct cpuid *cpuid, struct error *err);
void *vcpu_run(void *context); /* a thread, given its struct vcpu */

/* vcpu_state.c */

/* Fills in `msrs`, once there is a vCPU. */
MUST_USE bool vcpu_list_msrs(struct vm *vm, struct error *err);
MUST_USE bool vcpu_add_to_msr(const struct vcpu *vcpu, uint32_t index, uint64_t bits,
                              struct error *err);
MUST_USE bool vcpu_save(const struct vcpu *vcpu, struct state_cpu *saved_out, struct error *err);
MUST_USE bool vcpus_restore(struct vm *vm, const struct state *state, struct error *err);

/* snapshot.c */

/* The machine is paused. REQUEST says whether all of it is wanted, or a layer. */
MUST_USE bool snapshot_save(struct vm *vm, const struct monitor_request *request, int pipe,
                            struct error *err);

/* Before there are threads. There is one of FDS for each of `layers`, and this closes them. */
MUST_USE bool snapshot_restore(struct vm *vm, const int *fds, struct error *err);

/* disks.c */

MUST_USE bool disks_open(struct vm *vm, const char *kinds, struct error *err);

/* With the lock. DISKS has a bit for each that may have requests. */
void disks_notify(struct vm *vm, uint32_t disks);
void *disks_run(void *context); /* a thread, given the struct vm */

/* sockets.c */

MUST_USE bool sockets_open(struct vm *vm, unsigned port_count, struct error *err);

/* Serves the ports, until the supervisor has a request. */
void sockets_serve(struct vm *vm);

/* control.c */

/* Answers the supervisor and takes its layers, until it asks for the guest to run. */
void control_await_start(struct vm *vm, const char *refusal, int files_out[MONITOR_LAYERS_MAX],
                         struct monitor_request *request_out);
void control_answer(struct vm *vm, const struct monitor_request *request, const char *refusal);
void control_serve(struct vm *vm);

/* filter.c */

/* For all threads, and for good. */
MUST_USE bool filter_close(struct error *err);
