/* Tells credentials by their names and by their forms. */
#include "spec/lint/credentials.h"

#include <string.h>
#include <strings.h>

#include "base/credential.h"
#include "base/text.h"
#include "spec/fields/values.h"
#include "spec/pins/address.h"

/* Shorter values are settings, such as PASSWORD_MODE: strict. */
#define NAMED_LENGTH_MIN 6
#define PREFIXED_LENGTH_MIN 20

/* In a name or a path: the longest word, and the longest piece with digits, such as a year. */
#define WORD_LENGTH_MAX 15
#define NUMBER_LENGTH_MAX 4

#define QUOTES "\"'"
#define BLANKS " \t"
#define WORD_ENDS BLANKS QUOTES "\r\n[]{},"

/* Whether the SIZE bytes at NAME end as a credential's name does. */
static bool names_a_credential(const char *name, size_t size)
{
    static const char *const endings[] = {
        "TOKEN",       "SECRET",     "PASSWORD",   "PASSWD",         "_PASS",
        "APIKEY",      "API_KEY",    "ACCESS_KEY", "SECRET_KEY",     "PRIVATE_KEY",
        "CREDENTIALS", "PASSPHRASE", "_PWD",       "SECRET_KEY_BASE"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);
        if (size >= length && strncasecmp(name + size - length, endings[i], length) == 0)
            return true;
    }
    return false;
}

bool credential_is_named(const char *name)
{
    return names_a_credential(name, strlen(name));
}

static bool has_credential_form(const char *value)
{
    static const char *const prefixes[] = {"sk-",         "sk_live_", "ghp_",  "gho_",  "ghs_",
                                           "github_pat_", "glpat-",   "xoxb-", "xoxp-", "AKIA",
                                           "ASIA",        "AIza",     "hf_",   "eyJ",   "Bearer "};
    const char *authority = strstr(value, "://");

    if (credential_is_token(value))
        return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(value, prefixes[i]) && strlen(value) >= PREFIXED_LENGTH_MIN)
            return true;
    if (authority) {
        authority += strlen("://");
        const char *at = memchr(authority, '@', strcspn(authority, "/"));
        return at && memchr(authority, ':', (size_t)(at - authority));
    }
    return strstr(value, "PRIVATE KEY-----") != NULL;
}

/* A path, a reference and a placeholder are not. */
static bool may_be_one(const char *value, size_t size)
{
    return size >= NAMED_LENGTH_MIN && !strchr("/$<", value[0]);
}

/* Such as sk-learn-random-forest, or certs/server-2024.key. */
static bool is_words(const char *value)
{
    for (size_t size = 0; *(value += strspn(value, "-_./")); value += size) {
        size_t letters = LARGER(strspn(value, LOWER_CASE), strspn(value, UPPER_CASE));

        size = strcspn(value, "-_./");
        if (letters == size ? size > WORD_LENGTH_MAX
                            : size > NUMBER_LENGTH_MAX || strspn(value, LOWER_CASE DIGITS) < size)
            return false;
    }
    return true;
}

/* In a list of options, a connection string or a header. */
static bool holds_login(const char *value)
{
    const char *password = strcasestr(value, "password=");

    if (password) {
        password += strlen("password=");
        password += strspn(password, QUOTES);
        if (may_be_one(password, strcspn(password, ";&" WORD_ENDS)))
            return true;
    }
    if (!text_starts_with(value, "Basic "))
        return false;
    value += strlen("Basic ");
    return strlen(value) > WORD_LENGTH_MAX && !strchr(value, ' ');
}

bool credential_suspected(const char *name, const char *value)
{
    AUTO_ARENA struct arena arena = {0};
    size_t size = strlen(value);

    /* Any other key, such as STRIPE_KEY, is told from SORT_KEY by its value. */
    bool is_random_key = text_ends_with(name, "_KEY") && !strstr(name, "PUBLIC") &&
                         !strstr(name, "GPG") && size >= PREFIXED_LENGTH_MIN &&
                         strpbrk(value, DIGITS);

    if (holds_login(value) || url_secret_parameter(&arena, value) ||
        credential_by_content("config", bytes_of_text(arena_printf(&arena, "%s=%s", name, value))))
        return true;
    if (names_a_credential(name, strlen(name)) && may_be_one(value, size) &&
        !text_ends_with(value, ".json"))
        return true;
    return !is_words(value) &&
           (has_credential_form(value) || (is_random_key && may_be_one(value, size)));
}

static void star_forms(struct arena *arena, char *text)
{
    for (size_t size = 0; *(text += strspn(text, WORD_ENDS)); text += size) {
        size = strcspn(text, WORD_ENDS);
        char after = text[size];

        text[size] = '\0';
        if (has_credential_form(text) || url_secret_parameter(arena, text))
            memset(text, '*', size);
        text[size] = after;
    }
}

/* Stars out the value that begins at or after TEXT, and returns where to go on. */
static char *star_value(char *text)
{
    char *start = text + strspn(text, BLANKS QUOTES);
    char *end = start;

    if (*start == '{' || *start == '[')
        return start;
    if (start > text && strchr(QUOTES, start[-1]))
        end += strcspn(end, (char[]){start[-1], '\r', '\n', '\0'});
    end += strcspn(end, ",]}\r\n");
    size_t size = (size_t)(end - start);
    while (size > 0 && strchr(BLANKS QUOTES, start[size - 1]))
        size--;
    if (may_be_one(start, size))
        memset(start, '*', size);
    return end;
}

/* In `secret: API_TOKEN`, the value is only a variable's name. */
static bool is_secret_grant(const char *name, size_t size, const char *value)
{
    value += strspn(value, BLANKS QUOTES);
    return size == strlen("secret") && text_starts_with(name, "secret") &&
           strspn(value, UPPER_CASE DIGITS "_") == strcspn(value, WORD_ENDS);
}

/* NAME: VALUE, NAME=VALUE and Bearer VALUE; IN_SOURCE, also a variable that has lost its colon. */
static void star_named(char *text, bool in_source)
{
    static const char letters[] = UPPER_CASE LOWER_CASE DIGITS "_";
    bool begins_line = true;

    while (*text) {
        size_t gap = strcspn(text, letters);
        char *name = text + gap;
        size_t size = strspn(name, letters);
        char *sign = name + size + strspn(name + size, BLANKS QUOTES);
        bool has_sign = *sign == ':' || *sign == '=';

        begins_line |= memchr(text, '\n', gap) != NULL;
        bool is_variable = in_source && begins_line && strspn(name, UPPER_CASE DIGITS "_") == size;
        bool is_telling = names_a_credential(name, size);

        text = name + size;
        begins_line = false;
        if (is_telling && has_sign && !is_secret_grant(name, size, sign + 1))
            text = star_value(sign + 1);
        else if ((is_telling && is_variable) || text_starts_with(name, "Bearer "))
            text = star_value(text);
    }
}

static char *concealed(struct arena *arena, const char *text, size_t size, bool in_source)
{
    char *copy = arena_copy(arena, text, size);

    /* A NUL byte in the text is a fault of its own, and hides nothing that follows it. */
    for (char *piece = copy; piece < copy + size; piece += strlen(piece) + 1) {
        star_named(piece, in_source);
        star_forms(arena, piece);
    }
    return copy;
}

const char *credentials_starred(struct arena *arena, const char *text)
{
    return concealed(arena, text, strlen(text), false);
}

void credentials_conceal(struct document *document)
{
    struct arena *arena = document->arena;
    const struct yaml_source *source = &document->yaml.source;

    if (document->findings.list.count == 0)
        return;
    document->censored = concealed(arena, document->censored ? document->censored : source->text,
                                   source->size, true);
    LIST_EACH (finding, &document->findings.list) {
        finding->message = concealed(arena, finding->message, strlen(finding->message), false);
        finding->help = concealed(arena, finding->help, strlen(finding->help), false);
    }
}
