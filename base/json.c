/* Strict JSON reading, on top of cJSON. */
#include "base/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"

#define DIGITS "0123456789"

/* cJSON's allocator takes no context, so the arena of the parse under way is kept here. */
static _Thread_local struct arena *parse_arena;

static void *allocate(size_t size)
{
    return arena_array(parse_arena, size, 1);
}

static void leave_to_arena(void *memory)
{
    (void)memory;
}

static void install_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, leave_to_arena});
}

static bool fail_at(const char *text, const char *place, const char *problem, struct error *err)
{
    size_t line = 1;
    size_t column = 1;

    for (; text < place; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + ((*text & 0xc0) != 0x80);
    }
    return error_set(err, ERROR_INVALID, "line %zu, column %zu: %s", line, column, problem);
}

/* Each skip function moves *AT past one token, or stops at a fault and returns what it is. */
static const char *skip_string(const char **at)
{
    for (++*at; **at != '"'; ++*at) {
        if ((unsigned char)**at < 0x20)
            return "a string is not closed, or holds a control character";
        if (**at != '\\')
            continue;
        ++*at;
        if (text_starts_with(*at, "u0000"))
            return "a string holds \\u0000";
        if (**at == 'u' ? strspn(*at + 1, DIGITS "abcdefABCDEF") < 4
                        : !**at || !strchr("\"\\/bfnrt", **at))
            return "a string holds an unknown escape";
    }
    ++*at;
    return NULL;
}

static const char *skip_number(const char **at)
{
    const char *digits = *at + (**at == '-');
    size_t whole = strspn(digits, DIGITS);

    if (whole == 0 || (whole > 1 && digits[0] == '0') ||
        (digits[whole] == '.' && !isdigit((unsigned char)digits[whole + 1])))
        return "a number is malformed";
    *at = digits + strspn(digits, DIGITS ".eE+-");
    return NULL;
}

static bool check_tokens(const char *text, size_t size, struct error *err)
{
    const char *at = text + text_valid_length(text, size);
    const char *problem = NULL;
    int depth = 0;

    if (at < text + size)
        return fail_at(text, at,
                       at == text && (uint8_t)*at >= 0xfe ? "the file is UTF-16; save it as UTF-8"
                                                          : "the text is not UTF-8",
                       err);
    for (at = text; at < text + size && !problem;) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth > JSON_DEPTH_MAX)
            problem = "values are nested more than 64 deep";
        else if (*at == '"')
            problem = skip_string(&at);
        else if (*at == '-' || isdigit((unsigned char)*at))
            problem = skip_number(&at);
        else if ((uint8_t)*at >= 0x80)
            problem =
                "a character outside a string is not ASCII: a curly quote, or a no-break space?";
        else if (*at == '\0')
            problem = "there is a NUL byte, as in UTF-16 or UTF-32; save the file as UTF-8";
        else if ((uint8_t)*at < 0x20 && *at != '\n' && *at != '\r' && *at != '\t')
            problem = "there is a control character";
        else if (*at == '/' || *at == '#')
            problem = "JSON has no comments";
        else
            at++;
    }
    return !problem || fail_at(text, at, problem, err);
}

static bool check_keys(struct arena *scratch, const cJSON *parent, struct error *err)
{
    struct strings keys = {0};

    JSON_EACH (item, parent) {
        if (item->string)
            *list_push(scratch, &keys) = item->string;
        if (item->child && !check_keys(scratch, item, err))
            return false;
    }
    list_sort(&keys, strings_compare);
    for (size_t i = 1; i < keys.count; i++)
        if (text_equal(keys.items[i - 1], keys.items[i]))
            return error_set(err, ERROR_INVALID, "the key \"%s\" is repeated",
                             text_printable(keys.items[i]).s);
    return true;
}

bool json_parse(struct arena *arena, struct bytes text, const cJSON **root_out, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    AUTO_ARENA struct arena scratch = {0};
    struct bytes body = text_file_skip_mark(text);
    const char *start = arena_copy(&scratch, body.data, body.size);
    const char *end = start;

    if (!check_tokens(start, body.size, err))
        return false;
    pthread_once(&once, install_allocator);
    parse_arena = arena;
    const cJSON *root = cJSON_ParseWithLengthOpts(start, body.size + 1, &end, true);
    parse_arena = NULL;
    if (!root)
        return fail_at(start, end, *end ? "this is not valid JSON" : "the JSON ends early", err);
    *root_out = root;
    return check_keys(&scratch, root, err);
}

bool json_load(struct arena *arena, const char *path, uint64_t limit, const cJSON **root_out,
               struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct bytes text;

    return file_read(&scratch, path, limit, &text, err) &&
           (json_parse(arena, text, root_out, err) ||
            error_wrap(err, "%s", text_printable(path).s));
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

const cJSON *json_first(const cJSON *parent)
{
    return parent ? parent->child : NULL;
}

static bool mismatch(const cJSON *object, const char *key, const char *wanted, struct error *err)
{
    return error_set(err, ERROR_INVALID, "\"%s\" %s %s", text_printable(key).s,
                     json_get(object, key) ? "must be" : "is missing; it must be", wanted);
}

bool json_need_text(const cJSON *object, const char *key, const char **out, struct error *err)
{
    *out = json_text(object, key);
    return *out || mismatch(object, key, "a string", err);
}

bool json_need_number(const cJSON *object, const char *key, uint64_t *out, struct error *err)
{
    double value = cJSON_GetNumberValue(json_get(object, key)); /* NaN for any other type */

    if (!(value >= 0 && value <= (double)UNITS_MAX) || value != (double)(uint64_t)value)
        return mismatch(object, key, "a whole number, not negative and below 2^53", err);
    *out = (uint64_t)value;
    return true;
}

uint64_t json_number_or(const cJSON *object, const char *key, uint64_t fallback)
{
    struct error absent;
    uint64_t number = 0;

    return json_need_number(object, key, &number, &absent) ? number : fallback;
}

bool json_need_bool(const cJSON *object, const char *key, bool *out, struct error *err)
{
    *out = cJSON_IsTrue(json_get(object, key));
    return cJSON_IsBool(json_get(object, key)) || mismatch(object, key, "true or false", err);
}

bool json_need_digest(const cJSON *object, const char *key, struct digest *out, struct error *err)
{
    const char *text = json_text(object, key);
    return (text && digest_parse(text, out)) ||
           mismatch(object, key, "\"sha256:\" and 64 hexadecimal digits in lower case", err);
}

bool json_need_object(const cJSON *object, const char *key, const cJSON **out, struct error *err)
{
    *out = json_get(object, key);
    return cJSON_IsObject(*out) || mismatch(object, key, "an object", err);
}

bool json_need_array(const cJSON *object, const char *key, const cJSON **out, struct error *err)
{
    *out = json_get(object, key);
    return cJSON_IsArray(*out) || mismatch(object, key, "an array", err);
}

bool json_need_strings(struct arena *arena, const cJSON *object, const char *key,
                       struct strings *out, struct error *err)
{
    const cJSON *array = NULL;

    *out = (struct strings){0};
    if (!json_need_array(object, key, &array, err))
        return false;
    JSON_EACH (item, array) {
        if (!cJSON_IsString(item))
            return mismatch(object, key, "an array of strings", err);
        *list_push(arena, out) = item->valuestring;
    }
    return true;
}

static bool is_among(const char *word, const char *words)
{
    for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(word) == length && memcmp(word, words, length) == 0)
            return true;
    }
    return false;
}

bool json_need_known_keys(const cJSON *object, const char *keys, struct error *err)
{
    if (!cJSON_IsObject(object))
        return error_set(err, ERROR_INVALID, "an object is needed, with the keys: %s", keys);
    JSON_EACH (member, object) {
        if (!is_among(member->string, keys)) {
            error_set(err, ERROR_INVALID, "the key \"%s\" is unknown",
                      text_printable(member->string).s);
            return error_help(err, "the known keys are: %s", keys);
        }
    }
    return true;
}

bool json_need_version(const cJSON *object, const char *key, uint64_t newest, struct error *err)
{
    uint64_t version = 0;

    if (!json_need_number(object, key, &version, err))
        return false;
    if (version >= 1 && version <= newest)
        return true;
    error_set(err, ERROR_INVALID, "it has format %" PRIu64 ", and this hutch knows up to %" PRIu64,
              version, newest);
    return version > newest ? error_help(err, "use a newer hutch") : false;
}
