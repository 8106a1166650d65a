/* A Dockerfile as a list of instructions, with its continuations, comments and heredocs resolved.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"

/* Several times the largest that people write. */
#define DOCKERFILE_SIZE_MAX (256 * KIB)
#define DOCKERFILE_INSTRUCTIONS_MAX 2000

struct heredoc {
    const char *name, *text; /* each line of the text has its line end */
    bool is_quoted;          /* so variables in the text stay as they are */
};

struct instruction {
    unsigned line;
    const char *keyword;  /* in capitals */
    struct strings flags; /* "from=build", for --from=build; not yet expanded */
    const char *text;     /* what follows the flags */
    struct LIST_OF(struct heredoc) heredocs;
};

struct dockerfile {
    char escape;
    const char *syntax; /* the front end that a directive names, or NULL */
    struct LIST_OF(struct instruction) instructions;
};

/* Whether FILE's first instruction is one that a Dockerfile begins with. */
bool dockerfile_is_one(struct bytes file);

/* An error's message begins with "line N". */
MUST_USE bool dockerfile_parse(struct arena *arena, struct bytes file,
                               struct dockerfile *dockerfile_out, struct error *err);

/* Whether TEXT is in the JSON form, which is a list of strings. */
MUST_USE bool dockerfile_json_form(struct arena *arena, const char *text,
                                   struct strings *items_out);
