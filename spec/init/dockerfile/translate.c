/* Finds the stages that the image needs, and follows their instructions in order. */
#include <ctype.h>
#include <strings.h>

#include "spec/init/dockerfile/translator.h"

#define STAGES_MAX 256

/* What variables may add to the text, in all. Each doubling of a value would otherwise be free. */
#define EXPANSION_MAX (4 * MIB)

/* Each run makes hutch's home anew, so a Dockerfile's files there move to a name of equal length.
 */
#define HOME_FOLDER "/home/app"
#define MOVED_HOME "/home/src"

static const struct variable predefined[] = {
    {"TARGETPLATFORM", .value = "linux/amd64"},
    {"TARGETOS", .value = "linux"},
    {"TARGETARCH", .value = "amd64"},
    {"TARGETVARIANT", .value = ""},
    {"BUILDPLATFORM", .value = "linux/amd64"},
    {"BUILDOS", .value = "linux"},
    {"BUILDARCH", .value = "amd64"},
    {"BUILDVARIANT", .value = ""},
};

static void translate_workdir(struct translator *translator)
{
    struct stage *stage = translator->stage;
    const char *path = translator_expand(translator, translator->instruction->text);

    if (!translator_is_sound(translator, NULL))
        return;
    stage->workdir = guest_path(translator->arena, stage->workdir, path);
    outline_add(translator->outline, &stage->folders, stage->workdir);
}

static void translate_expose(struct translator *translator)
{
    struct strings operands = translator_operands(translator);
    struct strings ports =
        strings_split(translator->arena, strings_join(translator->arena, &operands, " "), BLANKS);

    if (translator_is_sound(translator, NULL))
        for (size_t i = 0; i < ports.count && i <= STAGE_ITEMS_MAX; i++)
            outline_add(translator->outline, &translator->stage->ports, ports.items[i]);
}

static void translate_volume(struct translator *translator)
{
    struct strings paths = translator_operands(translator);

    if (translator_is_sound(translator, NULL))
        for (size_t i = 0; i < paths.count && i <= STAGE_ITEMS_MAX; i++)
            outline_add(translator->outline, &translator->stage->volumes,
                        guest_path(translator->arena, NULL, paths.items[i]));
}

static void translate_shell(struct translator *translator)
{
    if (!dockerfile_json_form(translator->arena, translator->instruction->text,
                              &translator->stage->shell))
        translator_mark(translator, NULL, "SHELL takes a list in JSON");
}

static void translate_cmd(struct translator *translator)
{
    translator->stage->cmd = (struct start){translator->instruction, false};
}

static void translate_entrypoint(struct translator *translator)
{
    translator->stage->entrypoint.instruction = translator->instruction;
    if (translator->stage->cmd.is_inherited)
        translator->stage->cmd.instruction = NULL;
}

static void translate_onbuild(struct translator *translator)
{
    LIST_EACH (stage, &translator->stages)
        if (stage->is_needed && stage->parent == translator->stage)
            translator_mark(translator, NULL,
                            "write this instruction in the stage that builds on this one");
    if (translator->marked != translator->instruction)
        translator_pass_over(translator, "ONBUILD", "no stage builds on that one");
}

/* Each row has a function, or a reason to pass over its instructions. */
static const struct {
    const char *keywords;
    void (*translate)(struct translator *translator);
    const char *reason;
} instructions[] = {
    {"ARG", .translate = translate_arg},
    {"ENV", .translate = translate_env},
    {"WORKDIR", .translate = translate_workdir},
    {"COPY ADD", .translate = translate_copy},
    {"RUN", .translate = translate_run},
    {"SHELL", .translate = translate_shell},
    {"CMD", .translate = translate_cmd},
    {"ENTRYPOINT", .translate = translate_entrypoint},
    {"EXPOSE", .translate = translate_expose},
    {"VOLUME", .translate = translate_volume},
    {"ONBUILD", .translate = translate_onbuild},
    {"USER", .reason = REASON_USER},
    {"LABEL MAINTAINER", .reason = "an image has its spec in place of labels"},
    {"HEALTHCHECK", .reason = "a run starts one command and no other; probe its port from outside"},
    {"STOPSIGNAL", .reason = "hutch stops a program with TERM"},
};

static const char *with_home_moved(struct arena *arena, const char *text)
{
    char *copy = arena_text(arena, text);

    for (char *at = copy; (at = strstr(at, HOME_FOLDER)); at += strlen(HOME_FOLDER))
        if (strchr("/\"': \t,;", at[strlen(HOME_FOLDER)]))
            memcpy(at, MOVED_HOME, sizeof MOVED_HOME - 1);
    return copy;
}

static void move_home(struct translator *translator)
{
    LIST_EACH (instruction, &translator->dockerfile.instructions) {
        const char *text = with_home_moved(translator->arena, instruction->text);
        if (!text_equal(text, instruction->text))
            outline_note(translator->outline, "moved " HOME_FOLDER " to " MOVED_HOME
                                              ", since each run makes the former anew");
        instruction->text = text;
    }
}

static bool read_from(struct translator *translator, struct stage *stage, struct error *err)
{
    struct arena *arena = translator->arena;
    struct strings words = translator_operands(translator);
    unsigned line = translator->instruction->line;

    if (words.count != 1 && (words.count != 3 || strcasecmp(words.items[1], "as") != 0))
        return error_set(err, ERROR_INVALID, "line %u: FROM has %zu words", line, words.count) ||
               error_help(
                   err,
                   "write FROM IMAGE, or FROM IMAGE AS NAME; a comment needs a line of its own");
    stage->name = words.count == 3 ? words.items[2] : NULL;
    stage->title = stage->name ? arena_printf(arena, "the stage %s", text_printable(stage->name).s)
                               : arena_printf(arena, "the stage at line %u", line);
    stage->parent = isdigit((uint8_t)*words.items[0])
                        ? NULL
                        : translator_find_stage(translator, words.items[0]);
    stage->image = words.items[0];
    return true;
}

static bool find_stages(struct translator *translator, struct error *err)
{
    /* Stages point to each other, so the list must never move. */
    translator->stages.items = arena_array(translator->arena, STAGES_MAX, sizeof(struct stage));
    translator->stages.capacity = STAGES_MAX;
    for (size_t i = 0; i < translator->dockerfile.instructions.count; i++) {
        const struct instruction *instruction = &translator->dockerfile.instructions.items[i];
        struct stage stage = {.first = i};

        translator->instruction = instruction;
        if (text_equal(instruction->keyword, "FROM")) {
            if (translator->stages.count == STAGES_MAX)
                return error_set(err, ERROR_INVALID, "line %u: there are more than %d stages",
                                 instruction->line, STAGES_MAX);
            if (!read_from(translator, &stage, err))
                return false;
            *list_push(translator->arena, &translator->stages) = stage;
        } else if (translator->stages.count == 0 && text_equal(instruction->keyword, "ARG")) {
            translate_arg(translator);
        } else if (translator->stages.count == 0) {
            return error_set(err, ERROR_INVALID, "line %u: %s comes before the first FROM",
                             instruction->line, instruction->keyword) ||
                   error_help(err, "only ARG may stand there");
        }
        if (translator->stages.count > 0)
            translator->stages.items[translator->stages.count - 1].end = i + 1;
    }
    return translator->stages.count > 0 || error_set(err, ERROR_INVALID, "it has no FROM") ||
           error_help(err, "a Dockerfile begins with a line such as FROM python:3.13-slim");
}

static void need_sources(struct translator *translator, const struct instruction *instruction)
{
    LIST_EACH (flag, &instruction->flags) {
        const char *from = strstr(*flag, "from=");
        struct stage *source =
            from ? translator_find_stage(
                       translator,
                       translator_expand(translator, arena_copy(translator->arena, from + 5,
                                                                strcspn(from + 5, ","))))
                 : NULL;
        if (source)
            source->is_needed = true;
    }
}

/* A stage names only earlier ones, so one pass from the end finds them all. */
static void find_needed(struct translator *translator, struct stage *target)
{
    target->is_needed = target->is_in_root = true;
    for (size_t i = translator->stages.count; i > 0; i--) {
        struct stage *stage = translator->stage = &translator->stages.items[i - 1];

        if (!stage->is_needed)
            continue;
        if (stage->parent) {
            stage->parent->is_needed = true;
            stage->parent->is_in_root |= stage->is_in_root;
        }
        for (size_t k = stage->first; k < stage->end; k++)
            need_sources(translator, &translator->dockerfile.instructions.items[k]);
    }
}

static void inherit(struct arena *arena, struct stage *stage)
{
    struct stage own = *stage;

    *stage = *own.parent;
    stage->name = own.name, stage->title = own.title, stage->parent = own.parent;
    stage->first = own.first, stage->end = own.end, stage->is_in_root = own.is_in_root;
    stage->cmd.is_inherited = true;

    struct strings *const lists[] = {
        &stage->folders,         &stage->packages,       &stage->removals,
        &stage->ports,           &stage->volumes,        &stage->script.lines,
        &stage->script.packages, &stage->script.outputs, &stage->script.executables,
        &stage->python.choices,  &stage->python.files,   &stage->python.names,
        &stage->python.options};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_detach(arena, lists[i]);
    list_detach(arena, &stage->variables);
    list_detach(arena, &stage->script.exported);
    list_detach(arena, &stage->files);
    list_detach(arena, &stage->script.files);
    list_detach(arena, &stage->imports);
}

static void begin_stage(struct translator *translator, struct stage *stage)
{
    struct arena *arena = translator->arena;
    struct word_expansion *expansion = &translator->expansion;

    translator->stage = NULL;
    expansion->variables = &translator->globals;
    expansion->problem = expansion->undeclared = expansion->withheld = NULL;
    (void)translator_operands(translator);

    const char *platform = translator_flag(translator, "platform");
    bool is_sound =
        translator_is_sound(translator, NULL) && translator_may_disclose(translator, stage->image);
    if (platform && *platform && !word_is_among(platform, "linux/amd64 linux/x86_64 amd64 linux"))
        translator_mark(translator, NULL, "hutch builds for linux/amd64 only");
    if (is_sound && (!*stage->image || strchr(":/@-", stage->image[strlen(stage->image) - 1])))
        translator_mark(translator, NULL,
                        "the image's name is incomplete; give its ARG a value with --build-arg");

    translator->stage = stage;
    expansion->variables = &stage->variables;
    if (stage->parent) {
        inherit(arena, stage);
        return;
    }
    stage->image = !is_sound || !*stage->image || text_equal(stage->image, "scratch")
                       ? NULL
                       : image_spelling(arena, stage->image);
    stage->facts = image_facts(arena, stage->image);
    *list_push(arena, &stage->variables) = (struct variable){"PATH", .value = DEFAULT_PATH};
    if (text_equal(stage->facts.family, "golang")) {
        *list_push(arena, &stage->variables) = (struct variable){"GOPATH", .value = "/go"};
        stage->workdir = "/go";
    }
}

static bool check_limits(const struct translator *translator, struct error *err)
{
    const struct stage *stage = translator->stage;
    const size_t counts[] = {
        stage->variables.count,    stage->files.count,          stage->imports.count,
        stage->folders.count,      stage->packages.count,       stage->ports.count,
        stage->volumes.count,      stage->removals.count,       stage->python.names.count,
        stage->script.lines.count, stage->script.outputs.count, stage->script.files.count,
        translator->globals.count};

    if (translator->expansion.room == 0)
        return error_set(err, ERROR_INVALID, "line %u: variables have expanded to more than %s",
                         translator->instruction->line, units_size(EXPANSION_MAX).s);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i] > STAGE_ITEMS_MAX)
            return error_set(
                err, ERROR_INVALID,
                "line %u: a stage has more than %d variables, copies, packages or commands",
                translator->instruction->line, STAGE_ITEMS_MAX);
    return true;
}

static bool follow_stage(struct translator *translator, struct stage *stage, struct error *err)
{
    for (size_t i = stage->first; i < stage->end; i++) {
        translator->instruction = &translator->dockerfile.instructions.items[i];
        if (i == stage->first)
            begin_stage(translator, stage);
        for (size_t k = 0; k < COUNT_OF(instructions); k++) {
            if (!word_is_among(translator->instruction->keyword, instructions[k].keywords))
                continue;
            if (instructions[k].translate)
                instructions[k].translate(translator);
            else
                translator_pass_over(translator, translator->instruction->keyword,
                                     instructions[k].reason);
        }
        if (!check_limits(translator, err))
            return false;
    }
    return true;
}

static bool find_target(struct translator *translator, struct stage **target_out, struct error *err)
{
    const char *name = translator->request->target;
    struct strings names = {0};

    *target_out = name ? translator_find_stage(translator, name)
                       : &translator->stages.items[translator->stages.count - 1];
    if (*target_out)
        return true;
    LIST_EACH (stage, &translator->stages)
        if (stage->name)
            *list_push(translator->arena, &names) = stage->name;
    error_set(err, ERROR_INVALID, "it has no stage named %s", text_printable(name).s);
    return error_help(err, "its named stages are: %s",
                      names.count ? text_printable(strings_join(translator->arena, &names, ", ")).s
                                  : "none");
}

static bool read_files(struct translator *translator, struct error *err)
{
    const struct dockerfile_request *request = translator->request;
    struct outline *outline = translator->outline;

    if (!dockerfile_parse(translator->arena, request->file, &translator->dockerfile, err))
        return false;
    outline_add(outline, &outline->used, request->name);

    const char *syntax = translator->dockerfile.syntax;
    if (syntax && !strstr(syntax, "docker/dockerfile"))
        outline_todo(outline,
                     "%s is written for the front end %s, and was read as a plain Dockerfile",
                     request->name, syntax);
    if (!request->ignore)
        return true;
    outline_add(outline, &outline->used, request->ignore_name);
    translator->ignore = dockerignore_parse(translator->arena, request->ignore);
    return translator->ignore.count <= DOCKERIGNORE_PATTERNS_MAX ||
           error_set(err, ERROR_INVALID, "%s has more than %d patterns", request->ignore_name,
                     DOCKERIGNORE_PATTERNS_MAX);
}

bool dockerfile_translate(const struct dockerfile_request *request, struct outline *outline,
                          struct error *err)
{
    struct translator translator = {outline->arena, outline, .request = request};
    struct stage *target = NULL;

    if (!read_files(&translator, err))
        return false;
    move_home(&translator);
    translator.expansion = (struct word_expansion){
        outline->arena, &translator.globals, translator.dockerfile.escape, .room = EXPANSION_MAX};
    for (size_t i = 0; i < COUNT_OF(predefined); i++)
        *list_push(outline->arena, &translator.globals) = predefined[i];
    if (!find_stages(&translator, err) || !find_target(&translator, &target, err))
        return false;
    find_needed(&translator, target);
    LIST_EACH (stage, &translator.stages) {
        if (!stage->is_needed)
            outline_pass_over(outline, stage->title,
                              "the image takes nothing from there; --target chooses another stage");
        else if (!follow_stage(&translator, stage, err))
            return false;
    }
    LIST_EACH (argument, &request->arguments)
        if (!strings_contain(&translator.used_arguments, *argument))
            return error_set(err, ERROR_INVALID, "no ARG that the image needs is named %.*s",
                             (int)strcspn(*argument, "="), *argument);

    translator.stage = target;
    settle_content(&translator);
    settle_steps(&translator);
    settle_launch(&translator);
    return true;
}
