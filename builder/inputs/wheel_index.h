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
    bool is_projects;    /* it comes from the requirements file, and so may hold variables */
    const char *failure; /* of an index that could not be reached, and so is not asked again */
    bool has_warned;
};
struct wheel_places LIST_OF(struct wheel_place);

struct wheel_index {
    const struct input_job *job;
    const char *folder; /* of the requirements file */
    struct wheel_places indexes;
    struct wheel_links found_links; /* all that --find-links offers */
    bool wants_default;             /* nothing names an index, and pip has not been asked yet */
};

/* SOURCES are those of the requirements file at PATH. pip's settings fill in the rest. */
MUST_USE bool wheel_index_open(const struct input_job *job, const char *path,
                               const struct wheel_sources *sources, struct wheel_index *index_out,
                               struct error *err);

/* What some places have of one project. It lives in the arena that was given. */
struct wheel_offer {
    struct wheel_links links;
    const char *failure; /* why an index gave no answer, although another did; or NULL */
};

/* Those of the project's wheels that --find-links offers; or the one at its address or path. */
MUST_USE bool wheel_index_list_named(struct arena *arena, const struct wheel_index *index,
                                     const struct requirement *requirement,
                                     struct wheel_offer *offer_out, struct error *err);

/* Adds those in the indexes. As for pip, one that fails is passed over, unless all of them do. */
MUST_USE bool wheel_index_ask(struct arena *arena, struct wheel_index *index, const char *project,
                              struct wheel_offer *offer, struct error *err);
