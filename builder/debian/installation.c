/* What hutch leaves out and adds. A change here changes new locks, and no old one. */
#include "builder/debian/installation.h"

#include <stddef.h>

#include "base/text.h"
#include "spec/lock.h"
#include "spec/spec.h"

/* Old locks are checked against this list, so no name may leave it. */
static const char *const toolchain_basics[] = {
    "bash", "coreutils", "dash", "diffutils", "findutils", "grep",
    "gzip", "libc-bin",  "mawk", "sed",       "tar",
};

/* What SPEC_SHELL_TOOLS has beyond those. The same holds for this list. */
static const char *const further_tools[] = {"debianutils", "hostname", "ncurses-bin", "tzdata"};

static const struct {
    const char *dependency;
    const char *of; /* NULL for any package */
} unneeded[] = {
    /* The package manager, its questions, and its handling of configuration files. */
    {"dpkg", NULL},
    {"debconf", NULL},
    {"debconf-2.0", NULL},
    {"cdebconf", NULL},
    {"ucf", NULL},
    {"install-info", NULL},
    {"usrmerge", NULL},
    {"usr-is-merged", NULL},
    {"base-files", NULL},
    /* Making accounts. */
    {"adduser", NULL},
    {"passwd", NULL},
    {"base-passwd", NULL},
    {"systemd-sysusers", NULL},
    {"sysuser-helper", NULL},
    /* Starting services. */
    {"init-system-helpers", NULL},
    {"lsb-base", NULL},
    {"sysvinit-utils", NULL},
    {"runit-helper", NULL},
    {"systemd-tmpfiles", NULL},
    /* Tools that one package's scripts call. */
    {"openssl", "ca-certificates"},
    {"debianutils", "dash"},
    {"debianutils", "bash"},
    {"util-linux", "openjdk-21-jre-headless"},
    {"util-linux", "openjdk-25-jre-headless"},
    {"psmisc", "php-common"},
    {"sed", "php-common"},
};

bool debian_serves_only_installation(const char *package, const char *dependency)
{
    for (size_t i = 0; i < COUNT_OF(unneeded); i++)
        if (text_equal(unneeded[i].dependency, dependency) &&
            (!unneeded[i].of || text_equal(unneeded[i].of, package)))
            return true;
    return false;
}

struct strings debian_packages_of_set(struct arena *arena, const char *set,
                                      const struct strings *wanted)
{
    struct strings names = {0};
    bool has_tools = strings_contain(wanted, SPEC_SHELL_TOOLS);
    bool has_basics = has_tools || !text_equal(set, LOCK_SET_ROOT);

    LIST_EACH (name, wanted)
        if (!text_equal(*name, SPEC_SHELL_TOOLS))
            *list_push(arena, &names) = *name;
    for (size_t i = 0; has_basics && i < COUNT_OF(toolchain_basics); i++)
        *list_push(arena, &names) = toolchain_basics[i];
    for (size_t i = 0; has_tools && i < COUNT_OF(further_tools); i++)
        *list_push(arena, &names) = further_tools[i];
    strings_sort_unique(&names);
    return names;
}
