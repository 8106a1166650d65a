/* hutch key: makes a signing key, and prints public keys. */
#include <stdio.h>
#include <string.h>

#include "base/command.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/ship/bundle.h"
#include "cli/answer.h"
#include "verify/signer.h"

static void write_jwks(const struct public_key *key, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = JSON_INDENT_ALL};
    struct key_text x;

    sodium_bin2base64(x.s, sizeof x.s, key->bytes, sizeof key->bytes,
                      sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    json_begin_object(&json, NULL);
    json_begin_array(&json, "keys");
    json_begin_object(&json, NULL);
    json_put_text(&json, "kty", "OKP");
    json_put_text(&json, "crv", "Ed25519");
    json_put_text(&json, "use", "sig");
    json_put_text(&json, "alg", "EdDSA");
    json_put_text(&json, "kid", x.s);
    json_put_text(&json, "x", x.s);
    json_end_object(&json);
    json_end_array(&json);
    json_end_object(&json);
}

static void print_json(const struct invocation *call, const struct public_key *key)
{
    struct key_text line = key_text(key), id = key_id_text(key);

    answer_print(call, NULL,
                 (struct answer_member[]){{"key", .text = line.s}, {"key_id", .text = id.s}, {0}});
}

static bool make_key(struct invocation *call, struct public_key *key_out, struct error *err)
{
    const char *secret_path = option_value(call, "output");
    const char *public_path = NULL;
    const char *folder = NULL;

    if (secret_path) {
        size_t stem = strlen(secret_path) - (text_ends_with(secret_path, ".key") ? 4 : 0);
        public_path = arena_printf(call->arena, "%.*s.pub", (int)stem, secret_path);
    } else if (!home_folder(call->arena, HOME_CONFIG, "keys", &folder, err) ||
               !key_path(call->arena, KEY_IMAGES, ".key", &secret_path, err) ||
               !key_path(call->arena, KEY_IMAGES, ".pub", &public_path, err)) {
        return false;
    }
    if (!signer_make(secret_path, public_path, option_given(call, "password"), key_out, err))
        return false;
    message_note("made the key %s: its secret half is %s, and its public half %s",
                 key_id_text(key_out).s, secret_path, public_path);
    return true;
}

static bool find_key(struct invocation *call, struct public_key *key_out, struct error *err)
{
    AUTO_WIPE struct secret_key secret;

    if (call->operands.count > 1)
        return key_load(call->operands.items[1], key_out, err);
    if (option_given(call, "jwks") || option_given(call, "audit")) {
        if (!key_load_host(option_given(call, "jwks") ? KEY_IDENTITY : KEY_AUDIT, &secret, err))
            return false;
        *key_out = secret.public;
        return true;
    }
    if (key_load_own(KEY_IMAGES, key_out, err))
        return true;
    if (err->kind == ERROR_MISSING) {
        error_set(err, ERROR_MISSING, "you have no key yet");
        return error_help(err, "`hutch key new` makes one, and so does your first build");
    }
    return false;
}

static bool check_usage(const struct invocation *call, bool is_new, struct error *err)
{
    const char *action = call->operands.items[0];
    bool has_operand = call->operands.count > 1;

    if (!is_new && !text_equal(action, "show"))
        return error_set(err, ERROR_USAGE, "\"%s\" is neither new nor show",
                         text_printable(action).s);
    LIST_EACH (given, &call->options) {
        const char *name = given->option->name;
        if (!text_equal(name, "format") &&
            is_new != (text_equal(name, "output") || text_equal(name, "password")))
            return error_set(err, ERROR_USAGE, "`key %s` takes no --%s", action, name);
    }
    if (is_new && has_operand)
        return error_set(err, ERROR_USAGE, "`key new` takes its file with -o");
    if (option_given(call, "jwks") + option_given(call, "audit") + has_operand > 1 ||
        (option_given(call, "pem") && (option_given(call, "jwks") || option_wants_json(call))))
        return error_set(err, ERROR_USAGE, "`key show` prints one key, in one form");
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    bool is_new = text_equal(call->operands.items[0], "new");
    struct public_key key;

    if (!check_usage(call, is_new, err) || !answer_check_output(call, err) ||
        !(is_new ? make_key : find_key)(call, &key, err))
        return false;
    if (option_given(call, "jwks"))
        write_jwks(&key, &out);
    else if (option_given(call, "pem"))
        bundle_write_pem(&key, &out);
    else if (option_wants_json(call))
        print_json(call, &key);
    else
        key_write(&key, &out);
    fputs(buffer_text(&out), stdout);
    return true;
}

const struct command command_key = {
    .name = "key",
    .group = GROUP_TRUST,
    .summary = "make a signing key, or print a public key",
    .operands = "new | show [PUB]",
    .description =
        "`new` makes your own key, or with -o a key for use elsewhere. It never replaces\n"
        "one. `show` prints your public key file, which others give to `hutch trust add`.\n"
        "Keys are Ed25519, in minisign's format.",
    .examples = "hutch key show > builder.pub\n"
                "hutch key new -o release.key --password\n"
                "hutch key show builder.pub --pem",
    .options =
        (const struct command_option[]){
            {"output", "FILE", "new: write NAME.key here, and NAME.pub beside it", 'o', false},
            {.name = "password",
             .help = "new: encrypt it; asks, unless " SIGNER_PASSWORD_VARIABLE " is set"},
            {.name = "pem", .help = "show: print it as PEM, for cosign and OpenSSL"},
            {.name = "jwks", .help = "show: print the host's key for identity tokens, as JWKS"},
            {.name = "audit", .help = "show: print the host's key for audit logs"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
