/* The secret key that signs images: from a file or a variable, with or without a password. */
#pragma once

#include "verify/key.h"

/* Holds the password where there is no terminal to ask on. */
#define SIGNER_PASSWORD_VARIABLE "HUTCH_KEY_PASSWORD"

#define OPTION_SIGN_WITH \
    { \
        .name = "sign-with", .value = "SECRET", \
        .help = "a secret key's file, or env:NAME (default: your own key)" \
    }

/*
 * SECRET is the value of --sign-with: a path, "file:PATH" or "env:NAME". NULL means the user's own
 * key, which is made, with a note on stderr, if there is none. This may ask for a password, so call
 * it before any long work.
 */
MUST_USE bool signer_load(const char *secret, struct secret_key *key_out, struct error *err);

/* Whether TEXT is a key file from which KEY can be taken without a password. */
bool signer_is_disclosed(const struct secret_key *key, struct bytes text);

/* Makes a key in the two files, or finishes one that was interrupted. It never replaces a file. */
MUST_USE bool signer_make(const char *secret_path, const char *public_path, bool wants_password,
                          struct public_key *key_out, struct error *err);
