/* Keeps credentials out of an image, which discloses each local file that its build took. */
#pragma once

#include "builder/tree/tree.h"

struct screened_file {
    const char *key;      /* in the tree of local files */
    const char *real;     /* on the host */
    const char *from;     /* of the entry that takes it */
    const char *relative; /* to that; NULL if `from` leads to this very file */
    const char *found;    /* what screening_run() takes it for */
};

/* Starts as {0}. */
struct screening {
    struct LIST_OF(struct screened_file) files;
    struct map vouched; /* the real paths of files that the spec names */
};

/* Reads the files as they were hashed into LOCAL. Fails, listing them, if some are credentials. */
MUST_USE bool screening_run(struct screening *screening, const struct tree *local,
                            struct error *err);
