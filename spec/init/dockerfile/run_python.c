/* pip, uv, Poetry and Python itself in RUN. */
#include "spec/init/dockerfile/run.h"

#define INSTALLERS \
    "pip setuptools wheel uv poetry poetry-plugin-export pipenv pdm pipx pip-tools virtualenv " \
    "build"

#define PLACE_OPTIONS "-t --target --prefix --root -w --wheel-dir -d --dest"
#define INDEX_OPTIONS "-i --index-url --extra-index-url"
#define VALUE_OPTIONS \
    PLACE_OPTIONS \
    " " INDEX_OPTIONS " -r --requirement -c --constraint -e --editable -f " \
    "--find-links --trusted-host --timeout --default-timeout --retries --cache-dir " \
    "--only-binary --no-binary --progress-bar --root-user-action -p --python " \
    "--upgrade-strategy --index-strategy --link-mode -o --output-file --extra --group"

static void add_place(struct run_state *run, const char *path)
{
    if (run->translator->python_places.count <= STAGE_ITEMS_MAX)
        outline_add(run->translator->outline, &run->translator->python_places, run_path(run, path));
}

static void make_environment(struct run_state *run, const struct strings *operands, size_t index)
{
    add_place(run, index < operands->count ? operands->items[index] : ".venv");
    translator_pass_over(run->translator, "a virtual environment", REASON_INSTALLER);
}

static void add_options(struct run_state *run, const char *option, const struct strings *values)
{
    struct outline *outline = run->translator->outline;

    LIST_EACH (value, values) {
        if (!translator_may_disclose(run->translator, *value))
            continue;
        outline_add(outline, &run->stage->python.options,
                    arena_printf(run->arena, "%s=%s", option, *value));
        if (strstr(option, "index"))
            outline_add(outline, &run->stage->python.options, "--emit-index-url");
    }
}

/* Without its index, a private package's name would be looked up in the public one. */
static void add_index(struct run_state *run, const char *option, const char *short_option,
                      const char *variables)
{
    struct strings values =
        run_values(run, arena_printf(run->arena, "%s %s", option, short_option));
    bool is_given = values.count > 0 && *short_option;

    LIST_EACH (variable, &run->variables) {
        if (is_given || !word_is_among(variable->name, variables) || !variable->value)
            continue;
        struct strings addresses = strings_split(run->arena, variable->value, BLANKS);
        if (variable->is_withheld)
            run_mark(run, "%s holds a login; name that index when you pin the requirements",
                     variable->name);
        LIST_EACH (address, &addresses)
            *list_push(run->arena, &values) = *address;
    }
    add_options(run, option, &values);
}

/* A name with a version, an address, or a path such as .[server]. */
static void add_requirement(struct run_state *run, const char *written)
{
    struct python_needs *needs = &run->stage->python;
    const char *name = arena_copy(run->arena, written, strcspn(written, "[=<>~! "));
    bool is_path =
        !strstr(written, "://") && (name[0] == '.' || strchr(name, '/') || strstr(name, ".whl"));
    const char *local = is_path ? run_local(run, name) : NULL;

    if (local && local_is_folder(run->translator, local))
        run->stage->python_project = local;
    if (word_is_among(name, INSTALLERS))
        translator_pass_over(run->translator, name, REASON_INSTALLER);
    else if (local)
        outline_add(run->translator->outline, &needs->names,
                    arena_printf(run->arena, "%s%s%s", local[0] == '.' ? "" : "./", local,
                                 written + strlen(name)));
    else if (is_path && !python_is_needed(needs))
        run_mark(run, "init can't tell where %s comes from", name);
    else if (!is_path && translator_may_disclose(run->translator, written))
        outline_add(run->translator->outline, &needs->names, written);
}

static void add_list(struct run_state *run, const char *path)
{
    struct python_needs *needs = &run->stage->python;
    const char *local = run_manifest(run, path);

    if (local && text_ends_with(local, "pylock.toml"))
        needs->lock = local;
    else if (local)
        outline_add(run->translator->outline, &needs->files, local);
    else if (!python_is_needed(needs)) /* else an export or another stage made it */
        run_mark(run, "the context has no file that becomes %s", run_path(run, path));
}

/* OPERANDS begin with install, or a word like it. */
static void install(struct run_state *run, struct strings operands)
{
    struct strings lists = run_values(run, "-r --requirement"),
                   places = run_values(run, PLACE_OPTIONS),
                   editable = run_values(run, "-e --editable"),
                   limits = run_values(run, "-c --constraint");

    LIST_EACH (list, &lists)
        add_list(run, *list);
    for (size_t i = 1; i < operands.count; i++)
        (text_equal(operands.items[0], "sync") ? add_list : add_requirement)(run,
                                                                             operands.items[i]);
    LIST_EACH (path, &editable)
        add_requirement(run, *path);
    LIST_EACH (place, &places)
        add_place(run, *place);
    LIST_EACH (limit, &limits)
        *limit = run_local(run, *limit) ? run_local(run, *limit) : *limit;
    add_index(run, "--index-url", "-i", "PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX");
    add_index(run, "--extra-index-url", "", "PIP_EXTRA_INDEX_URL UV_EXTRA_INDEX_URL");
    add_options(run, "--constraint", &limits);
    if (run_values(run, "-f --find-links").count > 0 && !run_has(run, "--no-index"))
        translator_note(run->translator,
                        "if --find-links matters, put it in the requirements file");
}

/* -qrFILE becomes -q -r FILE. */
static struct strings with_options_apart(struct arena *arena, const struct strings *words)
{
    struct strings apart = {0};

    LIST_EACH (word, words) {
        const char *rest = *word;
        bool has_value = rest[0] != '-' || strchr("-", rest[1]);

        for (rest += !has_value; !has_value && *rest; rest++) {
            *list_push(arena, &apart) = arena_printf(arena, "-%c", *rest);
            has_value = word_is_among(apart.items[apart.count - 1], VALUE_OPTIONS);
        }
        if (*rest)
            *list_push(arena, &apart) = rest + (rest != *word && *rest == '=');
    }
    return apart;
}

static void use_pip(struct run_state *run, size_t skipped)
{
    run->words = with_options_apart(run->arena, &run->words);

    struct strings operands = run_operands(run, VALUE_OPTIONS);
    skipped = SMALLER(skipped, operands.count);
    operands = (struct strings){skipped ? operands.items + skipped : operands.items,
                                operands.count - skipped, 0};
    if (word_is_among(operand_at(&operands, 0), "install wheel download sync"))
        install(run, operands);
    else if (word_is_among(operand_at(&operands, 0), "cache list freeze check show"))
        translator_pass_over(run->translator, arena_printf(run->arena, "pip %s", operands.items[0]),
                             REASON_INSTALLER);
    else
        run_mark(run, "init does not know this use of pip");
}

void run_pip(struct run_state *run)
{
    use_pip(run, 0);
}

static void run_with_python(struct run_state *run, const char *program)
{
    run->stage->script.has_tools = run->stage->script.uses_python = true;
    run_in_step(run, program, false);
}

void run_python_program(struct run_state *run)
{
    run_with_python(run, run->program);
}

void run_python(struct run_state *run)
{
    struct strings operands = run_operands(run, "");
    const char *module =
        text_equal(operand_at(&run->words, 0), "-m") ? operand_at(&operands, 0) : "";

    if (text_equal(module, "pip"))
        use_pip(run, 1);
    else if (word_is_among(module, "venv virtualenv"))
        make_environment(run, &operands, 1);
    else if (word_is_among(module, "compileall ensurepip"))
        translator_pass_over(run->translator, module, "hutch makes what it would");
    else if (run_has(run, "download install nltk.downloader") ||
             text_equal(operand_at(&run->words, 0), "-c"))
        run_mark(
            run,
            "this may download or install; name what it fetches in files or in the requirements");
    else
        run_with_python(run, "python3");
}

/* The options that choose extras, groups and members, as the tool's export takes them. */
static void add_choices(struct run_state *run)
{
    static const char *const choosers[][2] = {
        {"--extra", "--extra"},           {"--extras", "--extras -E"},  {"--group", "--group -G"},
        {"--only-group", "--only-group"}, {"--with", "--with"},         {"--only", "--only"},
        {"--package", "--package"},       {"--no-extra", "--no-extra"},
    };
    struct outline *outline = run->translator->outline;
    struct strings *choices = &run->stage->python.choices;

    for (size_t i = 0; i < COUNT_OF(choosers); i++) {
        struct strings values = run_values(run, choosers[i][1]);
        LIST_EACH (value, &values) {
            const char *choice = arena_printf(run->arena, "%s=%s", choosers[i][0], *value);
            if (!text_equal(choice, "--only=main"))
                outline_add(outline, choices, choice);
        }
    }
    LIST_EACH (word, &run->words)
        if (word_is_among(*word, "--all-extras --all-groups --all-packages"))
            outline_add(outline, choices, *word);
    if (run_has(run, "sync install") && !text_equal(run->program, "pipenv") &&
        !run_has(run, "--no-dev --prod --production --no-default-groups") &&
        run_values(run, "--only --only-group").count == 0)
        translator_pass_over(run->translator, "any groups that come by default, such as dev",
                             "hutch installs those that are asked for by name");
}

/* uv sync, poetry install, and their exports. */
static void install_lock(struct run_state *run)
{
    struct python_needs *needs = &run->stage->python;
    struct strings folders = run_values(run, "--project --directory");
    const char *folder = run_path(run, operand_at(&folders, 0));
    const char *manifest = text_equal(run->program, "pipenv") ? "Pipfile" : "pyproject.toml";
    const char *local = run_manifest(run, path_join(run->arena, folder, manifest));
    const char *lock = local ? python_find_lock(run->translator->outline,
                                                path_parent(run->arena, local), run->program)
                             : NULL;

    if (lock && strstr(outline_read(run->translator->outline, lock), "{ editable = "))
        run->stage->python_project = path_parent(run->arena, lock);
    if (lock)
        needs->lock = lock;
    else if (local && text_equal(run->program, "uv"))
        outline_add(run->translator->outline, &needs->files, local);
    else
        run_mark(run, "the context has no lock of %s's for %s; make it, and run init again",
                 run->program, folder);
    add_choices(run);

    const struct variable *place = variables_find(&run->variables, "UV_PROJECT_ENVIRONMENT");
    add_place(run, place && place->value && !text_starts_with(place->value, "/usr")
                       ? place->value
                       : path_join(run->arena, folder, ".venv"));
}

void run_python_tool(struct run_state *run)
{
    struct strings operands = run_operands(run, VALUE_OPTIONS);
    const char *action = operand_at(&operands, 0);
    bool is_uv = text_equal(run->program, "uv");

    if (text_equal(run->program, "virtualenv"))
        make_environment(run, &operands, 0);
    else if (text_equal(run->program, "pipx"))
        install(run, operands);
    else if (is_uv && text_equal(action, "venv"))
        make_environment(run, &operands, 1);
    else if (is_uv && text_equal(action, "pip"))
        use_pip(run, 1);
    else if (word_is_among(action, "sync install export requirements"))
        install_lock(run);
    else if (word_is_among(action, "config cache self lock check"))
        run_pass_over(run, action, REASON_INSTALLER);
    else if (is_uv && text_equal(action, "python"))
        run_mark(run, "choose Python's version with base, as in python:3.12-slim");
    else
        run_mark(run, "a build step has no %s; run the program itself in one, with uses: [pip]",
                 run->program);
}
