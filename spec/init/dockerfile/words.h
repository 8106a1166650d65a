/* Quotes and variables in the words of a Dockerfile, and of the simple commands that it runs. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"

struct variable {
    const char *name;
    const char *value; /* NULL for an ARG that was given none */
    bool is_env;
    bool is_withheld; /* it is a credential, and its value is "" here */
};

struct variables LIST_OF(struct variable);

struct variable *variables_find(const struct variables *variables, const char *name);

enum expansion_mode {
    EXPAND_WORD,    /* to one word */
    EXPAND_FIELDS,  /* to as many as blanks in unquoted variables make, as in a shell */
    EXPAND_HEREDOC, /* to one text, in which quotes are ordinary characters */
};

struct word_expansion {
    struct arena *arena;
    const struct variables *variables;
    char escape;
    size_t room; /* bytes that variables may still add, in all calls together; 0 once it ran out */

    /* What the calls have met, until the caller clears it. */
    const char *undeclared, *withheld; /* a variable's name */
    const char *problem;               /* such as "a quote is never closed" */
};

/* The length of the word at TEXT, which ends at a blank outside quotes and ${...}. */
size_t words_length(const char *text, char escape);

/* The words of TEXT, as they are written. */
struct strings words_split(struct arena *arena, const char *text, char escape);

/* Only EXPAND_FIELDS can give other than one item. */
struct strings words_expand(struct word_expansion *expansion, const char *text,
                            enum expansion_mode mode);
