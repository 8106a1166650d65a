/* What the name of a well-known image says about its content. `hutch init` fetches nothing. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct image_facts {
    const char *family;  /* the last part of its name: "python", "golang"; "" for none */
    const char *version; /* the start of its tag, such as "3.12"; or "" */
    bool is_bare;        /* it has no shell and no package manager */
    bool is_plain;       /* it has no entry point that matters, and no variables but versions */
    bool is_alpine;
    bool is_old_debian;     /* from before the merged /usr */
    const char *entrypoint; /* words, if it has one that is known; or NULL */
};

/* NAME is NULL for an empty image. */
struct image_facts image_facts(struct arena *arena, const char *name);

/* NAME as a spec takes it: a short one gets the tag that Docker would assume. */
const char *image_spelling(struct arena *arena, const char *name);

/* The counterpart on Debian of an official image on Alpine; or NULL. */
const char *image_on_debian(struct arena *arena, const char *name);

/* What `allow` needs with that base. */
struct strings image_allowances(struct arena *arena, const char *name);

/* Whether WORD is one of WORDS, which are separated by single spaces. */
bool word_is_among(const char *word, const char *words);
