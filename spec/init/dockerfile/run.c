/* RUN: follows the script as a shell would, and hands each command to the code that knows it. */
#include "spec/init/dockerfile/run.h"

#include "spec/fields/values.h"

#define SHELL_DEPTH_MAX 2

#define USER_PROGRAMS \
    "useradd adduser groupadd addgroup usermod groupmod chown chgrp chpasswd passwd id getent " \
    "userdel deluser"
#define FETCHERS "curl wget git svn scp"

static void run_script(struct run_state *run, const char *script);

static void run_cd(struct run_state *run)
{
    run->folder = run_path(run, run->words.count > 0 ? run->words.items[0] : "~");
}

static bool is_assignment(const char *word)
{
    size_t length = strspn(word, UPPER_CASE LOWER_CASE DIGITS "_");
    return length > 0 && word[length] == '=';
}

static void run_export(struct run_state *run)
{
    LIST_EACH (token, &run->command->tokens) {
        if (!is_assignment(token->text))
            continue;
        const char *word = translator_expand(run->translator, token->text);
        const char *name = arena_copy(run->arena, word, strcspn(word, "="));
        struct variable *old = variables_find(&run->variables, name);

        if (translator_may_disclose(run->translator, word) &&
            run->variables.count < STAGE_ITEMS_MAX)
            *(old ? old : list_push(run->arena, &run->variables)) =
                (struct variable){.name = name, .value = word + strlen(name) + 1};
    }
}

static void run_shell(struct run_state *run)
{
    struct strings operands = run_operands(run, "-o");
    struct run_state inner = *run;

    if (run->words.count < 2 || !text_ends_with(run->words.items[run->words.count - 2], "c") ||
        operands.count != 1 || inner.depth++ == SHELL_DEPTH_MAX) {
        run_mark(
            run,
            "init does not read scripts; if this one needs no network, run it in a build step");
        return;
    }
    list_detach(run->arena, &inner.variables);
    run->translator->expansion.variables = &inner.variables;
    run_script(&inner, operands.items[0]);
    run->translator->expansion.variables = &run->variables;
}

static void run_source(struct run_state *run)
{
    if (text_ends_with(operand_at(&run->words, 0), "/activate"))
        run_pass_over(run, "activate", REASON_INSTALLER);
    else
        run_mark(run, "init does not read scripts; write the variables that this one sets in env");
}

/* Each row has a function, or a reason to pass over its programs, or advice for a todo. */
static const struct family {
    const char *programs;
    void (*translate)(struct run_state *run);
    const char *reason, *advice;
} families[] = {
    {"cd", .translate = run_cd},
    {"export", .translate = run_export},
    {"sh bash dash ash", .translate = run_shell},
    {". source", .translate = run_source},
    {"apt-get apt", .translate = run_apt},
    {"apk", .translate = run_apk},
    {"mkdir", .translate = run_mkdir},
    {"chmod", .translate = run_chmod},
    {"rm", .translate = run_rm},
    {"echo printf cat ls pwd which whoami du df tree uname printenv", .translate = run_print},
    {"cp mv ln sed touch tar gzip gunzip find install strip", .translate = run_file_tool},
    {"python", .translate = run_python},
    {"flask django-admin pybabel mkdocs sphinx-build", .translate = run_python_program},
    {"pip", .translate = run_pip},
    {"uv poetry pipenv pdm virtualenv pipx", .translate = run_python_tool},
    {"node npx tsc vite next ng nest webpack esbuild", .translate = run_node},
    {"npm yarn pnpm", .translate = run_npm},
    {"go", .translate = run_go},
    {"make cmake gcc cc g++ c++ clang rustc", .translate = run_compiler},
    {USER_PROGRAMS, .reason = REASON_USER},
    {"corepack", .reason = REASON_INSTALLER},
    {"update-ca-certificates ldconfig", .reason = "hutch makes what it would"},
    {"locale-gen update-locale", .reason = "hutch compiles the locales that env names"},
    {"setcap", .reason = "the program may use low ports as it is, and gets no other capability"},
    {FETCHERS, .advice = "a build has no network; name the address in files, with url or git"},
    {"yum dnf microdnf zypper pacman dpkg add-apt-repository apt-key",
     .advice = "packages takes Debian's own packages; name those, or put the files in files"},
    {"cargo mvn mvnw gradle gradlew dotnet bundle gem composer mix conda mamba deno bun",
     .advice = "a build has no network; vendor the dependencies and add a build step, or build "
               "outside and name the result in files"},
};

/* python3.12 is python, and pip3 is pip. */
static const struct family *family_of(struct arena *arena, const char *program)
{
    const char *stem = arena_copy(arena, program, strcspn(program, DIGITS));

    if (word_is_among(stem, "python pip") && !program[strspn(program, LOWER_CASE DIGITS ".")])
        program = stem;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (word_is_among(program, families[i].programs))
            return &families[i];
    return NULL;
}

/* Takes `|| true` off COMMAND, and returns the programs that the rest of it starts. */
static struct strings programs_of(struct arena *arena, struct shell_command *command)
{
    const struct shell_token *tokens = command->tokens.items;
    size_t *count = &command->tokens.count;
    struct strings programs = {0};

    if (*count > 2 && text_equal(tokens[*count - 2].text, "||") &&
        word_is_among(tokens[*count - 1].text, "true :"))
        *count -= 2;
    for (size_t i = 0; i < *count; i++)
        if (i == 0 || (tokens[i - 1].is_operator && tokens[i - 1].text[0] == '|'))
            *list_push(arena, &programs) = tokens[i].text;
    return programs;
}

static void translate_pipeline(struct run_state *run, const struct strings *programs)
{
    const char *text = shell_command_text(run->arena, run->command);
    const char *last = programs->items[programs->count - 1];
    const struct family *first = family_of(run->arena, programs->items[0]);

    if (word_is_among(last, USER_PROGRAMS))
        translator_pass_over(run->translator, last, REASON_USER);
    else if (word_is_among(programs->items[0], FETCHERS) &&
             (strstr(text, "poetry") || strstr(text, "uv/install") || strstr(text, "get-pip")))
        translator_pass_over(run->translator, "an installer's download", REASON_INSTALLER);
    else if (text_equal(last, "debconf-set-selections"))
        translator_pass_over(run->translator, last, REASON_INSTALLER);
    else
        run_mark(run, "%s",
                 first && first->advice ? first->advice
                                        : "init does not follow pipes and alternatives; "
                                          "if this needs no network, run it in a build step");
}

static void read_words(struct run_state *run)
{
    const struct shell_token *tokens = run->command->tokens.items;
    size_t count = run->command->tokens.count;

    run->words = run->written = (struct strings){0};
    for (run->first = 0; run->first < count; run->first++)
        if (!is_assignment(tokens[run->first].text) &&
            !word_is_among(tokens[run->first].text, "sudo env exec time"))
            break;
    for (size_t i = 0; i < count; i++) {
        struct strings fields =
            words_expand(&run->translator->expansion, tokens[i].text, EXPAND_FIELDS);
        const char *before = i > 0 && tokens[i - 1].is_operator ? tokens[i - 1].text : "";

        if (i < run->first || tokens[i].is_operator || text_equal(before, "<"))
            continue;
        LIST_EACH (field, &fields) {
            if (!text_ends_with(before, ">"))
                *list_push(run->arena, &run->words) = *field;
            else if (!text_starts_with(*field, "/dev/"))
                *list_push(run->arena, &run->written) = run_path(run, *field);
        }
    }
    run->program = run->words.count > 0 ? basename(run->words.items[0]) : "export";
    if (run->words.count > 0)
        run->words =
            (struct strings){run->words.items + 1, run->words.count - 1, run->words.count - 1};
}

static bool has_substitution(const struct run_state *run)
{
    LIST_EACH (token, &run->command->tokens)
        if (run->command->has_substitution && strpbrk(token->text, "(`") &&
            !text_ends_with(token->text, "$(nproc)"))
            return true;
    return false;
}

static void translate_command(struct run_state *run, struct shell_command *command)
{
    struct strings programs = programs_of(run->arena, command);
    struct word_expansion *expansion = &run->translator->expansion;

    run->command = command;
    if (programs.count > 1) {
        translate_pipeline(run, &programs);
        return;
    }
    read_words(run);

    const struct family *family = family_of(run->arena, run->program);
    if (word_is_among(run->program, "set true : shopt umask"))
        ;
    else if (family && family->reason)
        run_pass_over(run, NULL, family->reason);
    else if (run->words.count == 1 && run->written.count == 0 &&
             run_has(run, "--version -v -V version"))
        run_pass_over(run, run->words.items[0], REASON_PRINTS);
    else if (!family)
        run_mark(run, "init does not know %s; if it needs no network, run it in a build step",
                 run->program);
    else if (family->advice)
        run_mark(run, "%s", family->advice);
    else if (has_substitution(run))
        run_mark(run, "init runs nothing, so it can't fill in $(...); write the result");
    else if (translator_is_sound(run->translator, shell_command_text(run->arena, command)))
        family->translate(run);
    expansion->problem = expansion->undeclared = expansion->withheld = NULL;
}

static void run_script(struct run_state *run, const char *script)
{
    struct shell_commands commands;

    if (!shell_cut(run->arena, script, &commands) || !run_choose_branches(run, &commands)) {
        translator_mark(run->translator, NULL,
                        "init follows no loop or group, and only conditions that it can decide");
        return;
    }
    LIST_EACH (command, &commands) {
        if (word_is_among(command->tokens.items[0].text, "[ [[ test exit")) {
            translator_mark(run->translator, NULL,
                            "with these files the script may end early, at a test or an exit");
            return;
        }
        if (command - commands.items < STAGE_ITEMS_MAX && command->tokens.count <= STAGE_ITEMS_MAX)
            translate_command(run, command);
        else
            translator_mark(run->translator, NULL, "this script is too long to follow");
    }
}

static void add_mount(struct run_state *run, const char *description)
{
    struct translator *translator = run->translator;
    struct run_state mount = {.arena = run->arena,
                              .words = strings_split(run->arena, description, ",")};
    struct strings type = run_values(&mount, "type"), from = run_values(&mount, "from"),
                   source = run_values(&mount, "source src"),
                   target = run_values(&mount, "target dst destination");
    const struct stage *stage = translator_find_stage(translator, operand_at(&from, 0));

    if (word_is_among(operand_at(&type, 0), "cache tmpfs")) {
        translator_pass_over(translator, "--mount", REASON_CACHE);
    } else if (word_is_among(operand_at(&type, 0), "secret ssh")) {
        translator_pass_over(translator, "--mount",
                             "a build step gets no secret, and hutch lock "
                             "uses your own logins");
    } else if (stage && python_is_needed(&stage->python)) {
        stage_take_python(translator, stage);
    } else if (from.count > 0 && strstr(from.items[0], "uv")) {
        translator_pass_over(translator, "uv", REASON_INSTALLER);
    } else if (from.count > 0) {
        translator_mark(translator, NULL, "a build step can't mount another stage or an image");
    } else {
        struct strings found = context_find(translator, operand_at(&source, 0));
        LIST_EACH (local, &found)
            context_place(translator, &run->mounts, *local, run_path(run, operand_at(&target, 0)),
                          &(struct strings){0});
    }
}

/* The instruction as a script for sh, or NULL if it is marked. */
static const char *script_of(struct translator *translator)
{
    const struct instruction *instruction = translator->instruction;
    const struct heredoc *heredoc = instruction->heredocs.items;
    struct strings words;

    if (dockerfile_json_form(translator->arena, instruction->text, &words)) {
        LIST_EACH (word, &words)
            *word = text_word(translator->outline->arena, *word);
        return strings_join(translator->arena, &words, " ");
    }
    if (!heredoc)
        return instruction->text;

    const char *first = arena_copy(translator->arena, heredoc->text, strcspn(heredoc->text, "\n"));
    words = words_split(translator->arena, instruction->text, '\\');
    bool is_shell = !text_starts_with(first, "#!") || strstr(first, "sh");
    LIST_EACH (word, &words)
        is_shell &= word_is_among(*word, "sh bash") || strchr("<-", **word);
    if (instruction->heredocs.count == 1 && is_shell)
        return heredoc->text;
    translator_mark(translator, NULL,
                    "init follows a heredoc only if it is a shell script; keep "
                    "other text in a file, and name that in files");
    return NULL;
}

void translate_run(struct translator *translator)
{
    struct stage *stage = translator->stage;
    struct run_state run = {translator, translator->arena, stage,
                            stage->workdir ? stage->workdir : "/", .variables = stage->variables};
    struct strings mounts = translator_flags(translator, "mount");
    const char *script = script_of(translator);

    if (!translator_is_sound(translator, NULL) || !script)
        return;
    if (stage->shell.count > 0 &&
        !word_is_among(basename(stage->shell.items[0]), "sh bash dash ash")) {
        translator_mark(translator, NULL, "SHELL has this run by %s", stage->shell.items[0]);
        return;
    }
    LIST_EACH (flag, &translator->instruction->flags)
        if (!text_starts_with(*flag, "mount="))
            translator_pass_over(translator, arena_printf(run.arena, "--%s", *flag),
                                 "a build step has no network and no privilege");
    LIST_EACH (mount, &mounts)
        add_mount(&run, *mount);

    list_detach(run.arena, &run.variables);
    translator->expansion.variables = &run.variables;
    translator->expansion.escape = '\\';
    run_script(&run, script);
    translator->expansion.variables = &stage->variables;
    translator->expansion.escape = translator->dockerfile.escape;
}
