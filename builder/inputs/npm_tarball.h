/* Questions about an npm package's tarball. */
#pragma once

#include "base/error.h"

/* INTEGRITY is one hash, as in "sha512-BASE64". */
MUST_USE bool npm_tarball_check(const char *integrity, int fd, struct error *err);

/* False only if its package.json says so. npm complains of one that it can't read. */
bool npm_tarball_allows_libc(int fd, bool is_musl);
