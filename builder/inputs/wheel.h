/* Wheels' file names, and the pages that link to them. Nothing here reads a file or the network. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/map.h"
#include "spec/lock.h"
#include "spec/pins/requirements.h"

/* In the name of a source archive whose address gives no version. */
#define WHEEL_VERSION_UNKNOWN "unknown"

/* The Python that is to import a wheel, as pip describes it. */
struct wheel_target {
    const char *python;  /* "3.13" */
    struct strings tags; /* "cp313-abi3-manylinux_2_28_x86_64"; the best first */
    struct map places;   /* from each of those to its item in `tags` */
};

struct wheel_target wheel_target_of(struct arena *arena, const char *python, struct strings tags);

/* NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl; or NAME-VERSION.tar.gz and the like, with no tags.
 */
struct wheel_name {
    const char *project; /* normalized */
    const char *version;
    struct strings pythons, abis, platforms;
    bool is_source;
};

/* False if FILE_NAME is neither. One that is can be used as a path's last part. */
MUST_USE bool wheel_parse_name(struct arena *arena, const char *file_name,
                               struct wheel_name *name_out);

/* How a lock names a source archive, and a git commit's files: with no dash in the project's name.
 */
const char *wheel_name_of_source(struct arena *arena, const char *project, const char *version,
                                 const char *ending);
const char *wheel_name_of_commit(struct arena *arena, const struct requirement *requirement);

/* Whether the lock's FILE is one that REQUIREMENT allows. */
bool wheel_is_for(struct arena *arena, const struct requirement *requirement,
                  const struct lock_file *file);

/* 0 if the wheel does not run on TARGET; else higher for one that pip prefers, and 1 for a source.
 */
size_t wheel_score(const struct wheel_name *name, const struct wheel_target *target);

/* Whether two spellings are one version, as 1.0 and 1.0.0 are. */
bool wheel_same_version(const char *a, const char *b);

/* The targets of the links in a page of the simple index API, as they stand there. */
struct strings wheel_page_links(struct arena *arena, const char *html);
