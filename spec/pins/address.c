/* Keeping the logins in addresses out of messages, locks and images. */
#include "spec/pins/address.h"

#include <string.h>
#include <strings.h>

/* Worked out by hand, because a malformed address must lose its password too. */
static const char *after_scheme(const char *url)
{
    const char *separator = strstr(url, "://");

    return separator ? separator + strlen("://") : url;
}

static const char *host_of(const char *url)
{
    const char *authority = after_scheme(url);
    const char *at = memrchr(authority, '@', strcspn(authority, "/"));

    return at ? at + 1 : authority;
}

bool url_is_web(const char *url)
{
    return text_starts_with(url, "https://") || text_starts_with(url, "http://");
}

struct printable url_shown(const char *url)
{
    AUTO_BUFFER struct buffer shown = {0};
    const char *host = host_of(url);

    buffer_append(&shown, url, (size_t)(after_scheme(url) - url));
    buffer_append(&shown, host, strcspn(host, "?#"));
    return text_printable(buffer_text(&shown));
}

const char *url_login(struct arena *arena, const char *url)
{
    const char *login = after_scheme(url), *host = host_of(url);

    return host == login ? NULL : arena_copy(arena, login, (size_t)(host - login) - 1);
}

const char *url_without_login(struct arena *arena, const char *url)
{
    return arena_printf(arena, "%.*s%s", (int)(after_scheme(url) - url), url, host_of(url));
}

static bool is_variable(const char *text)
{
    return text_starts_with(text, "${") && text_ends_with(text, "}");
}

/* As in access_token, X-Amz-Signature and Azure's sig. */
static bool names_secret(const char *parameter)
{
    static const char *const endings[] = {"token",  "signature", "secret", "password",
                                          "apikey", "api_key",   "api-key"};
    size_t length = strlen(parameter);

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) &&
            strcasecmp(parameter + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return strcasecmp(parameter, "sig") == 0;
}

const char *url_secret_parameter(struct arena *arena, const char *url)
{
    const char *query = url + strcspn(url, "?#");

    if (*query != '?' || !strstr(url, "://"))
        return NULL;

    struct strings pairs =
        strings_split(arena, arena_copy(arena, query + 1, strcspn(query + 1, "#")), "&");
    LIST_EACH (pair, &pairs) {
        char *value = arena_text(arena, *pair);
        const char *name = strsep(&value, "=");
        if (value && value[0] && !is_variable(value) && names_secret(name))
            return name;
    }
    return NULL;
}

static bool check_query(const char *url, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = url_secret_parameter(&arena, url);

    if (!name)
        return true;
    error_set(err, ERROR_INVALID,
              "the address %s holds a login in its query (%s), which images would disclose",
              url_shown(url).s, text_printable(name).s);
    return error_help(err, "keep a login in ~/.netrc, or download the file and use that copy");
}

bool url_check_no_password(const char *url, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *login = strstr(url, "://") ? url_login(&arena, url) : NULL;
    const char *colon = login ? strchr(login, ':') : NULL;
    const char *secret = colon ? colon + 1 : login;

    /* Over HTTP a lone user name is often a token. Over SSH it is just the account. */
    if (!secret || (!colon && text_starts_with(url, "ssh:")) || is_variable(secret))
        return check_query(url, err);
    error_set(err, ERROR_INVALID, "the address %s holds a login, which images would disclose",
              url_shown(url).s);
    return error_help(err, "keep the login in ~/.netrc, or in the tool's own settings");
}

bool url_is_commit(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");

    return !text[length] && (length == 40 || length == 64);
}
