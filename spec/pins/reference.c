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

bool reference_is_short(const char *text)
{
    size_t length = strcspn(text, "/");

    return !text[length] || !(strcspn(text, ".:") < length || text_starts_with(text, "localhost/"));
}

bool reference_parse(struct arena *arena, const char *text, struct reference *reference_out,
                     struct error *err)
{
    char *rest = arena_text(arena, text);
    const char *host = strsep(&rest, "/");
    struct digest digest;

    if (reference_is_short(text)) {
        (void)refuse(text, "does not begin with a registry's host", err);
        return error_help(err, "write it like registry.example.org/team/app:1.4, or for Docker Hub "
                               "like docker.io/team/app:1.4");
    }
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

bool reference_qualify(struct arena *arena, const char *text, const char **name_out,
                       struct error *err)
{
    bool is_short = reference_is_short(text);
    struct reference reference;

    *name_out = is_short ? arena_printf(arena, "docker.io/%s", text) : text;
    if (text[0] == '.' || text[0] == '/' || text[0] == '~')
        return refuse(text, "is a path", err);
    if (!reference_parse(arena, *name_out, &reference, err))
        return false;
    if (!is_short || strchr(text, ':'))
        return true;
    (void)refuse(text, "has neither a registry's host nor a tag", err);
    return error_help(err,
                      "for Docker Hub's image write %s:latest, or another tag; for a local one, "
                      "oci:./FOLDER or docker-archive:./FILE",
                      text_printable(text).s);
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
