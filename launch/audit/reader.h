/* Checking a run's record. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "verify/key.h"

/* Several times what the budgets of all events add up to. */
#define AUDIT_SIZE_MAX (256 * MIB)

enum audit_state {
    AUDIT_ENDED,
    AUDIT_RUNNING, /* audit_check() can't know this, and says AUDIT_CUT_OFF */
    AUDIT_CRASHED, /* the launcher died, as the sweep after it has testified */
    AUDIT_CUT_OFF, /* sound as far as it goes, but with no ending */
    AUDIT_ALTERED,
    AUDIT_UNREADABLE, /* so nothing is known of it, or of its rest */
};

struct audit_verdict {
    enum audit_state state;
    const char *problem; /* where and how it is cut off, altered or unreadable; else NULL */

    /* These describe the sound records, which come before any problem. */
    const char *run; /* NULL if there is none */
    uint64_t count;
    struct digest head;
};

/* Pure. SHOW, unless it is NULL, is called with each sound record. */
struct audit_verdict audit_check(struct arena *arena, struct bytes text,
                                 const struct public_key *key,
                                 void (*show)(struct bytes line, const cJSON *record));

/* The same for the log at PATH, which may be live. Whatever is amiss with the file is a verdict. */
struct audit_verdict audit_check_file(struct arena *arena, const char *path,
                                      const struct public_key *key,
                                      void (*show)(struct bytes line, const cJSON *record));
