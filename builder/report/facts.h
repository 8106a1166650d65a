/* An image as a flat list of named facts, so that one comparison serves all but its files. */
#pragma once

#include "builder/image/inventory.h"
#include "builder/image/source.h"
#include "builder/report/changes.h"
#include "verify/plan.h"

enum sense {
    SENSE_NEUTRAL,
    SENSE_PERMITS, /* it widens when it appears or changes */
    SENSE_FORBIDS, /* it widens when it goes, and the fact that it `narrows` stays */
    SENSE_AMOUNT,  /* it widens when it appears, or `amount` grows */
};

struct fact {
    enum change_area area;
    const char *name, *value;
    const char *identity; /* a digest, shown only if it differs while the value does not; or NULL */
    enum sense sense;
    uint64_t amount;
    const char *implied_by; /* it does not widen an image that has the fact of this name; or NULL */
    const char *narrows;
};

struct facts {
    struct arena *arena;
    struct LIST_OF(struct fact) list;
};

/* Adds a neutral fact. The pointer holds until the next one is added. */
struct fact *facts_add(struct facts *facts, enum change_area area, const char *value,
                       const char *name_format, ...) PRINTF_LIKE(4);

void facts_of_plan(struct facts *facts, const struct plan *plan);
void facts_of_kernel(struct facts *facts, const struct inventory_kernel *kernel);

/* Without WITH_PLAN_FIELDS, the fields of the spec that the plan repeats are left out. */
MUST_USE bool facts_of_source(struct facts *facts, const struct image_source *source,
                              bool with_plan_fields, struct error *err);

/* Appends the changes from BEFORE to AFTER, and sorts both. */
void facts_compare(struct facts *before, struct facts *after, struct changes *changes);
