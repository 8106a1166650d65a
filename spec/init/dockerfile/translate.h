/* Turns a Dockerfile into the outline of a spec. It reads the context's files, and runs nothing. */
#pragma once

#include "base/error.h"
#include "spec/init/outline.h"

struct dockerfile_request {
    const char *name; /* of the file, for messages */
    struct bytes file;
    const char *ignore_name, *ignore; /* of .dockerignore, and its text; or NULL */
    const char *target;               /* a stage's name, or NULL for the last */
    struct strings arguments;         /* NAME=VALUE, for ARG */
};

/* The outline's folder is the context. What can't be translated is a todo, and no error. */
MUST_USE bool dockerfile_translate(const struct dockerfile_request *request,
                                   struct outline *outline, struct error *err);
