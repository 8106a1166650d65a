/* A spec while `hutch init` puts it together, and what its author should be told. */
#pragma once

#include "base/map.h"
#include "spec/spec.h"

struct outline_step {
    const char *title;
    struct strings packages, uses, lines;
    struct spec_files files;
};

struct outline_grant {
    const char *name, *kind, *value;
};

struct outline_todo {
    const char *text;
    struct strings quoted; /* the project's own lines */
};

/* Things that need no counterpart, all for one reason. */
struct outline_omission {
    const char *reason;
    struct strings things;
};

/* Starts as {.arena, .folder, .name}. Local paths start at `folder`. */
struct outline {
    struct arena *arena;
    const char *folder, *name, *base, *workdir;
    struct strings packages, remove, allow, command;
    struct spec_files files;
    const char *pip, *npm;
    bool has_npm_dev, has_npm_workspaces;
    struct strings npm_scripts;
    struct LIST_OF(struct outline_step) steps;
    bool takes_arguments, is_server;
    struct LIST_OF(struct spec_variable) env;
    struct LIST_OF(struct outline_grant) grants;

    struct LIST_OF(struct outline_todo) todos;
    struct LIST_OF(struct outline_omission) omissions;
    struct strings used, notes;
    struct strings awaited;  /* local paths that the spec names, and that a command has to make */
    struct map makers;       /* from each of those to its command */
    struct strings withheld; /* credentials, which no comment or note may repeat */
};

/* Appends TEXT unless it is there already. */
void outline_add(struct outline *outline, struct strings *list, const char *text);

void outline_note(struct outline *outline, const char *format, ...) PRINTF_LIKE(2);
void outline_pass_over(struct outline *outline, const char *thing, const char *reason);

/* A comment that lint reports as an error. The result is good until the next call. */
struct outline_todo *outline_todo(struct outline *outline, const char *format, ...) PRINTF_LIKE(2);

/* Says that COMMAND makes PATH, unless that exists. */
void outline_await(struct outline *outline, const char *path, const char *command);

/* The grant is named after WISH, as far as a grant's name can be. */
void outline_grant(struct outline *outline, const char *wish, const char *kind, const char *value);

/* Whether the local PATH exists; and its text, or "" if it can't be read. */
bool outline_has(const struct outline *outline, const char *path);
const char *outline_read(const struct outline *outline, const char *path);

/* NAME in the local FOLDER, which may be ".". */
const char *outline_path(const struct outline *outline, const char *folder, const char *name);

/* Whether TEXT holds a withheld value, other than a plain word such as postgres. */
bool outline_repeats_withheld(const struct outline *outline, const char *text);

/* Someone else's TEXT with stars in place of credentials. */
const char *outline_censor(const struct outline *outline, const char *text);

/* What was used, passed over and changed, and what to run next: one message each. */
struct strings outline_report(const struct outline *outline);

/* The spec, as YAML. */
const char *outline_write(const struct outline *outline);
