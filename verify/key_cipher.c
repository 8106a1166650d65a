/* Encrypts secret key files with a password, as minisign does. */
#include "verify/key_cipher.h"

#include <string.h>

#include "base/cursor.h"
#include "base/units.h"
#include "verify/password.h"
#include "verify/signer.h"

/* What minisign writes, and the most that a key file may ask of this machine: 1 GiB, seconds. */
#define SCRYPT_OPERATIONS crypto_pwhash_scryptsalsa208sha256_OPSLIMIT_SENSITIVE
#define SCRYPT_MEMORY crypto_pwhash_scryptsalsa208sha256_MEMLIMIT_SENSITIVE

static uint64_t read_limit(const char field[8])
{
    struct cursor cursor = cursor_over((struct bytes){field, 8});
    return cursor_little_endian(&cursor, 8);
}

static void write_limit(char field[8], uint64_t value)
{
    for (unsigned i = 0; i < 8; i++)
        field[i] = (char)(value >> 8 * i);
}

/* Encrypts or decrypts: both are the same XOR with scrypt's output. */
static bool apply_password(struct secret_key_file *file, const struct password *password,
                           struct error *err)
{
    uint64_t operations = read_limit(file->operations);
    uint64_t memory = read_limit(file->memory);
    uint8_t stream[sizeof file->secret];

    if (memcmp(file->kdf, "Sc", 2) != 0 || operations > SCRYPT_OPERATIONS || memory > SCRYPT_MEMORY)
        return error_set(err, ERROR_INVALID, "it is encrypted in a way that minisign does not use");
    if (crypto_pwhash_scryptsalsa208sha256(stream, sizeof stream, password->s, strlen(password->s),
                                           file->salt, operations, memory) != 0)
        return error_system(err, "its password takes %s of memory", units_size(memory).s);
    for (size_t i = 0; i < sizeof stream; i++)
        ((uint8_t *)&file->secret)[i] ^= stream[i];
    sodium_memzero(stream, sizeof stream);
    return true;
}

static void compute_checksum(const struct secret_key_file *file, uint8_t checksum_out[32])
{
    crypto_generichash_state state;

    crypto_generichash_init(&state, NULL, 0, 32);
    crypto_generichash_update(&state, (const uint8_t *)file->algorithm, sizeof file->algorithm);
    crypto_generichash_update(&state, file->secret.id, sizeof file->secret.id);
    crypto_generichash_update(&state, file->secret.bytes, sizeof file->secret.bytes);
    crypto_generichash_final(&state, checksum_out, 32);
}

bool secret_key_file_decrypt(struct secret_key_file *file, struct error *err)
{
    AUTO_WIPE_PASSWORD struct password password;
    uint8_t checksum[32];

    if (!password_obtain(SIGNER_PASSWORD_VARIABLE, PASSWORD_EXISTING, &password, err) ||
        !apply_password(file, &password, err))
        return false;
    compute_checksum(file, checksum);
    return sodium_memcmp(checksum, file->secret.checksum, sizeof checksum) == 0 ||
           error_set(err, ERROR_INVALID, "the password is wrong");
}

bool secret_key_file_encrypt(struct secret_key_file *file, struct error *err)
{
    AUTO_WIPE_PASSWORD struct password password;

    memcpy(file->kdf, (char[]){'S', 'c'}, 2);
    randombytes_buf(file->salt, sizeof file->salt);
    write_limit(file->operations, SCRYPT_OPERATIONS);
    write_limit(file->memory, SCRYPT_MEMORY);
    compute_checksum(file, file->secret.checksum);
    return password_obtain(SIGNER_PASSWORD_VARIABLE, PASSWORD_NEW, &password, err) &&
           apply_password(file, &password, err);
}
