/* What the supervisor keeps about the grants for data, beside the disks. */
#pragma once

#include "launch/confine/jail.h"
#include "launch/disks/input.h"
#include "launch/worker/protocol.h"

/* By grant. */
struct output_folders {
    struct bound_folder {
        int fd;                          /* -1 unless the grant is a bound output */
        const char *path;                /* resolved */
        struct reserved_places reserved; /* those within it */
    } items[PLAN_GRANTS_MAX];
};

/* What did not pass as it was, for the messages and the result. Starts as {0}. */
struct data_report {
    struct arena arena;
    struct inputs inputs; /* by grant, once they are copied */
    struct LIST_OF(struct named_output {
        size_t grant;
        enum output_fate fate;
        const char *path; /* printable, as is the note */
        const char *note;
    }) outputs;
    uint32_t named[PLAN_GRANTS_MAX][OUTPUT_FATES];
    bool is_in_ending; /* its first loss is the ending's message */
};
