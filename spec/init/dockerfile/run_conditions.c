/* `if` in RUN, where the context's files and the variables decide it. */
#include "spec/init/dockerfile/run.h"

enum test_answer { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN };

static enum test_answer answer_for(bool holds)
{
    return holds ? ANSWER_YES : ANSWER_NO;
}

static enum test_answer test_file(const struct run_state *run, const char *test, const char *path)
{
    const char *local = run_local(run, path);
    const struct stage *stage = run->stage;

    if (local)
        return answer_for(text_equal(test, "-e") ||
                          text_equal(test, "-d") == local_is_folder(run->translator, local));

    /* A command, or another stage, may have made it. */
    if (text_equal(test, "-d") || stage->script.lines.count > 0 || stage->imports.count > 0 ||
        stage->is_incomplete || !stage_owns(stage, run_path(run, path)))
        return ANSWER_UNKNOWN;
    return ANSWER_NO;
}

/* COMMAND is `[ ... ]` or `test ...`. */
static enum test_answer test(struct run_state *run, const struct shell_command *command)
{
    struct word_expansion *expansion = &run->translator->expansion;
    struct strings words = {0};

    LIST_EACH (token, &command->tokens)
        if (!word_is_among(token->text, "] ]]"))
            *list_push(run->arena, &words) = translator_expand(run->translator, token->text);
    if (command->has_substitution || expansion->problem || expansion->withheld ||
        (expansion->undeclared && !run->stage->facts.is_plain) ||
        !word_is_among(operand_at(&words, 0), "[ [[ test"))
        return ANSWER_UNKNOWN;
    if (words.count == 3 && word_is_among(words.items[1], "-f -d -e"))
        return test_file(run, words.items[1], words.items[2]);
    if (words.count == 3 && word_is_among(words.items[1], "-n -z"))
        return answer_for(text_equal(words.items[1], "-z") == !*words.items[2]);
    if (words.count == 4 && word_is_among(words.items[2], "= == !=") &&
        !strchr(words.items[3], '*'))
        return answer_for(text_equal(words.items[1], words.items[3]) != (*words.items[2] == '!'));
    return ANSWER_UNKNOWN;
}

static const char *keyword_at(const struct shell_commands *commands, size_t index)
{
    return index < commands->count ? commands->items[index].tokens.items[0].text : "";
}

bool run_choose_branches(struct run_state *run, struct shell_commands *commands)
{
    struct word_expansion *expansion = &run->translator->expansion;
    bool is_inside = false, is_taken = true, was_taken = false, has_moved = false;
    size_t kept = 0;

    for (size_t i = 0; i < commands->count; i++) {
        const char *keyword = keyword_at(commands, i);

        if (!word_is_among(keyword, "if then elif else fi")) {
            has_moved |=
                is_taken && (word_is_among(keyword, "cd export touch") || strchr(keyword, '='));
            if (is_taken)
                commands->items[kept++] = commands->items[i];
            continue;
        }
        if (text_equal(keyword, "if") == is_inside || text_equal(keyword, "then"))
            return false;
        if (word_is_among(keyword, "else fi")) {
            is_inside = text_equal(keyword, "else");
            is_taken = !is_inside || !was_taken;
            was_taken = is_inside;
            continue;
        }
        enum test_answer answer = !text_equal(keyword_at(commands, i + 2), "then") ? ANSWER_UNKNOWN
                                  : was_taken                                      ? ANSWER_NO
                                  : has_moved                                      ? ANSWER_UNKNOWN
                                              : test(run, &commands->items[i + 1]);
        expansion->problem = expansion->undeclared = expansion->withheld = NULL;
        if (answer == ANSWER_UNKNOWN)
            return false;
        is_inside = true;
        is_taken = answer == ANSWER_YES;
        was_taken |= is_taken;
        i += 2;
    }
    commands->count = kept;
    return !is_inside;
}
