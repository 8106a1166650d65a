/* Keeping the logins in addresses out of messages, locks and images. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Whether it begins with https:// or http://. */
bool url_is_web(const char *url);

/* Whether TEXT is a whole id of a git object, of SHA-1 or of SHA-256, in lower case. */
bool url_is_commit(const char *text);

/* URL for a message: printable, and without its user, password, query and fragment. */
struct printable url_shown(const char *url);

/* The "USER:PASSWORD" or "USER" before the host, as written, or NULL; and the rest. */
const char *url_login(struct arena *arena, const char *url);
const char *url_without_login(struct arena *arena, const char *url);

/* The name of the first parameter in URL's query that carries a token or a signature, or NULL. */
const char *url_secret_parameter(struct arena *arena, const char *url);

/*
 * Fails if URL holds a password, or such a parameter, which would end up in locks and images.
 * "${NAME}" is neither.
 */
MUST_USE bool url_check_no_password(const char *url, struct error *err);
