/* The password of a secret key file. Each of these may ask for it on the terminal. */
#pragma once

#include "verify/key_file.h"

MUST_USE bool secret_key_file_encrypt(struct secret_key_file *file, struct error *err);
MUST_USE bool secret_key_file_decrypt(struct secret_key_file *file, struct error *err);
