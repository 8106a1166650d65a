/* Package URLs: the names by which scanners know packages. */
#include "builder/inputs/purl.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "builder/debian/archive.h"

static const char *encoded(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};

    for (; *text; text++) {
        if (isascii(*text) && (isalnum(*text) || strchr(".-_~:/", *text)))
            buffer_append(&out, text, 1);
        else
            buffer_printf(&out, "%%%02X", (uint8_t)*text);
    }
    return arena_text(arena, buffer_text(&out));
}

const char *distro_label(struct arena *arena, const struct distro *distro)
{
    return distro->version ? arena_printf(arena, "%s-%s", distro->name, distro->version)
                           : distro->name;
}

const char *purl_of_package(struct arena *arena, const struct distro *distro,
                            const struct distro_package *package)
{
    /* Advisories name source packages, which grype expects as "upstream". */
    const char *upstream = "";

    if (!text_equal(package->source_version, package->version))
        upstream = arena_printf(arena, "%s@%s", package->source, package->source_version);
    else if (!text_equal(package->source, package->name))
        upstream = package->source;
    return arena_printf(arena, "pkg:%s/%s/%s@%s?%s%s%sdistro=%s%s%s", package->type,
                        encoded(arena, distro->name), encoded(arena, package->name),
                        encoded(arena, package->version), *package->architecture ? "arch=" : "",
                        encoded(arena, package->architecture), *package->architecture ? "&" : "",
                        encoded(arena, distro_label(arena, distro)), *upstream ? "&upstream=" : "",
                        encoded(arena, upstream));
}

const char *purl_of_debian(struct arena *arena, const struct lock_package *package)
{
    const char *architecture =
        text_ends_with(package->path, "_all.deb") ? "all" : LOCK_ARCHITECTURE;

    return purl_of_package(arena, &(struct distro){"debian", DEBIAN_VERSION},
                           &(struct distro_package){"deb", package->name, package->version,
                                                    architecture, package->source,
                                                    package->source_version});
}

static struct library library(struct arena *arena, enum lock_input_kind kind, const char *name,
                              const char *version)
{
    const char *type = kind == LOCK_INPUT_PIP ? "pypi" : "npm";
    const char *purl =
        arena_printf(arena, "pkg:%s/%s@%s", type, encoded(arena, name), encoded(arena, version));
    return (struct library){name, version, purl, .kind = kind};
}

struct library library_of_package(struct arena *arena, const char *name, const char *version)
{
    return library(arena, LOCK_INPUT_NPM, name, version);
}

struct library library_of_wheel(struct arena *arena, const char *file_name)
{
    size_t length = strcspn(file_name, "-");
    const char *version = file_name + length + (file_name[length] != '\0');
    char *name = arena_copy(arena, file_name, length);

    for (char *letter = name; *letter; letter++)
        *letter = (char)(strchr("._", *letter) ? '-' : tolower((unsigned char)*letter));
    return library(arena, LOCK_INPUT_PIP, name, arena_copy(arena, version, strcspn(version, "-")));
}

struct library library_of_tarball(struct arena *arena, const char *file_name)
{
    const char *space = strrchr(file_name, ' ');
    const char *name = space ? space + 1 : file_name;
    const char *at = strrchr(name, '@');

    if (!at || at == name)
        return library_of_package(arena, name, "");
    return library_of_package(arena, arena_copy(arena, name, (size_t)(at - name)), at + 1);
}
