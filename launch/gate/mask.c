/* Hides secrets that a server echoes. */
#include "launch/gate/mask.h"

#include <sodium.h>
#include <string.h>

#include "base/text.h"
#include "launch/gate/path.h"
#include "launch/gate/protocol.h"

/* The longest form of any secret, whose bytes are each an escape of six. */
#define HELD_MAX ((size_t)6 * GATE_SECRET_MAX)

struct mask_addition {
    struct arena *arena;
    struct mask *mask;
    uint64_t owner;
};

static void add_form(const struct mask_addition *to, struct bytes text)
{
    LIST_EACH (form, &to->mask->forms)
        if (form->owner == to->owner && form->text.size == text.size &&
            memcmp(form->text.data, text.data, text.size) == 0)
            return;
    *list_push(to->arena, &to->mask->forms) =
        (struct mask_form){{arena_copy(to->arena, text.data, text.size), text.size}, to->owner};
    to->mask->longest = LARGER(to->mask->longest, text.size);
}

#define URL_RESERVED "!\"#$%&'()*+,:;<=>?@[\\]^`{|} "

enum spelling { PERCENT_UPPER, PERCENT_LOWER, JSON_UPPER, JSON_LOWER, HTML };

/* How the usual libraries write text into a URL, a JSON string or a page. */
static const struct escaping {
    enum spelling spelling;
    const char *escaped;
    const char *slashed; /* these only get a backslash */
} escapings[] = {
    {PERCENT_UPPER, URL_RESERVED, ""},
    {PERCENT_LOWER, URL_RESERVED, ""},
    {PERCENT_LOWER, URL_RESERVED "/", ""},
    {JSON_LOWER, "", "\"\\"},
    {JSON_LOWER, "", "\"\\/"},
    {JSON_LOWER, "<>&", "\"\\"},
    {JSON_LOWER, "<>&='", "\"\\"},
    {JSON_UPPER, "<>&'+`\"", "\\"},
    {HTML, "<>&\"", ""},
};

static void escape(enum spelling spelling, char byte, struct buffer *out)
{
    static const char *const entities[] = {
        ['<'] = "lt", ['>'] = "gt", ['&'] = "amp", ['"'] = "quot"};

    if (spelling == HTML)
        buffer_printf(out, "&%s;", entities[(unsigned char)byte]);
    else if (spelling == JSON_UPPER || spelling == JSON_LOWER)
        buffer_printf(out, spelling == JSON_UPPER ? "\\u%04X" : "\\u%04x", (unsigned)byte);
    else
        buffer_printf(out, spelling == PERCENT_UPPER ? "%%%02X" : "%%%02x", (unsigned)byte);
}

static void add_escaped_form(const struct mask_addition *to, const char *secret,
                             const struct escaping *way)
{
    AUTO_BUFFER struct buffer form = {0};

    for (; *secret; secret++) {
        if (strchr(way->escaped, *secret))
            escape(way->spelling, *secret, &form);
        else
            buffer_printf(&form, strchr(way->slashed, *secret) ? "\\%c" : "%c", *secret);
    }
    add_form(to, buffer_bytes(&form));
}

/* The second is for a URL that a redirect carries in the query of another. */
static void add_url_forms(const struct mask_addition *to, const char *secret)
{
    AUTO_BUFFER struct buffer once = {0};
    AUTO_BUFFER struct buffer twice = {0};

    path_escape(secret, &once);
    path_escape(buffer_text(&once), &twice);
    add_form(to, buffer_bytes(&once));
    add_form(to, buffer_bytes(&twice));
}

/* The digits that depend on nothing but the secret, when SHIFT bytes come before it. */
static void add_base64_form(const struct mask_addition *to, const char *secret, int shift,
                            int variant)
{
    const char *shifted = arena_printf(to->arena, "%*s%s", shift, "", secret);
    size_t size = strlen(shifted);
    size_t room = sodium_base64_encoded_len(size, variant);
    char *digits = arena_array(to->arena, room, 1);
    size_t first = ((size_t)shift * 8 + 5) / 6;

    sodium_bin2base64(digits, room, (const uint8_t *)shifted, size, variant);
    add_form(to, (struct bytes){digits + first, size * 8 / 6 - first});
}

static void add_forms(const struct mask_addition *to, const char *secret)
{
    add_form(to, bytes_of_text(secret));
    add_url_forms(to, secret);
    for (size_t i = 0; i < COUNT_OF(escapings); i++)
        add_escaped_form(to, secret, &escapings[i]);
    for (int shift = 0; shift < 3; shift++) {
        add_base64_form(to, secret, shift, sodium_base64_VARIANT_ORIGINAL);
        add_base64_form(to, secret, shift, sodium_base64_VARIANT_URLSAFE);
    }
}

bool mask_add(struct arena *arena, struct mask *mask, const char *secret, uint64_t owner)
{
    const struct mask_addition to = {arena, mask, owner};
    struct strings words = strings_split(arena, secret, " ");
    bool has_long_word = false;

    LIST_EACH (word, &words) {
        if (strlen(*word) >= MASK_WORD_MIN) {
            add_forms(&to, *word);
            has_long_word = true;
        }
    }
    if (has_long_word)
        add_forms(&to, secret);
    return has_long_word;
}

/*
 * COPY holds the bytes of TEXT between FROM and TO. Secrets are sought in TEXT, so that one inside
 * another hides neither. Each is reported with its last byte, and so only once.
 */
static uint64_t mask_copy(const struct mask *mask, struct bytes text, size_t from, size_t to,
                          char *copy)
{
    uint64_t owners = 0;

    LIST_EACH (form, &mask->forms) {
        size_t length = form->text.size;
        size_t end = SMALLER(text.size, to + length - 1);
        size_t at = from - SMALLER(from, length - 1);

        for (const char *found; (found = memmem(text.data + at, end - at, form->text.data, length));
             at++) {
            at = (size_t)(found - text.data);
            size_t first = LARGER(at, from);
            memset(copy + (first - from), '*', SMALLER(at + length, to) - first);
            owners |= at + length <= to ? form->owner : 0;
        }
    }
    return owners;
}

uint64_t mask_apply(const struct mask *mask, struct buffer *text)
{
    AUTO_BUFFER struct buffer original = {0};

    buffer_append(&original, text->data, text->size);
    return mask_copy(mask, buffer_bytes(&original), 0, text->size, text->data);
}

/* It knows nothing of the secrets. */
static size_t unfinished_length(struct bytes text, size_t most)
{
    size_t length = 0;

    while (length < SMALLER(most, HELD_MAX) && text.data[text.size - 1 - length] > ' ' &&
           text.data[text.size - 1 - length] <= '~')
        length++;
    return length;
}

uint64_t mask_feed(const struct mask *mask, struct mask_stream *stream, struct bytes piece,
                   size_t unmarked, struct buffer *out)
{
    if (mask->forms.count == 0) {
        buffer_append(out, piece.data, piece.size);
        return 0;
    }
    buffer_append(&stream->window, piece.data, piece.size);

    struct bytes text = buffer_bytes(&stream->window);
    size_t from = stream->passed;
    size_t to = text.size - unfinished_length(text, SMALLER(unmarked, text.size - from));
    if (to == from)
        return 0;
    buffer_append(out, text.data + from, to - from);

    uint64_t owners = mask_copy(mask, text, from, to, out->data + out->size - (to - from));
    stream->passed = SMALLER(to, mask->longest - 1);
    buffer_consume(&stream->window, to - stream->passed);
    return owners;
}
