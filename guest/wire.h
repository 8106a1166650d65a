/*
 * The wire: all that the host's worker and the guest's init say to each other. docs/wire.md tells
 * the order of the frames.
 *
 * A frame is a header and `length` bytes of payload. Numbers are little-endian, and text has no
 * terminator: it runs to the end of the payload. Init believes the host. The host believes nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WIRE_VERSION 2

/* The first virtio device is the serial one. Its second port exists only with network grants. */
#define WIRE_PORT "/dev/vport0p1"
#define WIRE_NETWORK_PORT "/dev/vport0p2"

/* Linux takes no longer argument or variable than this, so each fits in one frame. */
#define WIRE_PAYLOAD_MAX (128U * 1024)

/*
 * How many bytes of one stream may be on their way or waiting at the receiver, who therefore
 * always has room for them: a stalled stream never stalls the wire. Credit is returned in steps,
 * so that it takes few frames.
 */
#define WIRE_WINDOW (512U * 1024)
#define WIRE_CREDIT_STEP (WIRE_WINDOW / 4)

/* As much as a pipe can hold, so that a slow reader does not keep a guest from saving its work. */
#define WIRE_LAST_CREDIT (1024U * 1024)

/* The optional features, in WIRE_READY. */
#define WIRE_FEATURE_WORKSPACES (1U << 3) /* and writable folders */
#define WIRE_FEATURE_PRELOAD (1U << 5)

/* An executor that is started before its run, to preload, has these pipes from and to init. */
enum { PRELOAD_FD_FROM_INIT = 3, PRELOAD_FD_TO_INIT };

struct wire_header {
    uint16_t type;    /* enum wire_type */
    uint16_t subject; /* a stream, a grant or a signal, as the type says; else 0 */
    uint32_t length;
};

enum wire_type {
    /* From the guest: it has booted, or preloaded, and holds nothing of this run. */
    WIRE_READY = 1, /* subject: WIRE_VERSION; uint32_t, the optional features that it has */

    /* From the host, to describe the run. WIRE_START comes last. */
    WIRE_ARGUMENT = 2, /* text */
    WIRE_VARIABLE = 3, /* text: NAME=VALUE */
    WIRE_MOUNT = 4,    /* subject: the grant; struct wire_mount, then the path in the guest */
    WIRE_START = 5,    /* struct wire_start, then the working folder */

    /* Either way. Subject: enum wire_stream. */
    WIRE_DATA = 6,   /* from the sender: at least one byte, within its credit */
    WIRE_END = 7,    /* from the sender: no more data */
    WIRE_CREDIT = 8, /* from the receiver: uint32_t, bytes that it has passed on */
    WIRE_CLOSE = 9,  /* from the receiver: nobody reads any more */

    /* From the host, while the application runs. */
    WIRE_SIGNAL = 10, /* subject: the signal; uint8_t, 1 for the whole process group */
    WIRE_RESIZE = 11, /* struct wire_terminal */

    /* From the guest, after the application or in a report. Subject: the grant. */
    WIRE_ENTRY = 12,   /* struct wire_entry, then a path beneath the grant's folder */
    WIRE_CONTENT = 13, /* the next bytes of the last entry; the host takes them at once */

    /* From the guest, last. */
    WIRE_EXIT = 14, /* struct wire_exit, then a reason if the application did not run */

    /* For snapshots. A guest that has not been started answers WIRE_FREEZE with WIRE_READY. */
    WIRE_FREEZE = 15, /* from the host: let no process run, and send WIRE_FROZEN */
    WIRE_FROZEN = 16, /* from the guest: it has read all before, and is silent until WIRE_RESET */
    WIRE_RESET = 17,  /* from the host: struct wire_reset. Subject: enum wire_reset_kind */

    /* From the guest, since version 2. */
    WIRE_OVER = 18, /* the application has ended, and each stream gets WIRE_LAST_CREDIT */
    WIRE_READ = 19, /* the application has read from stdin; once after each start or restore */

    /* With WIRE_FEATURE_WORKSPACES. Subject: the workspace. A last report follows WIRE_OVER. */
    WIRE_REPORT = 21,   /* from the host: send the changes so far, as entries */
    WIRE_REPORTED = 22, /* from the guest: those were all */

    /* With WIRE_FEATURE_PRELOAD: starts the executor, and leaves the run for a later WIRE_START. */
    WIRE_PRELOAD = 23, /* from the host: as WIRE_START. The guest answers with WIRE_READY */
};

enum wire_stream { WIRE_STDIN, WIRE_STDOUT, WIRE_STDERR, WIRE_STREAMS };

enum wire_mount_kind {
    WIRE_MOUNT_INPUT,  /* the file or folder on the input disk whose name is the grant's number */
    WIRE_MOUNT_OUTPUT, /* an empty folder of `size` bytes, handed back at the end */
    WIRE_MOUNT_VOLUME, /* the whole disk, as ext4 */

    /* With WIRE_FEATURE_WORKSPACES. */
    WIRE_MOUNT_WORKSPACE, /* an input, with the disk over it. A report has at most `size` bytes */
    WIRE_MOUNT_LAYER,     /* scratch space over the folder that is there */
};

/*
 * Beside a workspace's copy, the input disk has a folder whose name is the grant's number and this.
 * It holds the rules for guest/ignore.h, and a tree of .git folders to lay over the copy.
 */
#define WIRE_ASIDE ".aside"
#define WIRE_ASIDE_RULES "ignore"
#define WIRE_ASIDE_LAYER "layer"

struct wire_mount {
    uint64_t size;
    uint32_t kind; /* enum wire_mount_kind */
    uint32_t disk; /* 1 for /dev/vdb, and so on */
};

/* What no two guests may share, even if they come from one snapshot. */
struct wire_fresh {
    uint64_t nanoseconds; /* since 1970 */
    uint8_t entropy[32];
};

enum wire_reset_kind {
    WIRE_RESET_GOES_ON,
    WIRE_RESET_ROLLED_BACK, /* it was restored, and drops the stdin that it holds */
    WIRE_RESET_RESUMED,     /* it was restored, and keeps that */
};

struct wire_reset {
    struct wire_fresh fresh;
    uint32_t credit[WIRE_STREAMS + 1]; /* what each stream may send now; the last is 0 */
};

struct wire_terminal {
    uint16_t rows, columns;
};

enum wire_layout {
    WIRE_LAYOUT_PIPES,    /* a pipe for each stream */
    WIRE_LAYOUT_MERGED,   /* stderr shares stdout's pipe, as on the host, which keeps their order */
    WIRE_LAYOUT_TERMINAL, /* one terminal for all three */
};

struct wire_start {
    struct wire_fresh fresh;
    uint64_t scratch; /* bytes for the writable folders */
    uint32_t layout;  /* enum wire_layout */
    struct wire_terminal terminal;
};

enum wire_entry_kind {
    WIRE_ENTRY_FOLDER, /* comes before what it holds */
    WIRE_ENTRY_FILE,
    WIRE_ENTRY_EXECUTABLE,
    WIRE_ENTRY_OTHER,     /* a pipe or socket: only named, so that the host can say so */
    WIRE_ENTRY_LINK,      /* its content is its target */
    WIRE_ENTRY_TOO_LARGE, /* a file for which the grant's size has no room; only named */
    WIRE_ENTRY_FULL,      /* the folder is full, and this file may be cut. Before other kinds */

    /* Only in a workspace's report. */
    WIRE_ENTRY_DELETED, /* a folder's is followed by one for all that was in it */
    WIRE_ENTRY_MESSAGE, /* of a commit in the checkout at its path; the newest comes first */
    WIRE_ENTRY_IGNORED, /* it is new, and stays behind. An empty path stands for unnamed ones */
    WIRE_ENTRY_INDEX,   /* .git/index of the checkout at its path, after the ignored paths in it */
    WIRE_ENTRY_MOVED, /* it was named as ignored, and holds something that was deleted elsewhere */
    WIRE_ENTRY_UNMERGED, /* a file in .git that names a new commit which HEAD doesn't reach
                          */
};

struct wire_entry {
    uint64_t size; /* of its content */
    uint32_t kind; /* enum wire_entry_kind */
    uint32_t mode; /* its nine permission bits; 0 in version 1 */
};

/* Linux allows no longer target. */
#define WIRE_LINK_MAX 4096

/* The host refuses a longer path. With the bound folder before it, this still suits any program. */
#define WIRE_PATH_MAX 1024

/* Of all the messages in a report together. */
#define WIRE_MESSAGES_MAX (1024U * 1024)

/* A file in an output's folder takes a multiple of this. */
#define WIRE_PAGE ((uint64_t)4096)

enum wire_exit_kind {
    WIRE_EXIT_STATUS,      /* `code` is the exit status */
    WIRE_EXIT_SIGNAL,      /* `code` is the signal */
    WIRE_EXIT_NOT_FOUND,   /* there is no such command */
    WIRE_EXIT_NOT_RUNNING, /* the command could not be executed */
    WIRE_EXIT_FAILED,      /* init itself failed; may come at any time */
    WIRE_EXIT_KINDS,
};

struct wire_exit {
    uint32_t kind; /* enum wire_exit_kind */
    uint32_t code;
    uint64_t memory_peak;  /* bytes resident in the largest process */
    uint64_t scratch_used; /* bytes, at the end */
};

static inline bool wire_exit_is_possible(const struct wire_exit *exit)
{
    const uint64_t largest = ((uint64_t)1 << 53) - 1; /* that JSON carries exactly */
    const uint32_t last_signal = 64;

    return exit->kind < WIRE_EXIT_KINDS && exit->code <= UINT8_MAX &&
           exit->memory_peak <= largest && exit->scratch_used <= largest &&
           (exit->kind != WIRE_EXIT_SIGNAL || (exit->code >= 1 && exit->code <= last_signal));
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "these structures are sent as they are");
_Static_assert(sizeof(struct wire_header) == 8 && sizeof(struct wire_mount) == 16 &&
                   sizeof(struct wire_start) == 56 && sizeof(struct wire_entry) == 16 &&
                   sizeof(struct wire_exit) == 24 && sizeof(struct wire_reset) == 56,
               "padding would carry stray bytes to the other side");
