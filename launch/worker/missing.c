/* From what a failed application missed in its kernel or its root, to the line that supplies it. */
#include "launch/worker/missing.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "guest/absent.h"

static const struct missing_feature {
    const char *name, *summary, *provides, *signs;
} features[] = {
#define KERNEL_FEATURE(name, summary, provides, signs, packages, in_standard, in_full) \
    {name, summary, provides, signs},
#include "kernel-features.inc"
};

#define ROW(name, signs, remedy) {name, signs, remedy},
static const struct {
    const char *name, *signs, *remedy;
} files[] = {ABSENT_FROM_ROOT(ROW)};

/* The last two are SQLite's. */
#define READ_ONLY_SIGNS "Read-only file system|EROFS|readonly database|unable to open database file"

void last_words_add(struct last_words *words, struct bytes more)
{
    size_t taken = SMALLER(more.size, LAST_WORDS_MAX);
    size_t kept = SMALLER(words->size, LAST_WORDS_MAX - taken);

    if (taken == 0)
        return;
    memmove(words->text, words->text + words->size - kept, kept);
    memcpy(words->text + kept, more.data + more.size - taken, taken);
    words->size = kept + taken;
}

static bool is_in_a_word(const struct last_words *words, size_t at)
{
    return at < words->size && isalnum((unsigned char)words->text[at]);
}

/* SIGNS are phrases with | between them, which count as whole words in any case. */
static bool bears_out(struct arena *arena, const struct last_words *words, const char *signs)
{
    struct strings phrases = strings_split(arena, signs, "|");

    LIST_EACH (phrase, &phrases) {
        size_t length = strlen(*phrase);

        for (size_t at = 0; at + length <= words->size; at++)
            if (strncasecmp(words->text + at, *phrase, length) == 0 &&
                !(at > 0 && is_in_a_word(words, at - 1)) && !is_in_a_word(words, at + length))
                return true;
    }
    return phrases.count == 0;
}

/* A serial console ends lines in CR LF. */
static bool was_missed(struct arena *arena, struct bytes console, const char *name)
{
    const char *line = arena_printf(arena, ABSENT_PREFIX "%s\r\n", name);

    return console.size > 0 && memmem(console.data, console.size, line, strlen(line));
}

static const char *first_missed(struct arena *arena, struct bytes console,
                                const struct missing_feature *feature)
{
    struct strings provided = strings_split(arena, feature->provides, " ");

    LIST_EACH (name, &provided)
        if (was_missed(arena, console, *name))
            return *name;
    return NULL;
}

void missing_explain(struct bytes console, const struct last_words *errors, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};

    for (const struct missing_feature *at = features; at < features + COUNT_OF(features); at++) {
        const char *call = first_missed(&arena, console, at);

        if (!call || !bears_out(&arena, errors, at->signs))
            continue;
        buffer_append_text(out, out->size ? "\n" : "");
        if (*call == '/')
            buffer_printf(out, "the program's kernel lacks %s", at->name);
        else
            buffer_printf(out, "the program asked for %s, which its kernel lacks", call);
        buffer_printf(out, "; if that is why it failed, add %s to kernel.features (%s)", at->name,
                      at->summary);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (was_missed(&arena, console, files[i].name) && bears_out(&arena, errors, files[i].signs))
            buffer_printf(out,
                          "%sthe program looked for %s, which its root lacks; if that is why it "
                          "failed, add %s",
                          out->size ? "\n" : "", files[i].name, files[i].remedy);
    if (bears_out(&arena, errors, READ_ONLY_SIGNS))
        buffer_printf(out,
                      "%sthe root and the inputs are read-only; if the program has to write there, "
                      "as SQLite does beside a database in WAL mode, add its folder to `writable`",
                      out->size ? "\n" : "");
}
