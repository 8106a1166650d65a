/* Applies the safe fixes to a spec's text. */
#pragma once

#include "spec/fields/document.h"

struct fixed {
    struct document *document; /* what is left to report; the original if nothing was fixed */
    struct bytes file;         /* in the encoding that it came in */
    size_t count;
};

/* One fix can bring the next to light, so this goes on until none is left. Nothing is saved. */
MUST_USE bool fix_document(struct document *document, struct fixed *fixed_out, struct error *err);
