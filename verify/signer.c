/* Loads and makes the secret keys that sign images. */
#include "verify/signer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "verify/key_cipher.h"
#include "verify/key_writer.h"
#include "verify/trust.h"

static bool open_text(struct bytes text, struct secret_key *key_out, struct error *err)
{
    AUTO_WIPE_FILE struct secret_key_file file;

    return secret_key_file_parse(text, &file, err) &&
           ((!file.kdf[0] && !file.kdf[1]) || secret_key_file_decrypt(&file, err)) &&
           secret_key_file_open(&file, key_out, err);
}

static bool load_file(const char *path, struct secret_key *key_out, struct error *err)
{
    AUTO_WIPE_TEXT struct key_file_text storage;
    struct bytes text;

    return key_file_read(path, &storage, &text, err) &&
           (open_text(text, key_out, err) || error_wrap(err, "%s", text_printable(path).s));
}

bool signer_is_disclosed(const struct secret_key *key, struct bytes text)
{
    AUTO_WIPE_FILE struct secret_key_file file;
    struct error ignored;

    return secret_key_file_parse(text, &file, &ignored) &&
           sodium_memcmp(file.secret.bytes, key->bytes, sizeof key->bytes) == 0;
}

/*
 * Two files can't appear at once. So the public half is written first, under a name that follows
 * from the secret half's content, and gets its own name last.
 */
static const char *waiting_path(struct arena *arena, const struct secret_key_file *file,
                                const char *public_path)
{
    struct digest name = digest_of((struct bytes){(const char *)file, sizeof *file});

    return arena_printf(arena, "%s/.hutch-%.16s", path_parent(arena, public_path),
                        digest_hex(&name).s);
}

static const char *find_waiting(struct arena *arena, const char *secret_path,
                                const char *public_path)
{
    AUTO_WIPE_TEXT struct key_file_text storage;
    AUTO_WIPE_FILE struct secret_key_file file;
    struct error ignored;
    struct stat status;
    struct bytes text;

    if (file_exists(public_path) || stat(secret_path, &status) < 0 || !S_ISREG(status.st_mode) ||
        !key_file_read(secret_path, &storage, &text, &ignored) ||
        !secret_key_file_parse(text, &file, &ignored))
        return NULL;

    const char *path = waiting_path(arena, &file, public_path);
    return file_exists(path) ? path : NULL;
}

static bool begin_pair(struct arena *arena, const char *secret_path, const char *public_path,
                       bool wants_password, const char **waiting_out, struct error *err)
{
    AUTO_WIPE_FILE struct secret_key_file file;
    AUTO_WIPE struct secret_key key;

    if (file_exists(secret_path) || file_exists(public_path)) {
        error_set(err, ERROR_FAILED, "%s exists, and hutch never replaces a key",
                  text_printable(file_exists(secret_path) ? secret_path : public_path).s);
        return error_help(err, "name another file with -o, or move that one away first");
    }
    secret_key_file_generate(&file);
    if (!secret_key_file_open(&file, &key, err) ||
        (wants_password && !secret_key_file_encrypt(&file, err)))
        return false;
    *waiting_out = waiting_path(arena, &file, public_path);
    if (public_key_save(&key.public, *waiting_out, err) &&
        secret_key_file_save(&file, secret_path, err))
        return true;
    if (!text_equal(find_waiting(arena, secret_path, public_path), *waiting_out))
        unlink(*waiting_out);
    return false;
}

bool signer_make(const char *secret_path, const char *public_path, bool wants_password,
                 struct public_key *key_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *waiting = find_waiting(&arena, secret_path, public_path);

    if (waiting)
        message_note("finishing %s, which an interrupted command began",
                     text_printable(secret_path).s);
    else if (!begin_pair(&arena, secret_path, public_path, wants_password, &waiting, err))
        return false;
    if (rename(waiting, public_path) < 0)
        return error_system(err, "can't write %s", text_printable(public_path).s);
    return path_sync_name(public_path, err) && key_load(public_path, key_out, err);
}

static bool load_own(struct secret_key *key_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int lock = -1;
    const char *secret_path = NULL;
    const char *public_path = NULL;
    const char *folder = NULL;
    struct public_key public;

    if (!key_path(&arena, KEY_IMAGES, ".key", &secret_path, err) ||
        !key_path(&arena, KEY_IMAGES, ".pub", &public_path, err))
        return false;
    /* Two first builds at once must end up with one key. */
    if ((!file_exists(secret_path) || !file_exists(public_path)) &&
        (!home_folder(&arena, HOME_CONFIG, "keys", &folder, err) ||
         !file_lock(path_join(&arena, folder, ".lock"), LOCK_EX, &lock, err)))
        return false;
    if ((!file_exists(secret_path) && !file_exists(public_path)) ||
        find_waiting(&arena, secret_path, public_path)) {
        if (!signer_make(secret_path, public_path, false, &public, err))
            return false;
        message_note("made your signing key, %s, in %s", key_id_text(&public).s, secret_path);
    }
    if (!load_file(secret_path, key_out, err) ||
        (!file_exists(public_path) && !public_key_save(&key_out->public, public_path, err)) ||
        !key_load(public_path, &public, err))
        return false;
    return key_equal(&public, &key_out->public) ||
           error_set(err, ERROR_INVALID, "%s is not the public half of %s", public_path,
                     secret_path);
}

/* A key's own text in place of its name must not be echoed into a log. */
static bool looks_like_a_key(const char *secret)
{
    const char *start = strstr(secret, "RW");
    return strstr(secret, KEY_COMMENT) ||
           (start && strlen(start) > sizeof(struct secret_key_file) && !file_exists(secret));
}

/* The variable that SECRET names, or NULL if it names a file; and that file. */
static const char *variable_of(const char *secret)
{
    return text_starts_with(secret, "env:") ? secret + strlen("env:") : NULL;
}

static const char *file_of(const char *secret)
{
    return secret + (text_starts_with(secret, "file:") ? strlen("file:") : 0);
}

bool signer_check_source(const char *secret, struct error *err)
{
    if (!secret)
        return true;
    if (looks_like_a_key(secret)) {
        error_set(err, ERROR_USAGE, "--sign-with was given a key itself, which others can see");
        return error_help(err, "keep the key in a variable, and write --sign-with env:NAME");
    }
    const char *name = variable_of(secret);
    if (!name)
        return access(file_of(secret), R_OK) == 0 ||
               error_system(err, "can't open %s", text_printable(file_of(secret)).s);
    const char *value = getenv(name);
    return (value && *value) ||
           error_set(err, ERROR_MISSING, "the variable %s, which should hold the key, is %s",
                     text_printable(name).s, value ? "empty" : "not set");
}

bool signer_load(const char *secret, struct secret_key *key_out, struct error *err)
{
    if (!secret)
        return load_own(key_out, err);
    if (!signer_check_source(secret, err))
        return false;
    const char *name = variable_of(secret);
    if (!name)
        return load_file(file_of(secret), key_out, err);
    return open_text(bytes_of_text(getenv(name)), key_out, err) ||
           error_wrap(err, "the variable %s", text_printable(name).s);
}

bool signer_check_not_revoked(const struct digest *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct policy policy;

    return policy_load(&arena, &policy, err) &&
           (trust_check_revoked(&policy, image, err) ||
            error_help(err, "hutch does not sign it while `hutch trust list` shows it as revoked"));
}

bool signer_owns_variable(const char *name)
{
    AUTO_WIPE_FILE struct secret_key_file file;
    const char *value = getenv(name);
    struct error ignored;

    if (text_equal(name, SIGNER_KEY_VARIABLE) || text_equal(name, SIGNER_PASSWORD_VARIABLE))
        return true;
    return value && *value &&
           (text_equal(value, getenv(SIGNER_PASSWORD_VARIABLE)) ||
            secret_key_file_parse(bytes_of_text(value), &file, &ignored));
}
