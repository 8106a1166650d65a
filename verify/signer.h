/* The secret key that signs images: from a file or a variable, with or without a password. */
#pragma once

#include "base/digest.h"
#include "verify/key.h"

/* Holds the password where there is no terminal to ask on. */
#define SIGNER_PASSWORD_VARIABLE "HUTCH_KEY_PASSWORD"
/* Holds the key in a CI job. */
#define SIGNER_KEY_VARIABLE "HUTCH_SIGNING_KEY"

#define OPTION_SIGN_WITH \
    {.name = "sign-with", \
     .value = "SECRET", \
     .help = "a secret key's file, or env:NAME (default: your own key)"}

/*
 * SECRET is the value of --sign-with: a path, "file:PATH" or "env:NAME". NULL means the user's own
 * key, which is made, with a note on stderr, if there is none. This may ask for a password. Call it
 * when all else is done, so that the key is not in memory while a project's programs run.
 */
MUST_USE bool signer_load(const char *secret, struct secret_key *key_out, struct error *err);

/* Finds, before any long work, the mistakes in SECRET that show without reading the key. */
MUST_USE bool signer_check_source(const char *secret, struct error *err);

/* Refuses, with ERROR_UNTRUSTED, an image that the host's policy has revoked. */
MUST_USE bool signer_check_not_revoked(const struct digest *image, struct error *err);

/* Whether the variable NAME is meant for a signing key or its password, or holds one. */
bool signer_owns_variable(const char *name);

/* Whether TEXT is a key file from which KEY can be taken without a password. */
bool signer_is_disclosed(const struct secret_key *key, struct bytes text);

/* Makes a key in the two files, or finishes one that was interrupted. It never replaces a file. */
MUST_USE bool signer_make(const char *secret_path, const char *public_path, bool wants_password,
                          struct public_key *key_out, struct error *err);
