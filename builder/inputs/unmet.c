/* What installed wheels ask for and did not get. */
#include "builder/inputs/unmet.h"

#include "base/message.h"
#include "base/text.h"

enum { UNMET_ASKER, UNMET_PROJECT, UNMET_WISH, UNMET_FOUND, UNMET_WORDS };

static bool is_in_file(const struct requirements *requirements, const char *project)
{
    LIST_EACH (each, &requirements->list)
        if (text_equal(each->name, project))
            return true;
    return false;
}

/* pip-compile leaves these out, since it expects them to be there already. */
static bool is_packaging_tool(const char *project)
{
    return text_equal(project, "setuptools") || text_equal(project, "pip");
}

static bool judge_line(struct arena *arena, const struct build *build,
                       const struct requirements *requirements, const char *const *words,
                       struct error *err)
{
    const char *project = words[UNMET_PROJECT];
    const char *package = arena_printf(arena, "python3-%s", project);
    struct printable file = text_printable(build->spec->pip);

    if (is_in_file(requirements, project)) {
        const char *conflict =
            arena_printf(arena, "%s asks for %s (%s), and %s gives it %s", words[UNMET_ASKER],
                         project, words[UNMET_WISH], file.s, words[UNMET_FOUND]);
        if (!requirements->may_override)
            return error_set(err, ERROR_INVALID, "%s", conflict) ||
                   error_help(err, "write the file again with its tool. In a requirements file, "
                                   "the line `" REQUIREMENTS_OVERRIDES "` says that this is meant");
        message_warning("%s", conflict);
        return true;
    }
    if (is_packaging_tool(project) &&
        lock_find_package(lock_find_set(build->lock, LOCK_SET_ROOT), package))
        return true;
    error_set(err, ERROR_INVALID, "%s needs %s, which %s omits", words[UNMET_ASKER], project,
              file.s);
    if (is_packaging_tool(project))
        return error_help(err, "run pip-compile with --allow-unsafe, or add %s to `packages`",
                          package);
    return error_help(err, "write the file again with pip-compile or uv, for this Python on Linux");
}

bool unmet_judge(const struct build *build, const struct requirements *requirements,
                 const struct strings *lines, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (build->is_rebuild)
        return true;
    LIST_EACH (line, lines) {
        struct strings words = strings_split(&arena, text_printable(*line).s, " ");
        if (words.count >= UNMET_WORDS &&
            !judge_line(&arena, build, requirements, words.items, err))
            return false;
    }
    return true;
}
