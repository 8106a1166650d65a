/* Values that name an input to fetch. */
#include <string.h>

#include "base/text.h"
#include "spec/fields/values.h"
#include "spec/pins/address.h"
#include "spec/pins/reference.h"

/* Over HTTP, a user's name alone is often a token. Over SSH it is just a name. */
static bool read_repository(struct field_reading *reading)
{
    const char *authority = strstr(reading->text, "://");

    if (!type_line.read(reading))
        return false;
    if (!authority)
        return true;
    if (url_secret_parameter(reading->arena, reading->text))
        return reading_refuse(reading, RULE_URL_CREDENTIALS, "holds credentials in its query",
                              "keep a login in ~/.netrc, or download the file and use that copy");
    authority += strlen("://");
    const char *at = memrchr(authority, '@', strcspn(authority, "/"));
    if (!at || (!url_is_web(reading->text) && !memchr(authority, ':', (size_t)(at - authority))))
        return true;
    reading->fix = arena_printf(reading->arena, "%.*s%s", (int)(authority - reading->text),
                                reading->text, at + 1);
    reading->safety = FIX_GUESS;
    return reading_refuse(reading, RULE_URL_CREDENTIALS, "holds credentials",
                          "remove them: everyone who gets the image or the lock could read them");
}

const struct value_type type_repository = {
    .noun = "a git address", .read = read_repository, .pattern = "^[^\\x00-\\x1f]+$"};

static bool read_url(struct field_reading *reading)
{
    if (!url_is_web(reading->text) || strchr("/", strstr(reading->text, "://")[3]))
        return reading_refuse(reading, RULE_BAD_VALUE, "is not an https:// or http:// address",
                              "write the whole address; for a local file, use from");
    return read_repository(reading) &&
           (!strchr(reading->text, ' ') ||
            reading_refuse(reading, RULE_BAD_VALUE, "holds a space", "write %20 for a space"));
}

const struct value_type type_url = {.noun = "an https or http address",
                                    .read = read_url,
                                    .pattern = "^https?://[^/\\x00- ][^\\x00- ]*$"};

static bool read_image(struct field_reading *reading)
{
    const char *text = reading->text, *digest = strchr(text, '@'), *name = NULL;
    struct error err;

    if (!type_line.read(reading))
        return false;
    if (text_starts_with(text, "oci:") || text_starts_with(text, "docker-archive:"))
        return true;
    if (digest && !text_starts_with(digest, "@sha256:") && strchr(digest, '/'))
        return reading_refuse(reading, RULE_URL_CREDENTIALS, "holds credentials",
                              "remove them; hutch uses the logins in your Docker configuration");
    if (strstr(text, "://"))
        return reading_propose(reading, RULE_BAD_VALUE, "is an address and not an image's name",
                               FIX_GUESS, strstr(text, "://") + strlen("://"));
    return reference_qualify(reading->arena, text, &name, &err) ||
           reading_refuse(reading, RULE_BAD_VALUE,
                          strstr(err.message, "\" ") ? strstr(err.message, "\" ") + 2 : err.message,
                          err.help);
}

const struct value_type type_image = {
    .noun = "an image", .read = read_image, .pattern = "^[^\\x00-\\x1f]+$"};
