/* A spec as a text: its tree, what was made of it, and what is wrong with it. */
#pragma once

#include "spec/fields/fields.h"
#include "spec/spec.h"
#include "spec/yaml/edit.h"

/* How far to look. Each includes the one before. */
enum scrutiny {
    SCRUTINY_FORM,  /* whether it is a spec at all; that of any released image is */
    SCRUTINY_TEXT,  /* also whether its text gives a credential away */
    SCRUTINY_FILES, /* also the local files, the program, the pinned inputs and the lock */
};

struct document {
    struct arena *arena;
    const char *path;
    enum scrutiny scrutiny;
    struct yaml yaml;
    struct findings findings; /* in the order of the text */
    char *censored;           /* a copy of the text with stars in place of credentials; or NULL */
    struct spec spec;         /* whole only if there are no errors */
};

/* Keeps a value out of all excerpts, which end up in logs. */
void document_censor(struct document *document, struct range range);

/* The file with EDITS made, in the encoding that it came in. It fails if one has no text. */
MUST_USE bool document_edited(const struct document *document, struct edits *edits,
                              struct bytes *file_out, struct error *err);
