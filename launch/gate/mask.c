/* Hides secrets that a server echoes. */
#include "launch/gate/mask.h"

#include <sodium.h>
#include <string.h>

#include "base/text.h"
#include "launch/gate/path.h"
#include "launch/gate/protocol.h"

/* The longest form of any secret, whose bytes are each escaped twice for a URL. */
#define HELD_MAX ((size_t)5 * GATE_SECRET_MAX)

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

static void add_json_form(const struct mask_addition *to, const char *secret, const char *escaped)
{
    AUTO_BUFFER struct buffer form = {0};

    for (; *secret; secret++)
        buffer_printf(&form, strchr(escaped, *secret) ? "\\%c" : "%c", *secret);
    add_form(to, buffer_bytes(&form));
}

/* The digits that depend on nothing but the secret, when SHIFT bytes come before it. */
static void add_base64_form(const struct mask_addition *to, const char *secret, int shift)
{
    const char *shifted = arena_printf(to->arena, "%*s%s", shift, "", secret);
    size_t size = strlen(shifted);
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *digits = arena_array(to->arena, room, 1);
    size_t first = ((size_t)shift * 8 + 5) / 6;

    sodium_bin2base64(digits, room, (const uint8_t *)shifted, size, sodium_base64_VARIANT_ORIGINAL);
    add_form(to, (struct bytes){digits + first, size * 8 / 6 - first});
}

static void add_forms(const struct mask_addition *to, const char *secret)
{
    add_form(to, bytes_of_text(secret));
    add_url_forms(to, secret);
    add_json_form(to, secret, "\"\\");
    add_json_form(to, secret, "\"\\/");
    for (int shift = 0; shift < 3; shift++)
        add_base64_form(to, secret, shift);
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
