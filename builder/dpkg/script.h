/*
 * Reads a shell script, without running it, for the commands that it could run. Variables, `for`
 * loops and functions are followed; every branch is taken, and other loops are taken once.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Stands in a word for what only running the script could tell, such as $(date) or $HOME. */
#define SCRIPT_UNKNOWN '\1'

/* A simple command, or a keyword such as `do` or `{` alone. */
struct script_command {
    struct strings words;
    bool starts_function; /* "name()" */
};

struct script_commands LIST_OF(struct script_command);

/* Splits TEXT into commands whose words are as written. Redirections and comments are left out. */
struct script_commands script_split(struct arena *arena, const char *text);

/* The first character after the quoted text, substitution or single character at TEXT. */
const char *script_skip(const char *text);

/* The commands with their words expanded, in order, for a script that is called with ARGUMENT. */
struct script_commands script_read(struct arena *arena, const char *text, const char *argument);
