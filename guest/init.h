/*
 * The parts of init. It is one short-lived program with nothing to recover to, so its functions
 * return no errors: a failure is reported to the host, and ends the guest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "guest/wire.h"

/* Its user and its group. Only the stepper, in the microVM of a build step, is given root's. */
#ifndef APPLICATION_ID
#define APPLICATION_ID 1000
#endif

#define SCRATCH "/.hutch/scratch"
#define INPUTS "/.hutch/inputs"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* port.c: frames to and from the host. All of these block. */
extern int port;
void port_open(void);
void port_read(void *data, size_t size);

/* Reads the last SIZE bytes of a frame as text, which is never freed. */
char *port_read_text(size_t size);

/* Sends a frame whose payload is SIZE bytes of FIXED and then TEXT, which may be NULL. */
void port_send(enum wire_type type, unsigned subject, const void *fixed, size_t size,
               const char *text);

/* Sends up to LIMIT bytes from FD as one frame, and returns what read() returned. */
ssize_t port_forward(enum wire_type type, unsigned subject, int fd, size_t limit);

/* From here on small frames wait, at the longest until WIRE_REPORTED or the last one. */
void port_gather(void);

/* From here on a write needs no more than one page of the kernel's. */
void port_write_single_pages(void);

/* Sends the last frame, and resets the machine if the host has not ended it by then. */
_Noreturn void port_finish(const struct wire_exit *report, const char *reason);

/* Ends the run with "can't WHAT: " and errno's text. */
_Noreturn void fail(const char *what, ...) __attribute__((format(printf, 1, 2)));
#define need(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* system.c: what is the same for every run, and then what is fresh for this one. */
void system_prepare(void);
void system_refresh(const struct wire_fresh *fresh);

/* folders.c: the writable folders and the data grants. */
void folders_prepare(void);
void folders_size_scratch(uint64_t size);
uint64_t folders_scratch_used(void);
void folders_mount(unsigned grant, const struct wire_mount *what, const char *path);

/* Hands the changes and the outputs back, and leaves the volumes clean. */
void folders_finish(void);

/* Gives the host back what was deleted on the volumes. It takes a few seconds at most. */
void folders_discard(void);

/* discard.c: the same for these open folders, each the top of a volume. */
void discard_free_blocks(const int *folders, size_t count);

/* shadow.c: makes PATH, an empty folder on a read-only disk, an empty file. */
void shadow_with_file(const char *path);

/* outputs.c: sends all beneath FOLDER, which is at TOP, up to SIZE bytes. */
void outputs_send(unsigned grant, int folder, const char *top, uint64_t size);

/* layers.c: lets the application write in PATH, to scratch space or to the workspace's DISK. */
void layers_cover(const char *path);
void layers_mount_workspace(unsigned grant, const char *disk, const char *path, uint64_t room);

/* Sends what has changed in the workspace, if there is one. */
void layers_report(void);

/* changes.c: the same. It reads only what was written to, and fails for nothing that it finds. */
struct workspace_layers {
    unsigned grant;
    int merged, upper, lower;
    const char *rules; /* for guest/ignore.h */
    uint64_t room;     /* bytes of content that the host takes */
};

void changes_send(const struct workspace_layers *layers);

/* moves.c: takes note of a report's paths, and then names the ignored ones that hold its work. */
enum moves_role {
    MOVES_SENT,     /* a file or link that comes back, with its size now */
    MOVES_REPLACED, /* one that has another in its place, with its size before */
    MOVES_DELETED,  /* one that has none */
    MOVES_IGNORED,  /* a new path that stays behind */
};

void moves_note(enum moves_role role, const char *path, uint64_t size);
void moves_send(const struct workspace_layers *layers);

/*
 * commits.c: sends the messages of the new commits in the checkout FOLDER, which is at PATH, and
 * names the places in its .git that have other new commits.
 */
void commits_send(unsigned grant, int folder, const char *path, size_t *room);

/* processes.c: the application, and the network relay in images that have one. */
struct application {
    pid_t pid;
    int fds[WIRE_STREAMS]; /* init's ends, which never block; -1 for a stream that is not used */
    bool has_terminal;
};

void relay_start(void);

/* Has the relay drop its connections, and greet the gate again. */
void relay_reset(void);

/* PIPES, unless it is NULL, has the two of an executor that preloads. */
struct application application_start(char **arguments, const char *workdir,
                                     const struct wire_start *start, const int *pipes);
void application_resize(int terminal, const struct wire_terminal *size);

/* Kills whatever the application left running. */
void application_end(void);

/* Lets the relay finish, and then waits until init is the only process. */
void processes_end(void);

/* preload.c: starts an executor and waits until it is idle; then gives it the run's variables. */
struct application preload_start(char **arguments, const char *workdir,
                                 const struct wire_start *start);
void preload_finish(const char *workdir);

/* reserve.c: memory for init's last work, however little the application has left. */
void reserve_prepare(void);
void reserve_release(void);

/* absent.c: after a failure, tells the console what the application may have missed. */
void absent_report(void);

/* hold.c: keeps every other process off the processors, in a way that none can notice. */
void hold_begin(void);
void hold_end(void);

/* streams.c: copies bytes until the application has ended and all its output is sent. */
int streams_serve(const struct application *started);
