/* The one table of what looks like a credential. */
#include "base/credential.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "base/text_file.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC CAPITALS SMALL_LETTERS "0123456789"
#define BASE64 ALPHANUMERIC "+/="
#define BLANKS " \t"
#define QUOTES "\"'"

#define PRIVATE_KEY CREDENTIAL_PRIVATE_KEY
#define LOGINS "a file of logins"
#define VARIABLES "a file of private variables"

#define PRIVATE_NAMES "TOKEN SECRET PASSWORD _PASS _KEY password _token _secret api_key"

/* An Ed25519 key, the shortest, is 64 characters of base64. */
#define KEY_BODY_MIN 64

/* A space after fewer characters than this is one between words. */
#define KEY_LINE_MIN 32

/* How far from a key's first line to look for its body: room for a few headers. */
#define KEY_HEADERS_MAX 512

/* Larger files in the syntax of settings are data. */
#define SETTINGS_SIZE_MAX (64 * KIB)

/* Made-up tokens repeat a character or two, and real ones have many. */
#define TOKEN_VARIETY_MIN 8

/* The words in a name, such as ASIA_PACIFIC_SOUTHEAST_1, are shorter. */
#define RANDOM_RUN_MIN 16

/*
 * Patterns are for the last parts of a path, with spaces between them. With `keys`, the file is a
 * credential only if it gives one of those a value.
 */
static const struct known_file {
    const char *what, *patterns, *keys;
} known_files[] = {
    {VARIABLES, ".env .env.* #.env# .dev.vars .streamlit/secrets.toml", NULL},
    {PRIVATE_KEY, "id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk", NULL},
    {PRIVATE_KEY, "private-keys-v1.d/*.key secring.gpg config/master.key", NULL},
    {"a store of keys", "*.p12 *.pfx *.keystore keystore.jks *.kdbx", NULL},
    {LOGINS, ".netrc _netrc .git-credentials .pgpass .pypirc .dockercfg .s3cfg .boto", NULL},
    {LOGINS, ".vault-token .credentials.json credentials.tfrc.json huggingface/token", NULL},
    {LOGINS, ".aws/credentials .aws/sso/cache/*.json .aws/cli/cache/*.json .kube/config", NULL},
    {LOGINS, "gcloud/credentials.db gcloud/access_tokens.db .azure/*[Tt]oken*", NULL},
    {LOGINS, "application_default_credentials.json client_secret_*.json", NULL},
    {LOGINS, ".cargo/credentials .cargo/credentials.toml .gem/credentials", NULL},
    {"Terraform's state, which holds secrets", "*.tfstate *.tfstate.backup", NULL},
    {"a shell's history", ".bash_history .zsh_history .psql_history .mysql_history", NULL},
    {LOGINS, ".npmrc .yarnrc .yarnrc.yml", "_authToken _auth _password npmAuthToken npmAuthIdent"},
    {LOGINS, ".docker/config.json containers/auth.json", "auth identitytoken"},
    {LOGINS, "auth.json gh/hosts.yml .terraformrc .my.cnf", "token password API_KEY"},
    {LOGINS, ".m2/settings.xml .gradle/gradle.properties", "password Password"},
    {LOGINS, "*.git/config", "extraheader extraHeader ExtraHeader password"},
    {LOGINS, "credentials.json rclone.conf logins.json",
     "client_secret secret_access_key pass token encryptedPassword"},
    {VARIABLES, "*.env .envrc .env[-_~]* .flaskenv .Renviron .secrets", PRIVATE_NAMES},
    {VARIABLES, "secrets.yaml secrets.yml secrets.json *.tfvars .mcp.json mcp.json", PRIVATE_NAMES},
};

/* Files in which a token that is given as a value is meant to be used. */
#define SETTINGS_FILES \
    ".*rc .*profile config credentials kubeconfig Dockerfile Makefile *.env *.json *.yaml *.yml " \
    "*.toml *.ini *.cfg *.conf *.properties *.tfvars *.sh *.py *.js *.mjs *.ts *.rb *.go *.php " \
    "*.cjs *.jsx *.tsx *.ipynb *.tf *.java *.kt *.cs *.rs *.xml .env* credentials.*"

/* AWS's and Kubernetes' secrets have no prefix, and are told by their keys and their length. */
#define LONG_SECRET_KEYS "aws_secret_access_key client-key-data"
#define LONG_SECRET_MIN 40

/* Files in which an address with a password is a login, and no example. */
#define ADDRESS_FILES ".npmrc .yarnrc pip.conf pip.ini uv.toml *.git/config *.env .env*"

/* Forges take a token in place of the name of a user, which is never so long and random. */
#define USER_TOKEN_MIN 36

#define EXAMPLE_FILES \
    "*.example *.sample *.template *.dist *.defaults *.example.* *.sample.* example.* sample.* " \
    ".env[-_]example .env[-_]sample .env[-_]template .env[-_]dist"

/* The texts of a login form, as in locales/en/auth.json, give "password" a value too. */
#define TRANSLATIONS \
    "locale*/*/*.json i18n/*/*.json lang*/*/*.json messages/*/*.json translations/*/*.json"

static const struct token_form {
    const char *prefix;
    size_t least; /* characters after it */
} token_forms[] = {
    {"ghp_", 36},  {"gho_", 36},     {"ghu_", 36},     {"ghs_", 36},        {"ghr_", 36},
    {"sk-", 32},   {"glpat-", 20},   {"sk_live_", 24}, {"github_pat_", 40}, {"rk_live_", 24},
    {"xoxb-", 24}, {"xoxp-", 24},    {"AKIA", 16},     {"ASIA", 16},        {"hf_", 34},
    {"npm_", 36},  {"pypi-AgE", 50}, {"hvs.", 24},     {"dckr_pat_", 24},   {"gsk_", 48},
};

/* How keys that are not in PEM begin: age's, PuTTY's, and minisign's with and without password. */
static const char *const key_openings[] = {"AGE-SECRET-KEY-1", "PuTTY-User-Key-File-", "RWRTY0Iy",
                                           "RWQAAEIy"};

/* Takes the next of the words in *LIST, if there is one. */
static bool take_word(const char **list, char word[static 64])
{
    size_t length = strcspn(*list, " ");

    *(char *)mempcpy(word, *list, length) = '\0';
    *list += length + ((*list)[length] == ' ');
    return length > 0;
}

static bool is_named(const char *path, const char *patterns)
{
    for (char pattern[64]; take_word(&patterns, pattern);) {
        const char *start = path + strlen(path);

        for (const char *part = pattern; part && start; part = strchr(part + 1, '/'))
            start = memrchr(path, '/', (size_t)(start - path));
        if (fnmatch(pattern, start ? start + 1 : path, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

const char *credential_by_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(known_files); i++)
        if (!known_files[i].keys && is_named(path, known_files[i].patterns))
            return is_named(path, EXAMPLE_FILES) ? NULL : known_files[i].what;
    return NULL;
}

static size_t variety(const char *text, size_t size)
{
    bool is_seen[UINT8_MAX + 1] = {0};
    size_t count = 0;

    for (size_t i = 0; i < size; i++) {
        count += !is_seen[(uint8_t)text[i]];
        is_seen[(uint8_t)text[i]] = true;
    }
    return count;
}

/* A name is short words in one case, or has only small letters. TEXT goes on for SIZE bytes. */
static bool is_random(const char *text, size_t size)
{
    bool has_capital = false, has_small = false, has_long_run = false;

    for (size_t i = 0, run = 0; i < size; i++) {
        has_capital |= strchr(CAPITALS, text[i]) != NULL;
        has_small |= strchr(SMALL_LETTERS, text[i]) != NULL;
        run = strchr("_-", text[i]) ? 0 : run + 1;
        has_long_run |= run == RANDOM_RUN_MIN;
    }
    return (has_long_run || (has_capital && has_small)) &&
           strspn(text, SMALL_LETTERS "_-") < size && variety(text, size) >= TOKEN_VARIETY_MIN;
}

bool credential_is_token(const char *text)
{
    for (const struct token_form *form = token_forms; form < token_forms + COUNT_OF(token_forms);
         form++) {
        if (!text_starts_with(text, form->prefix))
            continue;
        const char *rest = text + strlen(form->prefix);
        size_t size = strspn(rest, ALPHANUMERIC "_-");

        return size >= form->least && is_random(rest, size) &&
               !memmem(rest, size, "EXAMPLE", strlen("EXAMPLE"));
    }
    return false;
}

/* Whether base64 follows, on lines that may be indented, quoted or written with \n. */
static bool has_key_body(const char *text)
{
    size_t size = 0;

    for (const char *start = text; *text && text < start + KEY_HEADERS_MAX; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (strchr(BASE64, *text))
            size++;
        else if (text_starts_with(text, "-----"))
            return false;
        else if (!strchr("\r\n" BLANKS QUOTES, *text) || (*text == ' ' && size < KEY_LINE_MIN))
            size = 0;
        if (size == KEY_BODY_MIN)
            return variety(text + 1 - size, size) >= TOKEN_VARIETY_MIN;
    }
    return false;
}

static bool holds_text_key(const char *text)
{
    static const char mark[] = "PRIVATE KEY";

    for (const char *at = text; (at = strstr(at, mark));) {
        at += strlen(mark);
        at += text_starts_with(at, " BLOCK") ? strlen(" BLOCK") : 0;
        if (text_starts_with(at, "-----") && has_key_body(at + strlen("-----")))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(key_openings); i++) {
        const char *at = strstr(text, key_openings[i]);
        if (at && (at == text || at[-1] == '\n') && strnlen(at, KEY_BODY_MIN) == KEY_BODY_MIN)
            return true;
    }
    return false;
}

/* PKCS #1, #8 and #12 and SEC 1 are each one sequence that begins with a small version. */
static bool is_der_key(struct bytes head)
{
    const uint8_t *data = (const uint8_t *)head.data;

    if (head.size < 48 || data[0] != 0x30 || data[1] > 0x82)
        return false;
    size_t digits = data[1] > 0x80 ? data[1] - 0x80U : 0, size = digits ? 0 : data[1];
    for (size_t i = 0; i < digits; i++)
        size = size << 8 | data[2 + i];

    const uint8_t *inner = data + 2 + digits;
    return 2 + digits + size == head.size && inner[0] == 0x02 && inner[1] == 1 && inner[2] <= 3 &&
           (inner[3] == 0x02 || inner[3] == 0x04 || inner[3] == 0x30);
}

/* A reference, such as ${NPM_TOKEN}, or a placeholder, such as <token>, is no value. */
static bool is_value(const char *text)
{
    return !strchr("\r\n$<{%`" QUOTES, *text) && !text_starts_with(text, "null");
}

static bool sets_one_of(const char *text, const char *keys)
{
    for (char key[64]; take_word(&keys, key);) {
        for (const char *at = text; (at = strstr(at, key));) {
            at += strlen(key);
            at += strspn(at, BLANKS QUOTES);
            if (!*at || !strchr(":=>", *at))
                continue;
            at += 1 + strspn(at + 1, BLANKS);
            if (is_value(at + (*at == '"' || *at == '\'')))
                return true;
        }
    }
    return false;
}

static bool sets_long_secret(const char *text)
{
    const char *keys = LONG_SECRET_KEYS;

    for (char key[64]; take_word(&keys, key);) {
        for (const char *at = text; (at = strcasestr(at, key));) {
            at += strlen(key);
            at += strspn(at, BLANKS QUOTES ":=");
            size_t size = strspn(at, BASE64);
            if (size >= LONG_SECRET_MIN && !memmem(at, size, "EXAMPLE", strlen("EXAMPLE")))
                return true;
        }
    }
    return false;
}

/* As a value, as a string, or as the login of an address. */
static bool sets_token(const char *text)
{
    while (*(text += strcspn(text, ":=" QUOTES))) {
        text += 1 + strspn(text + 1, BLANKS QUOTES "/");
        text += text_starts_with(text, "Bearer ") ? strlen("Bearer ") : 0;
        if (credential_is_token(text))
            return true;
    }
    return false;
}

/* A line as in .env, whatever the file is called. */
static bool sets_variable_to_token(const char *text)
{
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        line += text_starts_with(line, "export ") ? strlen("export ") : 0;
        const char *equals = line + strspn(line, CAPITALS "0123456789_");

        if (equals > line && *equals == '=' &&
            credential_is_token(equals + 1 + strspn(equals + 1, QUOTES)))
            return true;
        line += strcspn(line, "\r\n");
    }
    return false;
}

static bool is_token_as_user(const char *name, size_t size)
{
    return size >= USER_TOKEN_MIN && strspn(name, ALPHANUMERIC "_-") == size &&
           is_random(name, size);
}

static bool holds_login_address(const char *text)
{
    while ((text = strstr(text, "://"))) {
        text += strlen("://");
        size_t size = strcspn(text, "/@\r\n" BLANKS);
        const char *colon = memchr(text, ':', size);
        if (text[size] == '@' && (colon ? is_value(colon + 1) : is_token_as_user(text, size)))
            return true;
    }
    return false;
}

static bool is_one_token(const char *text)
{
    const char *end = text + strcspn(text, "\r\n" BLANKS);

    return credential_is_token(text) && !end[strspn(end, "\r\n" BLANKS)];
}

/* Submodules and worktrees have settings of their own, and a pull notes its address in the logs. */
static bool holds_remotes(const char *path)
{
    const char *inner = strstr(path, ".git/");

    return inner && (is_named(inner, "config config.worktree FETCH_HEAD logs/HEAD") ||
                     strstr(inner, "/logs/refs/"));
}

const char *credential_by_content(const char *path, struct bytes head)
{
    const char *text = text_file_skip_mark(head).data;

    path = holds_remotes(path) ? ".git/config" : path;
    if (is_der_key(head) || holds_text_key(text))
        return PRIVATE_KEY;
    if (head.size > SETTINGS_SIZE_MAX)
        return NULL;
    if (is_one_token(text))
        return "a token";
    if (sets_variable_to_token(text) || (is_named(path, SETTINGS_FILES " " EXAMPLE_FILES) &&
                                         (sets_token(text) || sets_long_secret(text))))
        return "a file that sets a token";
    if (is_named(path, EXAMPLE_FILES " " TRANSLATIONS))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(known_files); i++) {
        const struct known_file *known = &known_files[i];
        if (known->keys && is_named(path, known->patterns) && sets_one_of(text, known->keys))
            return known->what;
    }
    return is_named(path, ADDRESS_FILES) && holds_login_address(text) ? LOGINS : NULL;
}
