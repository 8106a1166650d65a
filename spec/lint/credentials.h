/* What looks like a credential. Reports end up in logs, so they must not quote one. */
#pragma once

#include "spec/fields/document.h"

/* Whether the variable NAME seems to have a credential for its VALUE. */
bool credential_suspected(const char *name, const char *value);

/* Whether NAME alone says that a variable is for one, as DB_PASSWORD does. */
bool credential_is_named(const char *name);

/* TEXT with stars in place of what looks like one. */
const char *credentials_starred(struct arena *arena, const char *text);

/*
 * Stars out what looks like one in the document's excerpts and findings. It goes by the text alone,
 * so it also works beyond a syntax error and beneath a misspelt key.
 */
void credentials_conceal(struct document *document);
