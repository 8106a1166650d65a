/* Subcommands as data: one description drives parsing, --help, completions and the manual. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* The exit statuses of every command that does not stand in for an application. */
enum {
    STATUS_FINE = 0,
    STATUS_NO = 1,     /* findings, untrusted, different */
    STATUS_FAILED = 2, /* bad usage, or the job could not be done */
};

struct command_option {
    const char *name;  /* "output", for --output; NULL ends a table */
    const char *value; /* "IMAGE"; the choices, as "text|json"; or NULL if it takes none */
    const char *help;
    char letter; /* 'o', for -o; or 0 */
    bool repeats;
};

#define OPTION_FORMAT_JSON \
    {.name = "format", .value = "text|json", .help = "how to print the result"}

/* The sections of `hutch --help`, in order. */
enum command_group {
    GROUP_WRITE,
    GROUP_BUILD,
    GROUP_TRUST,
    GROUP_RUN,
    GROUP_DRIVE,
    GROUP_SHIP,
    GROUP_HOST,
    GROUP_COUNT
};
extern const char *const command_group_titles[GROUP_COUNT];

struct invocation;

struct command {
    const char *name;
    enum command_group group;
    const char *summary;     /* one line, in lower case, with no full stop */
    const char *operands;    /* "[SPEC]" */
    const char *description; /* sentences, wrapped at 80 columns */
    const char *examples;    /* one command a line */
    const struct command_option *options;
    size_t min_operands, max_operands;
    bool takes_trailing; /* what follows "--" goes to `trailing`, and not to `operands` */
    int failure_status;  /* for any error; 0 means STATUS_NO if untrusted, else STATUS_FAILED */

    /* On success the program exits with call->status. On failure the error is printed. */
    bool (*run)(struct invocation *call, struct error *err);
};

#define EACH_OPTION(option, command) \
    for (const struct command_option *(option) = (command)->options; (option) && (option)->name; \
         (option)++)

struct given_option {
    const struct command_option *option;
    const char *value;
};

struct invocation {
    const struct command *command;
    struct arena *arena;
    char **argv; /* as typed, from the command's name on; ends with NULL */
    struct strings operands, trailing;
    struct LIST_OF(struct given_option) options;
    const char *unknown_option; /* if that is why parsing failed */
    bool wants_help;
    int status;
};

bool option_given(const struct invocation *call, const char *name);

/* The option's value, or NULL if it was not given; and all values of one that repeats. */
const char *option_value(const struct invocation *call, const char *name);
struct strings option_values(const struct invocation *call, const char *name);

/* Whether --format json was given. */
bool option_wants_json(const struct invocation *call);

/* The operand at INDEX, or FALLBACK if there are fewer. */
const char *operand_or(const struct invocation *call, size_t index, const char *fallback);

/* COMMANDS ends with NULL. Returns NULL if none has that name. */
const struct command *command_find(const struct command *const *commands, const char *name);

/* A program's main(): picks the command, parses, runs, prints any error, returns the status. */
int command_main(const char *program, const struct command *const *commands, char **argv);

/* Only parses `argv`, for `command`. */
MUST_USE bool command_parse(struct invocation *call, struct error *err);

/* How help names an option: "-o, --output IMAGE". */
const char *option_synopsis(struct arena *arena, const struct command_option *option);

/* "hutch build [OPTION]... [SPEC]"; and all that --help prints. */
const char *command_synopsis(struct arena *arena, const char *program,
                             const struct command *command);
void command_help(struct buffer *out, const char *program, const struct command *command);
void command_print_overview(const char *program, const struct command *const *commands);
