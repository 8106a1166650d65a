/* Places that are told by their names or their shape: hutch's own folders, and repositories. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* What a reserved place is, for messages. */
#define RESERVED_OWN "hutch's own keys, policy and state"
#define RESERVED_REPOSITORY "a repository's hooks, settings and history"

/*
 * PATH with a slash at each end, and without all that some file system or version control system
 * ignores in a name: case, invisible characters, dots and spaces at the end, and a stream's name.
 */
const char *reserved_fold(struct arena *arena, const char *path);

/* What the FOLDED path is or lies in; NULL if it is not reserved. */
const char *reserved_by_name(const char *folded);

/* The same for a folder such as .config, in whose place a link could bring a reserved one along. */
const char *reserved_beneath(const char *folded);

/* Whether tools take hooks from the last part of FOLDED, if that lies at the top of a checkout. */
bool reserved_in_checkout(const char *folded);

/* Whether PATH, from the folder FROM, is a repository's own folder; or if ADDED in it makes it one.
 */
bool reserved_by_shape(int from, const char *path, const char *added);

/* The same for a folder of which HAS says whether it holds a name, or a path of two names. */
bool reserved_by_content(bool (*has)(const void *context, const char *name), const void *context);
