/* Places that are told by their names or their shape: hutch's own folders, and repositories. */
#include "launch/disks/reserved_name.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <utf8proc.h>

#include "base/text.h"

/* Parts of folded paths. One with no slash before it is the end of a name. */
static const struct {
    const char *what, *parts[8];
} reserved_names[] = {
    {RESERVED_OWN, {"/.config/hutch/", "/.cache/hutch/", "/.local/state/hutch/"}},
    {RESERVED_REPOSITORY, {"/.git/", "/git~1/", ".git/hooks/", ".git/config/", "/.repo/"}},
    {RESERVED_REPOSITORY, {"/.hg/", "/hg~1/", "/.sl/", "/.jj/", "/.bzr/", "/_darcs/", "/.pijul/"}},
    {RESERVED_REPOSITORY, {"/.svn/", "/svn~1/", "/cvs/root/", "/.fslckout/", "/_fossil_/"}},
    {RESERVED_REPOSITORY, {"/.gitconfig/", "/.config/git/", "/.hgrc/", "/.config/hg/"}},
    {RESERVED_REPOSITORY, {"/.jjconfig.toml/", "/.config/jj/", "/.config/sapling/"}},
    {RESERVED_REPOSITORY, {"/.subversion/", "/.bazaar/", "/.config/breezy/"}},
    {RESERVED_REPOSITORY, {"/.config/lefthook.", "/.config/lefthook-local."}},
};

/* Patterns for the last parts of a folded path. */
static const char *const checkout_names[] = {
    "*/.githooks/",
    "*/.husky/",
    "*/.pre-commit-config.yaml/",
    "*/.overcommit.yml/",
    "*/.lefthook/",
    "*/.lefthook-local/",
    "*/?(.)lefthook?(-local).@(yml|yaml|toml|json|jsonc)/",
};

/* How git knows its folder under any name, and Subversion a server's. */
static const char *const shapes[][4] = {
    {"HEAD", "objects", "refs"}, {"HEAD", "commondir"}, {"db/fs-type", "hooks"}};

static const char *fold_characters(struct arena *arena, const char *path)
{
    const utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT |
                                      UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    utf8proc_uint8_t *mapped = NULL;
    bool is_ascii = true;

    for (const char *at = path; *at; at++)
        is_ascii &= (unsigned char)*at < 0x80;
    if (!is_ascii && utf8proc_map((const utf8proc_uint8_t *)path, 0, &mapped, options) >= 0)
        path = arena_text(arena, (const char *)mapped);
    free(mapped);
    return path;
}

const char *reserved_fold(struct arena *arena, const char *path)
{
    const char *part = fold_characters(arena, path);
    char *folded = arena_array(arena, strlen(part) + sizeof "//", 1), *end = folded;

    for (*end++ = '/'; *(part += strspn(part, "/\\")); part += strcspn(part, "/\\")) {
        size_t length = strcspn(part, "/\\:");

        while (length > 0 && strchr(". ", part[length - 1]))
            length--;
        for (size_t i = 0; i < length; i++)
            *end++ = (char)tolower((unsigned char)part[i]);
        *end++ = '/';
    }
    return folded;
}

const char *reserved_by_name(const char *folded)
{
    for (size_t i = 0; i < COUNT_OF(reserved_names); i++)
        for (const char *const *part = reserved_names[i].parts; *part; part++)
            if (strstr(folded, *part))
                return reserved_names[i].what;
    return NULL;
}

const char *reserved_beneath(const char *folded)
{
    static const char *const folders[] = {"/.config/", "/.cache/", "/.local/", "/.local/state/"};

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_ends_with(folded, folders[i]))
            return RESERVED_OWN;
    return NULL;
}

bool reserved_in_checkout(const char *folded)
{
    bool may_match = strstr(folded, "/.") || strstr(folded, "/lefthook");

    for (size_t i = 0; may_match && i < COUNT_OF(checkout_names); i++)
        if (fnmatch(checkout_names[i], folded, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool is_named(const char *folded, const char *name)
{
    return folded && strlen(folded) == strlen(name) + 2 &&
           strncasecmp(folded + 1, name, strlen(name)) == 0;
}

bool reserved_by_shape(int from, const char *path, const char *added)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folded = added ? reserved_fold(&arena, added) : NULL;
    struct stat status;

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        bool fits = !added;

        for (const char *const *name = shapes[i]; *name; name++)
            fits |= is_named(folded, *name);
        for (const char *const *name = shapes[i]; fits && *name; name++)
            fits =
                is_named(folded, *name) || fstatat(from, arena_printf(&arena, "%s/%s", path, *name),
                                                   &status, AT_SYMLINK_NOFOLLOW) == 0;
        if (fits)
            return true;
    }
    return false;
}

bool reserved_by_content(bool (*has)(const void *context, const char *name), const void *context)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const char *const *name = shapes[i];

        while (*name && has(context, *name))
            name++;
        if (!*name)
            return true;
    }
    return false;
}
