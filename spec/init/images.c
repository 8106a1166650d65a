/* Tells images by their names. */
#include "spec/init/images.h"

#include <string.h>

#include "base/text.h"
#include "spec/pins/reference.h"

#define OFFICIAL "docker.io/library/"
#define PLAIN_FAMILIES "alpine buildpack-deps busybox debian gcc golang node pypy python ubuntu uv"

static const struct {
    const char *family, *entrypoint;
} distroless_entrypoints[] = {
    {"nodejs", "/nodejs/bin/node"},
    {"python3", "/usr/bin/python3"},
    {"java", "/usr/bin/java -jar"},
};

bool word_is_among(const char *word, const char *words)
{
    for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strncmp(words, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

struct image_facts image_facts(struct arena *arena, const char *name)
{
    if (!name)
        return (struct image_facts){.family = "", .version = "", .is_bare = true, .is_plain = true};

    char *rest = arena_copy(arena, name, strcspn(name, "@"));
    char *tag = strrchr(rest, '/') ? strrchr(rest, '/') + 1 : rest;
    const char *family = strsep(&tag, ":");
    const char *variant = tag ? tag : "";
    const char *number = strstr(variant, "python") ? strstr(variant, "python") + 6 : variant;
    const char *major = arena_copy(arena, variant, strspn(variant, "0123456789"));
    bool is_distroless = strstr(name, "distroless/");
    struct image_facts facts = {
        .family = family,
        .version = arena_copy(arena, number, strspn(number, "0123456789.")),
        .is_bare = (is_distroless || text_equal(family, "static")) && !strstr(variant, "debug"),
        .is_plain = is_distroless || word_is_among(family, PLAIN_FAMILIES),
        .is_alpine = text_equal(family, "alpine") || strstr(variant, "alpine"),
        .is_old_debian = strstr(variant, "stretch") || strstr(variant, "buster") ||
                         strstr(variant, "bullseye") ||
                         (text_equal(family, "debian") && word_is_among(major, "8 9 10 11")) ||
                         (text_equal(family, "ubuntu") && word_is_among(major, "14 16 18")),
    };

    for (size_t i = 0; is_distroless && i < COUNT_OF(distroless_entrypoints); i++)
        if (text_starts_with(family, distroless_entrypoints[i].family))
            facts.entrypoint = distroless_entrypoints[i].entrypoint;
    return facts;
}

const char *image_spelling(struct arena *arena, const char *name)
{
    return reference_is_short(name) && !strchr(name, ':') ? arena_printf(arena, "%s:latest", name)
                                                          : name;
}

const char *image_on_debian(struct arena *arena, const char *name)
{
    struct image_facts facts = image_facts(arena, name);
    const char *tag = facts.is_alpine ? strchr(name, ':') : NULL;

    if (!tag || strchr(name + (text_starts_with(name, OFFICIAL) ? strlen(OFFICIAL) : 0), '/'))
        return NULL;
    if (text_equal(facts.family, "alpine"))
        return "debian:stable-slim";
    if (!word_is_among(facts.family, "python node ruby") || !strstr(tag, "alpine"))
        return NULL;
    return arena_printf(arena, "%s:%.*sslim", facts.family, (int)(strstr(tag, "alpine") - tag - 1),
                        tag + 1);
}

struct strings image_allowances(struct arena *arena, const char *name)
{
    return strings_split(arena, image_facts(arena, name).is_bare ? "" : "shell package-manager",
                         " ");
}
