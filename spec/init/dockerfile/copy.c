/* COPY and ADD. */
#include <sys/stat.h>

#include "spec/init/dockerfile/translator.h"
#include "spec/pins/address.h"

#define KNOWN_FLAGS "from chown chmod link exclude parents checksum keep-git-dir unpack"

struct copy {
    struct translator *translator;
    const char *target;
    bool is_into_folder, is_add, keeps_parents, makes_executable;
    struct strings exclude;
};

static const char *target_of_file(const struct copy *copy, const char *source)
{
    return copy->is_into_folder
               ? guest_path(copy->translator->arena, copy->target, basename(source))
               : copy->target;
}

static void make_executable(const struct copy *copy, const char *local, const char *to)
{
    struct translator *translator = copy->translator;
    struct stat status;

    if (copy->makes_executable && local && local_is_folder(translator, local))
        translator_pass_over(translator, "--chmod",
                             "the files of a folder keep their own executable bits");
    if (!copy->makes_executable ||
        (local &&
         stat(path_join(translator->arena, translator->outline->folder, local), &status) == 0 &&
         (status.st_mode & S_IXUSR)))
        return;
    script_make_executable(translator, to);
}

static void copy_heredoc(const struct copy *copy, const struct heredoc *heredoc)
{
    struct translator *translator = copy->translator;
    struct arena *arena = translator->arena;
    const char *to = target_of_file(copy, heredoc->name), *end = "END";
    const char *text =
        heredoc->is_quoted
            ? heredoc->text
            : words_expand(&translator->expansion, heredoc->text, EXPAND_HEREDOC).items[0];

    if (!translator_may_disclose(translator, text) || !translator_is_sound(translator, NULL))
        return;
    for (unsigned number = 2; strstr(text, end); number++)
        end = arena_printf(arena, "END%u_", number);
    *list_push(arena, &translator->stage->script.outputs) = to;
    script_add(
        translator,
        arena_printf(arena, "cat >%s <<'%s'\n%s%s", script_path(translator, to), end, text, end),
        NULL, NULL);
    make_executable(copy, NULL, to);
}

static bool is_archive(const char *name)
{
    static const char *const endings[] = {".tar",    ".tar.gz", ".tgz",    ".tar.bz2",
                                          ".tar.xz", ".txz",    ".tar.zst"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}

static void add_remote(const struct copy *copy, const char *address)
{
    struct translator *translator = copy->translator;
    struct arena *arena = translator->arena;
    char *fragment = arena_text(arena, address);
    const char *place = strsep(&fragment, "#"), *ref = strsep(&fragment, ":");
    struct spec_file file = {.source = SOURCE_GIT, .git = place, .to = copy->target};

    if (!translator_may_disclose(translator, address))
        return;
    if (url_is_web(place) && !text_ends_with(place, ".git")) {
        file = (struct spec_file){.source = SOURCE_URL, .url = place};
        file.to = target_of_file(copy, arena_copy(arena, place, strcspn(place, "?")));
    } else {
        file.ref = ref && *ref ? ref : NULL;
        file.from = fragment && *fragment ? fragment : NULL;
    }
    if (translator_flag(translator, "checksum"))
        translator_mark(translator, NULL,
                        "the lock pins what it downloads: run hutch lock, and "
                        "compare its pin with this checksum");
    if (translator_flag(translator, "unpack"))
        translator_mark(translator, NULL, "add unpack: true to its entry in files, if it is meant");
    files_place(translator, &translator->stage->files, file);
}

static void unpack_local(const struct copy *copy, const char *local)
{
    struct translator *translator = copy->translator;
    struct stage_script *script = &translator->stage->script;
    const char *place = path_join(translator->arena, "/tmp", basename(local));

    context_place(translator, &script->files, local, place, &copy->exclude);
    outline_add(translator->outline, &translator->stage->folders, copy->target);
    if (!text_ends_with(local, ".tar") && !text_ends_with(local, "gz"))
        outline_add(translator->outline, &script->packages,
                    text_ends_with(local, "xz")    ? "xz-utils"
                    : text_ends_with(local, "bz2") ? "bzip2"
                                                   : "zstd");
    script_add(translator,
               arena_printf(translator->arena, "tar -xf %s -C %s", script_path(translator, place),
                            script_path(translator, copy->target)),
               NULL, NULL);
}

/* Returns how many files and folders SOURCE stands for. */
static size_t copy_local(const struct copy *copy, const char *source)
{
    struct translator *translator = copy->translator;
    struct strings found = context_find(translator, source);

    LIST_EACH (local, &found) {
        bool is_folder = local_is_folder(translator, *local) ||
                         (!outline_has(translator->outline, *local) &&
                          (text_ends_with(source, "/") || !strchr(basename(*local), '.')));
        const char *to = copy->keeps_parents ? guest_path(translator->arena, copy->target, *local)
                         : is_folder         ? copy->target
                                             : target_of_file(copy, *local);

        if (copy->is_add && !is_folder && is_archive(*local)) {
            unpack_local(copy, *local);
            continue;
        }
        context_place(translator, &translator->stage->files, *local, to, &copy->exclude);
        if (translator->marked != translator->instruction)
            make_executable(copy, *local, to);
    }
    if (found.count == 0)
        translator_pass_over(translator, source, "the context has no such file");
    return found.count;
}

static void copy_other_stage(const struct copy *copy, struct import import)
{
    struct translator *translator = copy->translator;
    const char *to = target_of_file(copy, import.source);

    copy_from_stage(translator, import);

    const char *local = files_local_path(translator, &translator->stage->files, to, false);
    if (local)
        make_executable(copy, local, to);
}

static bool read_flags(struct copy *copy)
{
    struct translator *translator = copy->translator;
    const char *mode = translator_flag(translator, "chmod");

    LIST_EACH (flag, &translator->instruction->flags) {
        const char *name = arena_copy(translator->arena, *flag, strcspn(*flag, "="));
        if (text_equal(name, "chown"))
            translator_pass_over(translator, "--chown", REASON_USER);
        if (word_is_among(name, KNOWN_FLAGS))
            continue;
        translator_mark(translator, NULL, "init does not know --%s", name);
        return false;
    }
    copy->makes_executable = mode && mode_is_executable(mode);
    copy->keeps_parents = translator_flag(translator, "parents") &&
                          !text_equal(translator_flag(translator, "parents"), "false");
    copy->exclude = translator_flags(translator, "exclude");
    return true;
}

static const struct heredoc *heredoc_named(const struct instruction *instruction, const char *word)
{
    if (!text_starts_with(word, "<<"))
        return NULL;
    LIST_EACH (heredoc, &instruction->heredocs)
        if (text_equal(heredoc->name, word + strspn(word, "<-")))
            return heredoc;
    return NULL;
}

void translate_copy(struct translator *translator)
{
    struct copy copy = {translator, .is_add = text_equal(translator->instruction->keyword, "ADD")};
    struct strings sources = translator_operands(translator);
    const char *from = translator_flag(translator, "from");
    size_t copied = 0;

    if (!read_flags(&copy) || !translator_is_sound(translator, NULL))
        return;
    if (sources.count < 2) {
        translator_mark(translator, NULL, "this needs a source and a destination");
        return;
    }
    const char *written = sources.items[--sources.count];
    copy.target = guest_path(translator->arena, translator->stage->workdir, written);
    copy.is_into_folder = text_ends_with(written, "/") || text_equal(basename(written), ".") ||
                          sources.count > 1 ||
                          stage_has_folder(translator, translator->stage, copy.target);
    if (from && (copy.exclude.count > 0 || copy.keeps_parents))
        translator_mark(translator, NULL, "init does not apply --exclude or --parents with --from");

    LIST_EACH (source, &sources) {
        const struct heredoc *heredoc = heredoc_named(translator->instruction, *source);
        struct import import = {from ? translator_find_stage(translator, from) : NULL,
                                guest_path(translator->arena, NULL, *source), copy.target,
                                copy.is_into_folder};
        bool is_remote =
            copy.is_add && (strstr(*source, "://") || text_starts_with(*source, "git@"));

        if (heredoc)
            copy_heredoc(&copy, heredoc);
        else if (import.stage)
            copy_other_stage(&copy, import);
        else if (from)
            copy_from_image(translator, from, import);
        else if (is_remote)
            add_remote(&copy, *source);
        copied += heredoc || from || is_remote ? 1 : copy_local(&copy, *source);
    }
    if (copied == 0 && !strpbrk(sources.items[0], "*?["))
        translator_mark(translator, NULL, "%s leaves this out", translator->request->ignore_name);
    else if (copied == 0 && strstr(sources.items[0], "*."))
        translator_mark(translator, NULL, "no file matches; if a build makes it, run that first");
}
