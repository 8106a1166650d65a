/* What mends a host that lacks something. Each command stands in backticks, ready to be pasted. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* "sudo ", or nothing for root. */
const char *remedy_sudo(void);

/* This user's name, or else number, as a word for a shell. */
const char *remedy_user(struct arena *arena);

/* Gives ERR a remedy if this host restricts user namespaces, and says whether it does. */
bool remedy_namespaces(struct error *err);
