/*
 * What the supervisor and hutch-workspace say to each other:
 *
 *     hutch-workspace FOLDER ASIDE [ignore=PATTERN]... [include=PATH]...
 *
 * It makes the folder ASIDE, as guest/wire.h describes it, and prints each path in FOLDER that is
 * to go in: a mark, the path, and a NUL byte. If it refuses, stderr has a line of cause and one of
 * help.
 */
#pragma once

#define WORKSPACE_IGNORE "ignore="
#define WORKSPACE_INCLUDE "include="

enum { WORKSPACE_TRACKED = 't', WORKSPACE_UNTRACKED = 'u' };

#define WORKSPACE_REFUSED 1

/* A file in ASIDE: the JSON that becomes the member "survey" of a change set's summary. */
#define WORKSPACE_SURVEY "survey.json"
