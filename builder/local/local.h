/*
 * The spec's local inputs as one tree, keyed by path from the spec's folder: app/main.py is
 * "/app/main.py". All later stages read this tree and never the checkout, so a rebuild can fill it
 * from an image. Folders have mode 755, links 777 and files 644 or 755; no node has an origin.
 */
#pragma once

#include "builder/tree/tree.h"

struct spec;

/*
 * Scans `files`, the files of build steps, and the pip and npm files, by the rules of the lock
 * beside the spec. It leaves out what `exclude` names and the project ignores, the host paths in
 * NEVER (the build's output and lock), the spec, hutch's images, exports and own folders, .git and
 * __pycache__. It refuses nothing for what it holds, so it serves to compare with an image.
 */
MUST_USE bool local_scan(struct arena *arena, const struct spec *spec, const struct strings *never,
                         struct tree **local_out, struct error *err);

/* The same for a new image. It fails if that would disclose what the author can't have meant to. */
MUST_USE bool local_take(struct arena *arena, const struct spec *spec, const struct strings *never,
                         struct tree **local_out, struct error *err);

/* The rest is in local_keys.c. The key of a path as a spec gives it, such as "../common/x". */
const char *local_key(struct arena *arena, const char *from);

/* Where KEY's content lies if the tree holds a link on the way to it as a link; else KEY. */
const char *local_followed_key(const struct tree *local, const char *key);

/* Where it lies if a folder around it goes without it, because the project ignores it. */
const char *local_ignored_key(struct arena *arena, const char *key);

/* What the spec's path FROM led to, with its links followed; NULL if it was not scanned. */
const struct node *local_node(const struct tree *local, const char *from);

/* Whether a folder goes without the path RELATIVE, even if another entry put that in the tree. */
bool local_leaves_out(const char *relative);
