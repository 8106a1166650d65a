/*
 * The rules that look at several fields at once, or beyond the text. Each runs on a tree that
 * fields_read() has been over, and passes by any value that was refused there.
 */
#pragma once

#include <sys/stat.h>

#include "base/folder.h"
#include "spec/fields/document.h"

/* What begins a comment for something that `hutch init` left to the author. */
#define TODO_MARKER "hutch-todo"

void check_application(struct document *document);
void check_kernel(struct document *document);
void check_file_entries(struct document *document);
void check_grants(struct document *document);
void check_writable(struct document *document);
void check_network(struct document *document);
void check_todos(struct document *document);
void check_leaks(struct document *document);

/* These read the disk. */
void check_program(struct document *document);
void check_local_files(struct document *document);
void check_disclosure(struct document *document);
void check_inputs(struct document *document);
void check_lock(struct document *document);

/* The host's path for the one in ELEMENT, and what it leads to; or NULL, with a finding. */
const char *local_find(struct document *document, const struct element *element,
                       struct stat *status);

/* A finding at ELEMENT: "PATH PROBLEM". */
void local_report_unusable(struct document *document, const struct element *element,
                           const char *path, const char *problem, const char *help);

/* The `from` of an entry of `files`, if that is local and was accepted; or NULL. */
const struct element *local_from(const struct element *entry);

/* The path in the spec's `pip` or `npm`, which NAME says, in either form; or NULL. */
const struct element *installer_lock(const struct document *document, const char *name);

/* Calls CHECK for the spec's own `files`, and then for those of each build step. */
void each_file_list(struct document *document,
                    void (*check)(struct document *document, const struct element *files,
                                  bool is_root));

/* The folder of the kernel's or init's that PATH is within, or NULL; with scratch, those too. */
const char *path_reserved_by(const char *path, bool with_scratch);

/* The first of those folders, scratch too, that lies within PATH; or NULL. */
const char *path_holds_reserved(const char *path);

/* Where a grant is mounted, if that was accepted; or NULL. */
const struct element *grant_mount(const struct element *grant);

/* The domain of a wildcard destination if anyone can get a name beneath it; or NULL. */
const char *destination_open_domain(struct arena *arena, const struct element *destination);
