/* Which of a change set's changes an `apply` is for. */
#pragma once

#include "workspace/change_set.h"

enum selected {
    SELECTED_NOT,
    SELECTED_WITHIN, /* it stays as it is, and something in it is selected */
    SELECTED_ITSELF,
};

struct selection {
    enum selected *marks; /* by position in the set */
    size_t count;         /* of the files, links and folders that change */
    bool is_all;          /* that the guest did, so nothing is left to come back for */
    struct strings paths; /* those that were named, with no "." or empty part */
};

/*
 * Selects what is at or beneath PATHS, or everything if there are none. It is an error if some of
 * that is refused or missing, unless a part is ACCEPTED: half of a rename would lose a file.
 */
MUST_USE bool selection_make(const struct change_set *set, const struct strings *paths,
                             bool accepts_part, struct selection *selection_out, struct error *err);
