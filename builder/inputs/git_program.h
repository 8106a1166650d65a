/* Running the user's own git: with their settings and logins, but with no hook, prompt or hang. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Twice what a download gets, since a server may pack a large file without a word. */
#define GIT_SILENCE_SECONDS 60

struct git_program {
    struct arena *arena;
    const char *path;
    struct strings environment;
    uint64_t setting_count;
    bool has_met_silence; /* the last call failed for that reason, so no other is worth making */
};

MUST_USE bool git_program_open(struct arena *arena, struct git_program *git_out, struct error *err);

/* For all later calls: a variable, or NULL to unset it; and a setting, which no argument shows. */
void git_program_export(struct git_program *git, const char *name, const char *value);
void git_program_set(struct git_program *git, const char *key, const char *value);

/*
 * Runs git to its end, and again after a passing fault. ARGUMENTS ends with NULL. OUT, unless it is
 * NULL, gets what git printed, with a NUL byte after it. An error has git's own words.
 */
MUST_USE bool git_program_run(struct git_program *git, const char *const *arguments,
                              struct bytes *out, struct error *err);

/* Starts git with SOCKET as its stdin and stdout. git_program_end() ends it and all its children.
 */
MUST_USE bool git_program_start(const struct git_program *git, const char *const *arguments,
                                int socket, pid_t *pid_out, struct error *err);
void git_program_end(pid_t pid);
