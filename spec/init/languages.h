/* What Python, Node.js and Go projects hold, with or without a Dockerfile. FOLDER is local. */
#pragma once

#include "spec/init/outline.h"

/* What the Debian release of builder/debian/archive.h has. Other versions come from an image. */
#define DEBIAN_PYTHON "3.13"
#define DEBIAN_NODE "20"
#define DEBIAN_GO "1.24"

/* What is to be installed: a tool's lock, or else requirements. */
struct python_needs {
    const char *lock;       /* the local path of uv.lock, poetry.lock or the like */
    struct strings choices; /* the tool's options that choose extras and groups */
    struct strings files;   /* local requirements files, or a pyproject.toml */
    struct strings names;   /* requirements that no file holds */
    struct strings options; /* for the resolver, such as an index */
};

bool python_is_needed(const struct python_needs *needs);

/* The lock in FOLDER that TOOL writes, or that any tool does if TOOL is NULL; or NULL. */
const char *python_find_lock(const struct outline *outline, const char *folder, const char *tool);

/* Sets `pip`. VERSION is Python's, or "". */
void python_settle(struct outline *outline, const struct python_needs *needs, const char *version);

/* Sets `npm`, for the project in FOLDER, unless that has no dependencies. */
void node_settle(struct outline *outline, const char *folder, bool with_dev, bool with_scripts);

/* The script NAME of FOLDER's package.json, or NULL. */
const char *node_script(const struct outline *outline, const char *folder, const char *name);

/* The folder of the root that gets node_modules. The first is NULL if no entry decides that yet. */
const char *node_modules_place(const struct outline *outline);
const char *node_modules_parent(const struct outline *outline);

/* The line with which a step takes every node_modules out of COPY, its copy of the project. */
const char *node_modules_removal(const struct outline *outline, const char *copy);

/* What `npm run NAME` would start, if it takes neither npm nor a shell; else nothing. */
struct strings node_command(struct outline *outline, const char *folder, const char *name);

/* The entry that brings a module's dependencies to TO in a step, if they are not vendored yet. */
void go_await_vendor(struct outline *outline, const char *folder, const char *to,
                     struct spec_files *files);

/* Gives STEP the Go of IMAGE; with NULL, Debian's. */
void go_add_toolchain(struct outline *outline, const char *image, struct outline_step *step);

/* Each is false, and has changed nothing, if the outline's folder holds no such project. */
bool python_survey(struct outline *outline);
bool node_survey(struct outline *outline);
bool go_survey(struct outline *outline);
