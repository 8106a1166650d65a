/*
 * What the builder and the stepper say to each other, over the stdin and stdout of a build step's
 * microVM. Both come from one hutch, so the format has no version.
 *
 * In go the files, variables and watches, and then RUN; the rest of stdin is the step's own. Out
 * come pieces of the log, then the files of /out if the step succeeded, and last ENDED or STOPPED.
 */
#pragma once

#include <stdint.h>

enum record_kind {
    RECORD_FOLDER,   /* the name is an absolute path; parents come first */
    RECORD_FILE,     /* the same, with content */
    RECORD_LINK,     /* the same, and the content is its target */
    RECORD_SPECIAL,  /* a device, pipe or socket in /out */
    RECORD_VARIABLE, /* the name is NAME=VALUE */
    RECORD_WATCH,    /* the name is a message of the kernel's, at which to stop */
    RECORD_RUN,      /* the name is a line for the shell */
    RECORD_LOG,      /* the content is what the step printed */
    RECORD_ENDED,    /* the number is its exit status */
    RECORD_STOPPED,  /* the number says why */
};

enum record_stop { STOP_MEMORY, STOP_SCRATCH, STOP_PROCESSES, STOP_WATCHED, STOP_COUNT };

/* Little-endian. The name follows, without a NUL byte, and then the content. */
struct step_record {
    uint16_t kind;
    uint16_t number; /* for a file or a folder, its mode */
    uint32_t name_size;
    uint64_t content_size;
};

#define RECORD_NAME_MAX 4095

/* Threads count too. Go on 64 processors comes to about half of this. */
#define STEP_PROCESSES_MAX 4096

#define STEP_USER_ID 1000

/* The time of every file that goes in: 1980, the earliest that a zip file can hold. */
#define STEP_TIME 315532800
