/* Follows the instructions of the stages that the image needs, in order. */
#include "spec/init/dockerfile/translator.h"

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
            stage_begin(translator, stage);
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
    if (!stages_find(&translator, err) || !stages_find_target(&translator, &target, err))
        return false;
    stages_mark_needed(&translator, target);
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
