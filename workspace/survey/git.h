/* Asks the user's own git, which knows every form that a checkout can have. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Takes from this process's environment what would point git elsewhere, or let it fetch. */
void git_prepare_environment(void);

struct git_question {
    const char *folder;
    const char *words;   /* separated by spaces */
    const char *operand; /* a last one, which may have spaces; or NULL */
    const char *input;   /* or NULL */
    bool may_fail;       /* with status 1, which says that there is no such thing */

    /* Gets each piece of the output that a NUL byte, or the output's end, ends. */
    void (*take)(void *context, char *piece);
    void *context;
};

MUST_USE bool git_ask(const struct git_question *question, struct error *err);

/* For an answer of one piece, which comes without its last line end. NULL if there is none. */
MUST_USE bool git_ask_text(struct arena *arena, const char *folder, const char *words,
                           const char **text_out, struct error *err);
