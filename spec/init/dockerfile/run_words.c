/* The arguments of a command in RUN, and the command as a line of a build step. */
#include "spec/init/dockerfile/run.h"

void run_pass_over(struct run_state *run, const char *subcommand, const char *reason)
{
    translator_pass_over(run->translator,
                         subcommand ? arena_printf(run->arena, "%s %s", run->program, subcommand)
                                    : run->program,
                         reason);
}

struct strings run_operands(const struct run_state *run, const char *with_value)
{
    struct strings operands = {0};

    for (size_t i = 0; i < run->words.count; i++) {
        if (run->words.items[i][0] != '-')
            *list_push(run->arena, &operands) = run->words.items[i];
        else if (word_is_among(run->words.items[i], with_value))
            i++;
    }
    return operands;
}

struct strings run_values(const struct run_state *run, const char *names)
{
    struct strings values = {0};

    for (size_t i = 0; i < run->words.count; i++) {
        const char *word = run->words.items[i];
        size_t length = strcspn(word, "=");

        if (!word_is_among(arena_copy(run->arena, word, length), names))
            continue;
        if (word[length] || i + 1 < run->words.count)
            *list_push(run->arena, &values) =
                word[length] ? word + length + 1 : run->words.items[++i];
    }
    return values;
}

bool run_has(const struct run_state *run, const char *words)
{
    LIST_EACH (word, &run->words)
        if (word_is_among(*word, words))
            return true;
    return false;
}

const char *operand_at(const struct strings *operands, size_t index)
{
    return index < operands->count ? operands->items[index] : "";
}

const char *run_path(const struct run_state *run, const char *path)
{
    return guest_path(run->arena, path[0] == '~' ? "/root" : run->folder,
                      path + (path[0] == '~' ? strspn(path, "~/") : 0));
}

const char *run_local(const struct run_state *run, const char *path)
{
    const char *mounted =
        files_local_path(run->translator, &run->mounts, run_path(run, path), false);

    return mounted
               ? mounted
               : files_local_path(run->translator, &run->stage->files, run_path(run, path), false);
}

const char *run_manifest(const struct run_state *run, const char *path)
{
    const char *local = run_local(run, path);

    path = run_path(run, path);
    LIST_EACH (import, &run->stage->imports)
        if (!local && path_is_within(path, import->target))
            local = files_local_path(run->translator, &import->stage->files,
                                     path_moved(run->arena, path, import->target, import->source),
                                     false);
    return local;
}

void run_writes(struct run_state *run, const char *path)
{
    outline_add(run->translator->outline, &run->stage->script.outputs, run_path(run, path));
}

/* TOKEN, with the path of a step in place of a path of the stage's own, also after an = sign. */
static const char *moved(struct run_state *run, const char *token, bool is_text)
{
    const char *value = translator_expand(run->translator, token);
    size_t lead = strcspn(token, "=\"'$\\/");

    lead = token[lead] == '=' ? lead + 1 : 0;
    if (value[lead] != '/' || value[lead + 1] == '/')
        return token;

    const char *path = guest_path(run->arena, NULL, value + lead);
    if (is_text ? !strings_contain(&run->stage->script.outputs, path)
                : !stage_owns(run->stage, path))
        return token;
    return arena_printf(run->arena, "%.*s%s", (int)lead, token,
                        script_path(run->translator, value + lead));
}

void run_in_step(struct run_state *run, const char *program, bool are_text)
{
    struct translator *translator = run->translator;
    struct strings words = {0};

    if (translator->marked == translator->instruction) {
        run_mark(run, "this follows a command that is not translated");
        return;
    }
    if (run->stage->imports.count > 0) {
        run_mark(run, "a build step can't see what another step made; join the two");
        return;
    }
    LIST_EACH (mount, &run->mounts)
        files_place(translator, &run->stage->script.files, *mount);
    run->mounts.count = 0;
    LIST_EACH (path, &run->written)
        run_writes(run, *path);
    for (size_t i = 0; i < run->command->tokens.count; i++) {
        const struct shell_token *token = &run->command->tokens.items[i];
        bool is_text = are_text && i + 1 < run->command->tokens.count && !token[1].is_operator;

        if (i < run->first && word_is_among(token->text, "sudo env exec time"))
            continue;
        if (token->is_operator || (is_text && i != run->first))
            *list_push(run->arena, &words) = token->text;
        else
            *list_push(run->arena, &words) =
                i == run->first && program ? program : moved(run, token->text, are_text);
    }
    const char *line = strings_join(run->arena, &words, " ");
    if (translator_may_disclose(translator, line))
        script_add(translator, line, run->folder, &run->variables);
}
