/* Addresses: building and comparing them. */
#pragma once

#include "base/arena.h"
#include "spec/pins/address.h"

/* The last part of the path, decoded. */
const char *url_file_name(struct arena *arena, const char *url);

/* PATH beneath BASE, with one slash between them. */
const char *url_append(struct arena *arena, const char *base, const char *path);

/* Where LINK leads from the page at BASE, or NULL if either is malformed. */
const char *url_resolve(struct arena *arena, const char *base, const char *link);

/* Without its port, or NULL if URL is malformed. */
const char *url_host(struct arena *arena, const char *url);

/* Whether scheme, host and port agree. */
bool url_same_origin(const char *a, const char *b);

/* Percent-encodes all but letters, digits and "-._~"; and undoes that. */
const char *url_escape(struct arena *arena, const char *text);
const char *url_unescape(struct arena *arena, const char *text);
