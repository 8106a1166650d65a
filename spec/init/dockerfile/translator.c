/* Expanding an instruction's words, and saying what became of it. */
#include "spec/init/dockerfile/translator.h"

#include <strings.h>

#include "spec/lint/credentials.h"

static const char *formatted(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static const char *formatted(struct arena *arena, const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_vprintf(&text, format, arguments);
    return arena_text(arena, buffer_text(&text));
}

static const char *whole_text(struct arena *arena, const struct instruction *instruction)
{
    AUTO_BUFFER struct buffer text = {0};
    struct strings words = strings_split(arena, instruction->text, BLANKS);

    buffer_append_text(&text, instruction->keyword);
    LIST_EACH (flag, &instruction->flags)
        buffer_printf(&text, " --%s", *flag);
    LIST_EACH (word, &words)
        buffer_printf(&text, "%s%s", text_equal(*word, "&&") ? "\n  " : " ", *word);
    LIST_EACH (heredoc, &instruction->heredocs)
        buffer_printf(&text, "\n%s", heredoc->text);
    return arena_text(arena, buffer_text(&text));
}

void translator_mark(struct translator *translator, const char *quoted, const char *format, ...)
{
    struct outline *outline = translator->outline;
    const struct instruction *instruction = translator->instruction;
    bool is_first = translator->marked != instruction;
    va_list arguments;

    va_start(arguments, format);
    if (is_first)
        outline_todo(outline, "%s:%u: %s%s", translator->request->name, instruction->line,
                     formatted(translator->arena, format, arguments),
                     strstr(instruction->text, NO_BREAK_SPACE)
                         ? " (the line has a non-breaking space)"
                         : "");
    va_end(arguments);
    translator->marked = instruction;
    if (translator->stage)
        translator->stage->is_incomplete = true;
    if (quoted || is_first)
        *list_push(translator->arena, &outline->todos.items[outline->todos.count - 1].quoted) =
            quoted ? quoted : whole_text(translator->arena, instruction);
}

void translator_pass_over(struct translator *translator, const char *thing, const char *reason)
{
    outline_pass_over(translator->outline,
                      arena_printf(translator->arena, "%s (line %u)", text_printable(thing).s,
                                   translator->instruction->line),
                      reason);
}

void translator_note(struct translator *translator, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    outline_note(translator->outline, "%s:%u: %s", translator->request->name,
                 translator->instruction->line, formatted(translator->arena, format, arguments));
    va_end(arguments);
}

const char *translator_expand(struct translator *translator, const char *text)
{
    return words_expand(&translator->expansion, text, EXPAND_WORD).items[0];
}

struct strings translator_operands(struct translator *translator)
{
    const char *text = translator->instruction->text;
    struct strings words;

    if (!dockerfile_json_form(translator->arena, text, &words))
        words = words_split(translator->arena, text, translator->dockerfile.escape);
    LIST_EACH (word, &words)
        *word = translator_expand(translator, *word);
    return words;
}

struct strings translator_flags(struct translator *translator, const char *name)
{
    struct strings values = {0};
    size_t length = strlen(name);

    LIST_EACH (flag, &translator->instruction->flags)
        if (text_starts_with(*flag, name) && strchr("=", (*flag)[length]))
            *list_push(translator->arena, &values) =
                translator_expand(translator, *flag + length + ((*flag)[length] == '='));
    return values;
}

const char *translator_flag(struct translator *translator, const char *name)
{
    struct strings values = translator_flags(translator, name);
    return values.count > 0 ? values.items[values.count - 1] : NULL;
}

bool translator_is_sound(struct translator *translator, const char *quoted)
{
    struct word_expansion met = translator->expansion;
    bool is_empty = met.undeclared && !text_ends_with(met.undeclared, "_VERSION") &&
                    (!translator->stage || translator->stage->facts.is_plain);

    translator->expansion.problem = NULL;
    translator->expansion.undeclared = translator->expansion.withheld = NULL;
    if (met.problem)
        translator_mark(translator, quoted, "%s", met.problem);
    else if (met.withheld)
        translator_mark(translator, quoted,
                        "this uses the credential %s, which stays out of a spec", met.withheld);
    else if (met.undeclared && !is_empty)
        translator_mark(translator, quoted,
                        "only the base image can say what $%s is; write its value", met.undeclared);
    else if (is_empty)
        translator_note(translator, "nothing sets $%s, so it counts as empty", met.undeclared);
    return !met.problem && !met.withheld && (!met.undeclared || is_empty);
}

bool translator_may_disclose(struct translator *translator, const char *text)
{
    if (text_equal(credentials_starred(translator->arena, text), text) &&
        !credential_suspected("", text) && !outline_repeats_withheld(translator->outline, text))
        return true;
    translator_mark(translator, translator->instruction->keyword,
                    "this seems to hold a credential; pass that at launch, through a grant");
    return false;
}

struct stage *translator_find_stage(const struct translator *translator, const char *name)
{
    uint64_t number = 0;
    bool is_number = text_to_number(name, &number);

    LIST_EACH (stage, &translator->stages) {
        if (stage == translator->stage)
            break;
        if (is_number ? number == (uint64_t)(stage - translator->stages.items)
                      : stage->name && strcasecmp(stage->name, name) == 0)
            return stage;
    }
    return NULL;
}
