/* FROM: the stages, which of them the image needs, and what each begins with. */
#include <ctype.h>
#include <strings.h>

#include "spec/init/dockerfile/translator.h"

#define STAGES_MAX 256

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

bool stages_find(struct translator *translator, struct error *err)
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
void stages_mark_needed(struct translator *translator, struct stage *target)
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

void stage_begin(struct translator *translator, struct stage *stage)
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

bool stages_find_target(struct translator *translator, struct stage **target_out, struct error *err)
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
