/* One command of a RUN instruction, and the functions that know a family of programs. */
#pragma once

#include "spec/init/dockerfile/shell.h"
#include "spec/init/dockerfile/translator.h"

#define REASON_PRINTS "it changes no file"
#define REASON_CACHE "hutch leaves no cache to fill or clean"

struct run_state {
    struct translator *translator;
    struct arena *arena;
    struct stage *stage;
    const char *folder;         /* where the shell is */
    struct variables variables; /* the stage's, and the shell's own */
    struct spec_files mounts;
    unsigned depth; /* of sh -c */

    const struct shell_command *command;
    size_t first;           /* the token that names the program */
    const char *program;    /* without its folder */
    struct strings words;   /* its arguments, expanded, without redirections */
    struct strings written; /* where it redirects its output to, other than devices */
};

#define run_mark(run, ...) \
    translator_mark((run)->translator, shell_command_text((run)->arena, (run)->command), \
                    __VA_ARGS__)

/* Names the program, with SUBCOMMAND unless that is NULL. */
void run_pass_over(struct run_state *run, const char *subcommand, const char *reason);

/* The arguments that are no options. Each option among WITH_VALUE takes the next word too. */
struct strings run_operands(const struct run_state *run, const char *with_value);

/* The values of the options among NAMES, written with = or as the next word. */
struct strings run_values(const struct run_state *run, const char *names);
bool run_has(const struct run_state *run, const char *words);

/* The operand at INDEX, or "". */
const char *operand_at(const struct strings *operands, size_t index);

const char *run_path(const struct run_state *run, const char *path);

/* The local file or folder that the command finds at PATH, or NULL. */
const char *run_local(const struct run_state *run, const char *path);

/* The same for a file that no step changes, so that it may have come through one. */
const char *run_manifest(const struct run_state *run, const char *path);

/*
 * Adds the command to the stage's script, with PROGRAM in place of its own unless that is NULL.
 * If its arguments ARE_TEXT, none of them but the stage's known outputs is taken for a path.
 */
void run_in_step(struct run_state *run, const char *program, bool are_text);

/* Notes that the command writes PATH. */
void run_writes(struct run_state *run, const char *path);

/* Leaves in COMMANDS those that would run. False if a condition can't be decided. */
MUST_USE bool run_choose_branches(struct run_state *run, struct shell_commands *commands);

void run_apt(struct run_state *run);
void run_apk(struct run_state *run);

void run_mkdir(struct run_state *run);
void run_chmod(struct run_state *run);
void run_rm(struct run_state *run);
void run_print(struct run_state *run);
void run_file_tool(struct run_state *run);

void run_python(struct run_state *run);
void run_python_program(struct run_state *run);
void run_pip(struct run_state *run);
void run_python_tool(struct run_state *run);

void run_node(struct run_state *run);
void run_npm(struct run_state *run);

void run_go(struct run_state *run);
void run_compiler(struct run_state *run);
