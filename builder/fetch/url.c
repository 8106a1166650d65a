/* Addresses: building and comparing them. libcurl does the parsing. */
#include "builder/fetch/url.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)
#define AUTO_URL CLEANUP(auto_curl_url_cleanup)
#define AUTO_CURL_TEXT CLEANUP(auto_curl_free)

const char *url_file_name(struct arena *arena, const char *url)
{
    const char *path = arena_copy(arena, url, strcspn(url, "?#"));
    const char *slash = strrchr(path, '/');

    return url_unescape(arena, slash ? slash + 1 : path);
}

const char *url_append(struct arena *arena, const char *base, const char *path)
{
    return arena_printf(arena, "%s%s%s", base, text_ends_with(base, "/") ? "" : "/", path);
}

static const char *part_of(struct arena *arena, CURLU *parsed, CURLUPart part, unsigned flags)
{
    AUTO_CURL_TEXT char *text = NULL;

    return curl_url_get(parsed, part, &text, flags) == CURLUE_OK ? arena_text(arena, text) : NULL;
}

const char *url_resolve(struct arena *arena, const char *base, const char *link)
{
    AUTO_URL CURLU *parsed = curl_url();

    if (curl_url_set(parsed, CURLUPART_URL, base, 0) != CURLUE_OK ||
        curl_url_set(parsed, CURLUPART_URL, link, 0) != CURLUE_OK)
        return NULL;
    return part_of(arena, parsed, CURLUPART_URL, 0);
}

const char *url_host(struct arena *arena, const char *url)
{
    AUTO_URL CURLU *parsed = curl_url();

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        return NULL;
    return part_of(arena, parsed, CURLUPART_HOST, 0);
}

static const char *origin_of(struct arena *arena, const char *url)
{
    AUTO_URL CURLU *parsed = curl_url();

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        return NULL;
    const char *scheme = part_of(arena, parsed, CURLUPART_SCHEME, 0);
    const char *host = part_of(arena, parsed, CURLUPART_HOST, 0);
    const char *port = part_of(arena, parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    return scheme && host && port ? arena_printf(arena, "%s://%s:%s", scheme, host, port) : NULL;
}

bool url_same_origin(const char *a, const char *b)
{
    AUTO_ARENA struct arena arena = {0};
    const char *left = origin_of(&arena, a), *right = origin_of(&arena, b);

    return left && right && strcasecmp(left, right) == 0;
}

const char *url_escape(struct arena *arena, const char *text)
{
    AUTO_CURL_TEXT char *escaped = curl_easy_escape(NULL, text, 0);

    return arena_text(arena, escaped ? escaped : "");
}

const char *url_unescape(struct arena *arena, const char *text)
{
    AUTO_CURL_TEXT char *plain = curl_easy_unescape(NULL, text, 0, NULL);

    return arena_text(arena, plain ? plain : "");
}
