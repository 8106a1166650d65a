/* apt and apk in RUN. */
#include "spec/init/dockerfile/run.h"

/* What Alpine's images install only to compile wheels and add-ons, or to be a container. */
#define APK_NEEDLESS \
    "build-base gcc g++ make cmake cargo rust linux-headers pkgconf pkgconfig libc6-compat " \
    "ca-certificates tini dumb-init su-exec shadow"

/* Those that Debian has under the same name. */
#define APK_SAME_NAMES \
    "bash bzip2 curl ffmpeg file git gnupg graphviz gzip imagemagick jq less netcat-openbsd " \
    "nodejs npm openssh-client openssl perl postgresql-client python3 rsync socat tar tzdata " \
    "unzip wget zip"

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

/* Debian's package for one of Alpine's, or NULL. */
static const char *counterpart(const char *name)
{
    static const char *const renamed[][2] = {
        {"libstdc++", "libstdc++6"}, {"libgcc", "libgcc-s1"},
        {"libpq", "libpq5"},         {"postgresql-libs", "libpq5"},
        {"sqlite", "sqlite3"},       {"py3-pip", "python3-pip"},
        {"xz", "xz-utils"},          {"libffi", "libffi8"}};

    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (text_equal(name, renamed[i][0]))
            return renamed[i][1];
    return word_is_among(name, APK_SAME_NAMES) ? name : NULL;
}

/* hutch installs only Debian's packages, so a stage that needs one moves to that distribution. */
static bool move_to_debian(struct run_state *run)
{
    struct stage *stage = run->stage;
    const char *image = image_on_debian(run->arena, stage->image);

    if (!image)
        return !stage->facts.is_alpine;
    translator_note(run->translator, "took %s in place of %s, since packages come from Debian",
                    image, stage->image);
    stage->image = image;
    stage->facts = image_facts(run->arena, image);
    return true;
}

void run_apk(struct run_state *run)
{
    struct strings operands = run_operands(run, "-t --virtual -X --repository");
    bool is_kept = run->stage->is_in_root && run_values(run, "-t --virtual").count == 0;
    struct strings unknown = {0};

    for (size_t i = 1; i < operands.count; i++) {
        const char *name =
            arena_copy(run->arena, operands.items[i], strcspn(operands.items[i], "=~<>"));

        if (!is_kept || !text_equal(operands.items[0], "add") ||
            word_is_among(name, APK_NEEDLESS) || text_ends_with(name, "-dev"))
            translator_pass_over(run->translator, name,
                                 "it only serves the build, whose steps have Debian's tools");
        else if (counterpart(name) && move_to_debian(run))
            install_package(run, counterpart(name));
        else
            *list_push(run->arena, &unknown) = name;
    }
    if (operands.count < 2)
        run_pass_over(run, operand_at(&operands, 0), REASON_CACHE);
    if (unknown.count > 0)
        run_mark(run,
                 "hutch installs no Alpine packages; if the program needs %s, have a base on "
                 "Debian and add that to packages",
                 strings_join(run->arena, &unknown, ", "));
}
