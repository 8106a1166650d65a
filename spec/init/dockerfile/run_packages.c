/* apt and apk in RUN. */
#include "spec/init/dockerfile/run.h"

/* What Alpine's images install only to compile wheels and add-ons, or to be a container. */
#define APK_NEEDLESS \
    "build-base gcc g++ make cmake cargo rust linux-headers pkgconf pkgconfig libc6-compat " \
    "ca-certificates tini dumb-init su-exec shadow"

static void drop_packages(struct stage *stage, const struct strings *names)
{
    size_t kept = 0;

    LIST_EACH (package, &stage->packages)
        if (!strings_contain(names, *package))
            stage->packages.items[kept++] = *package;
    stage->packages.count = kept;
}

static void install_package(struct run_state *run, const char *written)
{
    const char *name = arena_copy(run->arena, written, strcspn(written, "=/:"));

    if (written[0] == '.' || written[0] == '/' || text_ends_with(written, ".deb") ||
        strchr(name, '*')) {
        run_mark(run, "packages takes the names of Debian's own packages, and %s is none", written);
        return;
    }
    if (written[strlen(name)])
        translator_pass_over(run->translator, written + strlen(name),
                             "the lock pins each package's version");
    if (word_is_among(name, "tini dumb-init gosu sudo apt-utils apt-transport-https"))
        translator_pass_over(run->translator, name, "hutch's init starts the program, as its user");
    else if (run->stage->packages.count <= STAGE_ITEMS_MAX)
        outline_add(run->translator->outline, &run->stage->packages, name);
}

void run_apt(struct run_state *run)
{
    struct strings operands = run_operands(run, "-o -t --option --target-release");
    const char *action = operand_at(&operands, 0);

    if (text_equal(action, "install")) {
        for (size_t i = 1; i < operands.count; i++)
            install_package(run, operands.items[i]);
    } else if (word_is_among(action, "remove purge autoremove autopurge")) {
        drop_packages(run->stage, &operands);
        run_pass_over(run, action, "the root gets only the packages that stay");
    } else if (word_is_among(action, "update clean autoclean dist-clean distclean")) {
        run_pass_over(run, action, REASON_CACHE);
    } else if (word_is_among(action, "upgrade dist-upgrade full-upgrade")) {
        run_pass_over(run, action, "the base stays as it is pinned; hutch lock --update renews it");
    } else {
        run_mark(run, "init does not know this use of apt");
    }
}

void run_apk(struct run_state *run)
{
    struct strings operands = run_operands(run, "-t --virtual -X --repository"), needed = {0};
    bool is_temporary = run_values(run, "-t --virtual").count > 0;

    for (size_t i = 1; text_equal(operands.items[0], "add") && i < operands.count; i++)
        if (!word_is_among(operands.items[i], APK_NEEDLESS) &&
            !text_ends_with(operands.items[i], "-dev"))
            *list_push(run->arena, &needed) = operands.items[i];
    if (needed.count > 0 && run->stage->is_in_root && !is_temporary)
        run_mark(run,
                 "hutch installs no Alpine packages; if the program needs %s, choose a base "
                 "on Debian and add that to packages",
                 strings_join(run->arena, &needed, ", "));
    else
        run_pass_over(run, operand_at(&operands, 0),
                      "it only serves the build, whose steps have Debian's tools");
}
