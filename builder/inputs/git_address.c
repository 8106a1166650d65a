/* What the source of a `git` input is. */
#include "builder/inputs/git_address.h"

#include <string.h>

#include "builder/fetch/url.h"

#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-."

/* For any other, git would run the program git-remote-SCHEME. */
static bool has_known_scheme(const char *source)
{
    static const char *const schemes[] = {"https://",   "http://",    "ssh://",
                                          "git+ssh://", "ssh+git://", "git://"};

    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (text_starts_with(source, schemes[i]))
            return true;
    return false;
}

static bool is_safe_remote(struct arena *arena, const char *source)
{
    const char *separator = strstr(source, "://");
    const char *rest = separator ? separator + strlen("://") : source;
    const char *authority = url_unescape(arena, arena_copy(arena, rest, strcspn(rest, "/")));

    for (const char *at = source; *at; at++)
        if ((unsigned char)*at < ' ')
            return false;
    if (text_starts_with(source + strspn(source, SCHEME_CHARACTERS), "::") ||
        (separator && !has_known_scheme(source)))
        return false;
    return !strchr("-:", authority[0]) && !strstr(authority, "@-") && !strstr(authority, "[-");
}

bool git_address_check(struct arena *arena, const char *source, const char **path_out,
                       struct error *err)
{
    *path_out = NULL;
    /* As for git, a source is a path unless a colon comes before its first slash. */
    if (source[strcspn(source, ":/")] != ':')
        *path_out = source;
    else if (text_starts_with(source, "file:///"))
        *path_out = url_unescape(arena, source + strlen("file://"));
    else if (text_starts_with(source, "file://localhost/"))
        *path_out = url_unescape(arena, source + strlen("file://localhost"));
    if (*path_out || is_safe_remote(arena, source))
        return true;
    error_set(err, ERROR_INVALID, "it is not an address that hutch gives to git");
    return error_help(err,
                      "write https://HOST/PATH, ssh://HOST/PATH, USER@HOST:PATH or a path; for "
                      "another transport, set url.BASE.insteadOf in your git settings");
}
