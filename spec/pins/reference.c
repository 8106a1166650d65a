/*
 * The name of an image in a registry. Its parts go into addresses, so each has a strict alphabet.
 */
#include "spec/pins/reference.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"

#define LOWER_OR_DIGIT "abcdefghijklmnopqrstuvwxyz0123456789"
#define LETTER_OR_DIGIT LOWER_OR_DIGIT "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_word(const char *text, const char *alphabet)
{
    return text[0] && !strchr("./-", text[0]) && !text[strspn(text, alphabet)];
}

static bool refuse(const char *text, const char *problem, struct error *err)
{
    /* What looks like a login is not repeated. */
    const char *at = strchr(text, '@');
    bool has_login = at && strchr(at, '/');

    error_set(err, ERROR_INVALID, "the image name \"%s\" %s",
              text_printable(has_login ? at + 1 : text).s, has_login ? "holds a login" : problem);
    return error_help(err, "write it like registry.example.org/team/app:1.4; a spec also takes "
                           "oci:./layout and docker-archive:./app.tar");
}

bool reference_parse(struct arena *arena, const char *text, struct reference *reference_out,
                     struct error *err)
{
    char *rest = arena_text(arena, text);
    const char *host = strsep(&rest, "/");
    struct digest digest;

    if (!rest || !(strpbrk(host, ".:") || text_equal(host, "localhost")))
        return refuse(text, "does not begin with a registry's host", err);
    if (!is_word(host, LETTER_OR_DIGIT ".-:[]"))
        return refuse(text, "has a malformed host", err);

    char *tag = strsep(&rest, "@");
    const char *repository = strsep(&tag, ":");
    if (!is_word(repository, LOWER_OR_DIGIT "._-/") || strstr(repository, "/.") ||
        strstr(repository, "//") || text_ends_with(repository, "/"))
        return refuse(text, "has a malformed repository, which takes no capitals", err);
    if (tag && !is_word(tag, LETTER_OR_DIGIT "._-"))
        return refuse(text, "has a malformed tag", err);
    if (rest && !digest_parse(rest, &digest))
        return refuse(text, "has a digest that is not sha256: and 64 digits", err);
    *reference_out = (struct reference){host, repository, rest ? rest : tag ? tag : "latest"};
    return true;
}

bool reference_is_on_loopback(const struct reference *reference)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = arena_copy(&arena, reference->host, strcspn(reference->host, ":"));
    struct in_addr address;

    if (inet_pton(AF_INET, name, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return text_equal(name, "localhost") || text_starts_with(reference->host, "[::1]");
}
