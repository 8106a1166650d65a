/* Finding a project's wheels: in folders, on pages of links, and in simple indexes. */
#pragma once

#include "builder/fetch/http.h"
#include "builder/inputs/pin.h"
#include "builder/inputs/wheel.h"
#include "spec/pins/requirements.h"

struct wheel_link {
    const char *file_name;
    struct wheel_name name;
    struct http_request request;
    const char *path;   /* in place of a request, for a file in a folder */
    const char *sha256; /* what the page claims, or NULL */
};

struct wheel_links LIST_OF(struct wheel_link);

/* An index, a page or a folder, as it is written. */
struct wheel_place {
    const char *written;
    bool is_projects; /* it comes from the requirements file, and so may hold variables */
};
struct wheel_places LIST_OF(struct wheel_place);

struct wheel_index {
    const struct input_job *job;
    struct wheel_places indexes;
    struct wheel_links found_links; /* all that --find-links offers */
    bool wants_default;             /* nothing names an index, and pip has not been asked yet */
};

/* SOURCES are those of the requirements file at PATH. pip's settings fill in the rest. */
MUST_USE bool wheel_index_open(const struct input_job *job, const char *path,
                               const struct wheel_sources *sources, struct wheel_index *index_out,
                               struct error *err);

/* The project's wheels; or only the one at URL, unless that is NULL. They live in ARENA. */
MUST_USE bool wheel_index_list(struct arena *arena, struct wheel_index *index, const char *project,
                               const char *url, struct wheel_links *links_out, struct error *err);
