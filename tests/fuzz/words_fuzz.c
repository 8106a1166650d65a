/* The short texts that people type: quantities, addresses, patterns and command lines. */
#include <string.h>

#include "base/command.h"
#include "base/credential.h"
#include "base/text.h"
#include "builder/fetch/url.h"
#include "launch/gate/address.h"
#include "launch/gate/secret.h"
#include "spec/project/exclusions.h"
#include "spec/project/glob.h"
#include "spec/shell_words.h"
#include "tests/support/fuzz.h"
#include "verify/limits.h"

/* Sizes alone are rounded when they are shown. */
static void read_as_quantity(const char *text)
{
    struct error err;

    for (enum unit unit = UNIT_FRACTION; unit <= UNIT_RATE; unit++) {
        uint64_t value = 0;
        uint64_t again = 0;

        if (!quantity_parse(unit, text, &value, &err))
            continue;
        fuzz_require(value > 0 && (value <= UNITS_MAX || text_equal(text, "none")));
        if (unit == UNIT_DURATION || unit == UNIT_COUNT || unit == UNIT_RATE)
            fuzz_require(quantity_parse(unit, quantity_text(unit, value).s, &again, &err) &&
                         again == value);
    }
}

static void read_as_address(const char *text)
{
    struct address_range range;
    struct address address;
    struct address again;
    struct digest digest;
    struct error err;

    if (address_range_parse(text, &range, &err))
        fuzz_require(range.prefix_length <= 128 && address_range_contains(&range, range.address));
    if (address_parse(text, &address))
        fuzz_require(address_parse(address_text(&address, 0).s, &again) &&
                     memcmp(&address, &again, sizeof again) == 0 &&
                     (address_classify(&address) == ADDRESS_PUBLIC) ==
                         !address_refusal(&(struct policy){0}, &address));
    if (digest_parse(text, &digest))
        fuzz_require(text_equal(digest_text(&digest).s, text));
}

static void read_as_url(struct arena *arena, const char *text)
{
    struct error err;

    fuzz_require(text_equal(url_unescape(arena, url_escape(arena, text)), text));
    fuzz_require(strlen(url_without_login(arena, text)) <= strlen(text));
    if (!url_check_no_password(text, &err))
        fuzz_require(url_login(arena, text) || url_secret_parameter(arena, text));
}

static void read_as_command_line(struct arena *arena, const char *text)
{
    const struct command command = {
        .name = "try",
        .operands = "A [B]",
        .options = (const struct command_option[]){{"output", "FILE", "", 'o', false},
                                                   {"bind", "A=B", "", 0, true},
                                                   {.name = "flag"},
                                                   OPTION_FORMAT_JSON,
                                                   {0}},
        .min_operands = 1,
        .max_operands = 2,
        .takes_trailing = true,
    };
    struct strings words;
    struct error err;

    if (!shell_words_split(arena, text, &words))
        return;
    fuzz_require(words.count > 0);
    *list_push(arena, &words) = NULL;

    struct invocation call = {.arena = arena, .command = &command, .argv = (char **)words.items};
    if (command_parse(&call, &err) && !call.wants_help)
        fuzz_require(call.operands.count - 1 < 2 && option_values(&call, "output").count <= 1);
}

/* The index must give the plain answer. A spec's patterns have no doubled slash, nor do paths. */
static void read_as_pattern(struct arena *arena, const char *text, const char *path)
{
    const struct spec_file file = {.from = "app", .to = "/srv", .exclude = {&text, 1, 1}};
    struct exclusions *exclusions = exclusions_new(arena, &file);
    bool is_excluded = glob_excludes(&file.exclude, path);

    exclusions_note_taken(exclusions, path);
    fuzz_require(exclusions_match(exclusions, path) == is_excluded || strstr(text, "//") ||
                 strstr(path, "//"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = arena_copy(&arena, data, size);
    const char *second = text + SMALLER(strlen(text) + 1, size);
    struct printable shown = text_printable(text);
    struct secrets secrets = {0};
    struct error err;

    read_as_quantity(text);
    read_as_address(text);
    read_as_url(&arena, text);
    read_as_command_line(&arena, text);
    read_as_pattern(&arena, text, second);
    credential_by_content(text, (struct bytes){second, size - (size_t)(second - text)});
    fuzz_require(glob_matches(glob_escape(&arena, text), text));
    fuzz_require(!secrets_bind(&arena, &secrets, 0, text, &err) || !strpbrk(text, "\r\n"));
    fuzz_require(!strpbrk(shown.s, "\033\n\r\a") &&
                 text_valid_length(shown.s, strlen(shown.s)) == strlen(shown.s));
    return 0;
}
