/* What the files of this folder share while they follow a Dockerfile, one instruction at a time. */
#pragma once

#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "spec/init/dockerfile/dockerignore.h"
#include "spec/init/dockerfile/parse.h"
#include "spec/init/dockerfile/translate.h"
#include "spec/init/dockerfile/words.h"
#include "spec/init/images.h"
#include "spec/init/languages.h"
#include "spec/project/ignore.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

#define REASON_USER "the program runs as user 1000, and can read all of the image"
#define REASON_INSTALLER "hutch does the installing, from the lock"
#define REASON_FOLDER "the root is read-only, but for /tmp, volumes and what `writable` names"

/* Of variables, of copies, of packages and the like, in one stage. */
#define STAGE_ITEMS_MAX 1000

/* A step can't write to its root, so it has the stage's own files beneath this folder. */
#define STEP_ROOT "/build"

/* Gives LIST items of its own, after the struct that holds it was copied. */
#define list_detach(arena, list) \
    ((list)->items = (list)->count \
                         ? memcpy(arena_array(arena, (list)->count, sizeof(*(list)->items)), \
                                  (list)->items, (list)->count * sizeof(*(list)->items)) \
                         : NULL, \
     (list)->capacity = (list)->count)

/* A COPY of something that another stage's script makes. */
struct import {
    const struct stage *stage;
    const char *source, *target;
    bool is_into_folder; /* so a file keeps its name */
};

/* The commands of a stage that become a build step. */
struct stage_script {
    struct strings lines, packages;
    struct spec_files files;    /* that the step needs, and the stage does not keep */
    struct strings executables; /* local files that it only has to make executable */
    struct strings outputs;     /* files that it is known to write */
    struct variables exported;
    const char *folder; /* after the last `cd` */
    bool has_tools, uses_go, uses_node, uses_python;
    bool edits, deletes; /* files that were copied */
};

/* CMD or ENTRYPOINT. */
struct start {
    const struct instruction *instruction; /* NULL if there is none */
    bool is_inherited;
};

/* All paths are absolute and clean, as the stage's own programs would see them. */
struct stage {
    const char *name, *title;
    const char *image;    /* NULL for scratch */
    struct stage *parent; /* if FROM names a stage */
    size_t first, end;    /* its instructions, from FROM on */
    bool is_needed, is_in_root;
    bool is_incomplete; /* one of its lines is marked */
    struct image_facts facts;

    struct variables variables;
    const char *workdir; /* NULL until WORKDIR */
    struct spec_files files;
    struct LIST_OF(struct import) imports;
    struct strings folders, packages, removals;
    struct python_needs python;
    const char *python_project; /* the local folder that pip installs too, or NULL */
    struct node_needs {
        const char *folder, *place; /* of package.json: local, and in the stage; or NULL */
        bool with_dev, with_scripts;
    } node;
    struct stage_script script;

    struct strings shell, ports, volumes;
    struct start entrypoint, cmd;
};

struct translator {
    struct arena *arena;
    struct outline *outline;
    const struct dockerfile_request *request;
    struct dockerfile dockerfile;
    struct dockerignore ignore;
    struct ignores *git_ignores; /* NULL until they are needed */
    struct LIST_OF(struct stage) stages;
    struct variables globals;      /* each ARG before the first FROM */
    struct strings used_arguments; /* of the request */
    struct strings python_places;  /* where any stage had pip install */

    struct stage *stage;
    const struct instruction *instruction, *marked;
    struct word_expansion expansion;
    size_t lookups; /* of names on the disk, for wildcards */
};

/* translator.c */

/*
 * Leaves the instruction, or its part QUOTED, to the author. An instruction gets one todo, with the
 * first reason. A NULL for QUOTED stands for the instruction's whole text.
 */
void translator_mark(struct translator *translator, const char *quoted, const char *format, ...)
    PRINTF_LIKE(3);
void translator_pass_over(struct translator *translator, const char *thing, const char *reason);
void translator_note(struct translator *translator, const char *format, ...) PRINTF_LIKE(2);

const char *translator_expand(struct translator *translator, const char *text);

/* Each word of the instruction, which may be in the JSON form, expanded. */
struct strings translator_operands(struct translator *translator);

/* The expanded values of the instruction's flag NAME; "" for one that has none. */
struct strings translator_flags(struct translator *translator, const char *name);
const char *translator_flag(struct translator *translator, const char *name);

/* Whether the expansions since the last call can be trusted. If not, it marks QUOTED. */
bool translator_is_sound(struct translator *translator, const char *quoted);

/* Whether TEXT is free of credentials. If not, it marks the instruction. */
bool translator_may_disclose(struct translator *translator, const char *text);

/* The earlier stage with that name or number, or NULL. */
struct stage *translator_find_stage(const struct translator *translator, const char *name);

/* stages.c */

MUST_USE bool stages_find(struct translator *translator, struct error *err);
MUST_USE bool stages_find_target(struct translator *translator, struct stage **target_out,
                                 struct error *err);
void stages_mark_needed(struct translator *translator, struct stage *target);

/* Makes STAGE the current one. The current instruction is its FROM. */
void stage_begin(struct translator *translator, struct stage *stage);

/* paths.c */

/* PATH from FOLDER, which may be NULL for the top. */
const char *guest_path(struct arena *arena, const char *folder, const char *path);

/* PATH, which is within FROM, at the same place within TO. */
const char *path_moved(struct arena *arena, const char *path, const char *from, const char *to);

/* The local path that a COPY put at PATH, or NULL; with MAY_BE_ABSENT, or would have put there. */
const char *files_local_path(const struct translator *translator, const struct spec_files *files,
                             const char *path, bool may_be_absent);
bool local_is_folder(const struct translator *translator, const char *local);

/* Whether PATH is the Dockerfile's own, and not the base image's. */
bool stage_owns(const struct stage *stage, const char *path);
bool stage_has_own_within(const struct stage *stage, const char *folder);
bool stage_has_copies_in(const struct translator *translator, const struct stage *stage,
                         const char *folder);
bool stage_has_folder(const struct translator *translator, const struct stage *stage,
                      const char *path);

/* Whether PATH lies in a virtual environment, or another place of pip's. */
bool path_is_pythons(const struct translator *translator, const char *path);

/* Whether MODE, as chmod takes it, lets the owner run a file. */
bool mode_is_executable(const char *mode);

/* context.c */

/* The context's paths that PATTERN matches, or the one that it names; without ignored ones. */
struct strings context_find(struct translator *translator, const char *pattern);

/* To name a credential in `from` is to vouch for it, which is marked for the author to do. */
bool context_may_name(struct translator *translator, const char *from);

/* Copies the local file or folder FROM to TO, without what .dockerignore and EXCLUDE name. */
void context_place(struct translator *translator, struct spec_files *files, const char *from,
                   const char *to, const struct strings *exclude);

/* Adds FILE, which replaces whatever earlier entries have at its paths. */
void files_place(struct translator *translator, struct spec_files *files, struct spec_file file);

/* variables.c */

/* Whether NAME is one like PIP_NO_CACHE_DIR; and whether a shell would take it. */
bool variable_steers_installer(const char *name);
bool variable_has_plain_name(const char *name);

/* One function for each instruction, or kind of them. */
void translate_arg(struct translator *translator);
void translate_env(struct translator *translator);
void translate_copy(struct translator *translator);
void translate_run(struct translator *translator);

/* copy_stage.c: COPY --from, of one SOURCE. */
void copy_from_stage(struct translator *translator, struct import copy);
void copy_from_image(struct translator *translator, const char *image, struct import copy);

/* Adds what FROM has pip install to what the current stage has. */
void stage_take_python(struct translator *translator, const struct stage *from);

/* step.c */

/* Appends LINE to the stage's script. Unless FOLDER is NULL, it runs there with VARIABLES. */
void script_add(struct translator *translator, const char *line, const char *folder,
                const struct variables *variables);

/* A spec takes the executable bit from the file, so another one takes a step. */
void script_make_executable(struct translator *translator, const char *path);

/* Where a step has the stage's PATH, as a word for its shell. Wildcards stay wildcards. */
const char *script_path(const struct translator *translator, const char *path);

/* These three fill in the outline from the last stage, in this order. */
void settle_content(struct translator *translator);
void settle_steps(struct translator *translator);
void settle_launch(struct translator *translator);
