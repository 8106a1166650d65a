/* A suite's InRelease file. gpgv checks it, and only the text that gpgv hands back is parsed. */
#include "builder/debian/release.h"

#include <curl/curl.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/debian/control.h"

enum { CODENAME, DATE, VALID_UNTIL, FILES, FIELD_COUNT };
static const char *const fields[FIELD_COUNT] = {"Codename", "Date", "Valid-Until", "SHA256"};

struct units_text release_day(uint64_t seconds)
{
    struct units_text text = {"an unknown day"};
    time_t time = (time_t)seconds;
    struct tm parts;

    if (gmtime_r(&time, &parts))
        strftime(text.s, sizeof text.s, "%F", &parts);
    return text;
}

static bool parse_date(const char *text, const char *field, uint64_t *out, struct error *err)
{
    time_t seconds = curl_getdate(text, NULL);

    *out = (uint64_t)seconds;
    return seconds > 0 || error_set(err, ERROR_INVALID, "its %s is \"%s\", which is no date", field,
                                    text_printable(text).s);
}

static bool parse_files(struct arena *arena, const char *text, struct lock_files *files,
                        struct error *err)
{
    struct strings lines = strings_split(arena, text, "\n");

    LIST_EACH (line, &lines) {
        struct strings words = strings_split(arena, *line, " \t");
        struct lock_file *file = list_push(arena, files);
        if (words.count != 3 || !digest_parse_hex(words.items[0], &file->digest) ||
            !text_to_number(words.items[1], &file->size) || file->size > UNITS_MAX)
            return error_set(err, ERROR_INVALID, "its line \"%s\" is not a SHA-256, size and name",
                             text_printable(*line).s);
        file->name = words.items[2];
    }
    return true;
}

bool release_parse(struct arena *arena, struct bytes text, struct release *release_out,
                   struct error *err)
{
    struct bytes found[FIELD_COUNT];
    const char *values[FIELD_COUNT];

    if (!control_take_stanza(&text, fields, found, FIELD_COUNT, err))
        return false;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        values[i] = arena_copy(arena, found[i].data, found[i].size);
    *release_out = (struct release){
        .codename = values[CODENAME],
    };
    return parse_date(values[DATE], fields[DATE], &release_out->date, err) &&
           (!found[VALID_UNTIL].data ||
            parse_date(values[VALID_UNTIL], fields[VALID_UNTIL], &release_out->valid_until, err)) &&
           parse_files(arena, values[FILES], &release_out->files, err);
}

static size_t count_status(const struct strings *lines, const char *keyword)
{
    static const char prefix[] = "[GNUPG:] ";
    size_t count = 0;

    LIST_EACH (line, lines)
        count +=
            text_starts_with(*line, prefix) && text_starts_with(*line + strlen(prefix), keyword);
    return count;
}

/* gpgv's exit status would not do: it fails if any one of Debian's several keys is unknown. */
bool release_judge_signatures(const char *status_lines, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings lines = strings_split(&arena, status_lines, "\n");

    if (count_status(&lines, "BADSIG ") > 0)
        return error_set(err, ERROR_UNTRUSTED, "it was changed after it was signed");
    if (count_status(&lines, "PLAINTEXT ") != 1 || count_status(&lines, "NODATA ") > 0 ||
        count_status(&lines, "ERROR ") > 0)
        return error_set(err, ERROR_UNTRUSTED, "it is not one whole signed message");
    if (count_status(&lines, "GOODSIG ") > 0 && count_status(&lines, "VALIDSIG ") > 0)
        return true;
    error_set(err, ERROR_UNTRUSTED, "no key in force in " RELEASE_KEYRING " signed it");
    return error_help(err, "check the mirror, and that debian-archive-keyring is up to date");
}

bool release_verify(struct arena *arena, struct bytes inrelease, const char *suite,
                    struct release *release_out, struct error *err)
{
    /* Only status lines reach stderr, so no text from the file can pass for one. */
    static const char *const arguments[] = {
        "gpgv",
        "--homedir=/nonexistent",
        "--keyring",
        RELEASE_KEYRING,
        "--output",
        "-",
        "--status-fd=2",
        "--log-file=/dev/null",
        "--weak-digest=SHA1",
        "--weak-digest=RIPEMD160",
        NULL,
    };
    struct process_output output;

    if (!process_find(arena, arguments[0]) || !file_exists(RELEASE_KEYRING)) {
        error_set(err, ERROR_FAILED, "checking Debian's signature needs gpgv and " RELEASE_KEYRING);
        return error_help(err,
                          "install them with `sudo apt-get install gpgv debian-archive-keyring`");
    }
    if (!process_capture(arena, arguments, inrelease, RELEASE_SIZE_MAX, &output, err) ||
        !release_judge_signatures(arena_copy(arena, output.errors.data, output.errors.size), err) ||
        !release_parse(arena, output.out, release_out, err))
        return false;
    if (!text_equal(release_out->codename, suite))
        return error_set(err, ERROR_UNTRUSTED, "it was signed for \"%s\", not for %s",
                         text_printable(release_out->codename).s, suite);
    return true;
}

bool release_find(const struct release *release, const char *path, struct lock_file *file_out,
                  struct error *err)
{
    LIST_EACH (file, &release->files)
        if (text_equal(file->name, path)) {
            *file_out = *file;
            return true;
        }
    return error_set(err, ERROR_INVALID, "the release of %s lists no %s", release->codename, path);
}
