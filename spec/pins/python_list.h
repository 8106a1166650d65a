/* The file that a spec's `pip` names, with those that it includes. */
#pragma once

#include "spec/pins/pins.h"
#include "spec/pins/requirements.h"

struct python_list {
    /* Of a uv.lock or a pylock.toml, which only a step can read: its text, as UTF-8. */
    const char *toml;

    struct requirements requirements; /* of any other */
    struct strings included;          /* paths from the spec's folder */
};

/* PATH is from the spec's folder. Another tool's lock is an error that says how to convert it. */
MUST_USE bool python_list_load(struct arena *arena, const struct pins_reader *reader,
                               const char *path, struct python_list *list_out, struct error *err);

/* A digest of what it asks for. */
const char *python_list_revision(struct arena *arena, const struct python_list *list);
