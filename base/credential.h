/*
 * What looks like a credential, by a file's name and by its content. Public keys, certificates and
 * examples do not, and data that merely mentions a token is data. docs/root.md has the same list.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/units.h"

/* How much of a file to show credential_by_content(): room for a key behind a whole CA bundle. */
#define CREDENTIAL_HEAD_SIZE (512 * KIB)

#define CREDENTIAL_PRIVATE_KEY "a private key"

/*
 * Each gives what the file at PATH is, such as "a private key", or NULL. The folders in PATH count,
 * as in .aws/credentials. HEAD is how the file begins, and a NUL byte follows it.
 */
const char *credential_by_name(const char *path);
const char *credential_by_content(const char *path, struct bytes head);

/* Whether TEXT begins with a whole token in the form of a well-known service's. */
bool credential_is_token(const char *text);
