/* A requirements file with hashes, as pip-compile, uv and Poetry write it. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum requirement_kind {
    REQUIREMENT_ARCHIVE, /* a wheel or a source distribution: by version, address or path */
    REQUIREMENT_GIT,
    REQUIREMENT_FOLDER, /* the project itself, or another beside it */
};

struct requirement {
    enum requirement_kind kind;
    const char *name;                  /* normalized; of a folder, its path */
    const char *extras;                /* "[socks]", or "" */
    const char *version;               /* NULL if it has an address or a path instead */
    const char *url;                   /* of an archive or a repository, or NULL */
    const char *path;                  /* relative, of an archive or a folder; or NULL */
    const char *marker;                /* the condition after ";", or ""; pip is left to judge it */
    struct strings hashes;             /* of an archive: SHA-256 in hexadecimal, sorted */
    const char *commit, *subdirectory; /* in a repository; the latter may be "" */
    bool is_editable;
};

/* Where wheels are looked for. Text may still hold ${NAME}. */
struct wheel_sources {
    const char *index;
    struct strings extra_indexes, find_links;
    bool has_no_index;
};

struct requirements {
    struct LIST_OF(struct requirement) list;
    struct wheel_sources sources;
    struct strings no_binary, only_binary; /* normalized names, or ":all:" */
    struct strings includes;               /* the files that -r names, as they are written */
    bool may_override; /* whether it may contradict what its wheels ask for, on purpose */
};

/* Adds what a file's TEXT asks for to REQUIREMENTS, which starts as {0}. */
MUST_USE bool requirements_add(struct arena *arena, struct bytes text,
                               struct requirements *requirements, struct error *err);

/* A digest of what is asked for, and not of comments, layout or where the wheels come from. */
const char *requirements_revision(struct arena *arena, const struct requirements *requirements);

/* The rest is in requirement.c. LINE is no option, and has single spaces between its words. */
MUST_USE bool requirement_parse(struct arena *arena, const char *line,
                                struct requirement *requirement, struct error *err);

/* Takes "--name=value" or "--name value" from WORDS at *AT; gives NULL if it is something else. */
const char *requirement_take_option(const struct strings *words, size_t *at, const char *name);

/* Lower case, with each run of "-_." as one dash. */
const char *requirement_normal_name(struct arena *arena, const char *name);

/* ".whl", ".tar.gz" or the like, if FILE_NAME ends as an archive that pip takes; or NULL. */
const char *requirement_archive_ending(const char *file_name);

/* The comment that sets may_override. So do those with which uv and PDM begin a file. */
#define REQUIREMENTS_OVERRIDES "# hutch-overrides"

#define REQUIREMENTS_HOW_TO_PIN \
    "write the file with `pip-compile --generate-hashes`, `uv export` or `poetry export`"
