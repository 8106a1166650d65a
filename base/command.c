/* Parses a command line against a table of subcommands. */
#include "base/command.h"

#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/version.h"

struct strings option_values(const struct invocation *call, const char *name)
{
    struct strings values = {0};

    LIST_EACH (given, &call->options)
        if (text_equal(given->option->name, name))
            *list_push(call->arena, &values) = given->value;
    return values;
}

const char *option_value(const struct invocation *call, const char *name)
{
    struct strings values = option_values(call, name);
    return values.count ? values.items[0] : NULL;
}

bool option_given(const struct invocation *call, const char *name)
{
    return option_value(call, name) != NULL;
}

bool option_wants_json(const struct invocation *call)
{
    return text_equal(option_value(call, "format"), "json");
}

const char *operand_or(const struct invocation *call, size_t index, const char *fallback)
{
    return index < call->operands.count ? call->operands.items[index] : fallback;
}

const struct command *command_find(const struct command *const *commands, const char *name)
{
    while (*commands && !text_equal((*commands)->name, name))
        commands++;
    return *commands;
}

/* Takes the option at **WORDS, and moves *WORDS on if its value is the next word. */
static bool take_option(struct invocation *call, char ***words, struct error *err)
{
    const char *word = **words;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *value = word[length] ? word + length + is_long : NULL;
    const char *typed = arena_copy(call->arena, word, length);
    const struct command_option *found = NULL;

    EACH_OPTION (option, call->command)
        if (is_long ? text_equal(option->name, typed + 2) : option->letter == word[1])
            found = option;
    call->unknown_option = found ? NULL : typed;
    if (!found)
        return error_set(err, ERROR_USAGE, "there is no option %s", text_printable(typed).s);
    if (!found->value && value)
        return error_set(err, ERROR_USAGE, "--%s takes no value", found->name);
    if (found->value && !value && (*words)[1])
        value = *++*words;
    if (found->value && (!value || !*value))
        return error_set(err, ERROR_USAGE, "--%s needs a value: %s", found->name, found->value);
    if (!found->repeats && option_given(call, found->name))
        return error_set(err, ERROR_USAGE, "--%s is given twice", found->name);

    struct strings choices = strings_split(call->arena, found->value ? found->value : "", "|");
    if (choices.count > 1 && !strings_contain(&choices, value))
        return error_set(err, ERROR_USAGE, "--%s is \"%s\", and must be one of %s", found->name,
                         text_printable(value).s, strings_join(call->arena, &choices, ", "));
    *list_push(call->arena, &call->options) = (struct given_option){found, value ? value : ""};
    return true;
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

bool command_parse(struct invocation *call, struct error *err)
{
    const struct command *command = call->command;
    bool options_ended = false;

    for (char **word = call->argv + 1; *word; word++) {
        if (options_ended || (*word)[0] != '-' || !(*word)[1]) {
            struct strings *list =
                options_ended && command->takes_trailing ? &call->trailing : &call->operands;
            *list_push(call->arena, list) = *word;
        } else if (text_equal(*word, "--")) {
            options_ended = true;
        } else if (is_help(*word)) {
            call->wants_help = true;
            return true;
        } else if (!take_option(call, &word, err)) {
            return false;
        }
    }
    if (call->operands.count < command->min_operands)
        return error_set(err, ERROR_USAGE, "%s needs %s", command->name, command->operands);
    if (call->operands.count <= command->max_operands)
        return true;
    /* It is not quoted, since it may be the value of a --bind that lacks its "=". */
    if (command->takes_trailing)
        return error_set(err, ERROR_USAGE,
                         "there is one operand too many; the application's arguments follow --");
    return error_set(err, ERROR_USAGE, "\"%s\" is one operand too many",
                     text_printable(call->operands.items[command->max_operands]).s);
}

static void print_help(const char *program, const struct command *command)
{
    AUTO_BUFFER struct buffer help = {0};

    command_help(&help, program, command);
    fputs(buffer_text(&help), stdout);
}

static bool suggest_option(const struct invocation *call, struct error *err)
{
    if (!call->unknown_option || !text_starts_with(call->unknown_option, "--"))
        return false;

    struct suggestion suggestion = {.typed = call->unknown_option + 2};
    EACH_OPTION (option, call->command) {
        struct strings choices =
            strings_split(call->arena, option->value ? option->value : "", "|");

        if (choices.count > 1 && strings_contain(&choices, suggestion.typed))
            return error_help(err, "did you mean --%s %s?", option->name, suggestion.typed);
        suggestion_consider(&suggestion, option->name);
    }
    return suggestion.best && error_help(err, "did you mean --%s?", suggestion.best);
}

static bool dispatch(const char *program, const struct command *const *commands,
                     struct invocation *call, struct error *err)
{
    const char *name = call->argv[0];
    bool wants_help = is_help(name) || text_equal(name, "help");

    if (text_equal(name, "--version") || text_equal(name, "version")) {
        printf("%s %s\n", program, HUTCH_VERSION);
        return true;
    }
    if (!name || (wants_help && !call->argv[1])) {
        command_print_overview(program, commands);
        call->status = name ? STATUS_FINE : STATUS_FAILED;
        return true;
    }
    struct suggestion suggestion = {.typed = call->argv[wants_help]};
    call->command = command_find(commands, suggestion.typed);
    if (!call->command) {
        for (; *commands; commands++)
            suggestion_consider(&suggestion, (*commands)->name);
        error_set(err, ERROR_USAGE, "there is no command %s", text_printable(suggestion.typed).s);
        return suggestion.best && error_help(err, "did you mean %s?", suggestion.best);
    }
    if (!wants_help && !command_parse(call, err))
        return suggest_option(call, err);
    if (!wants_help && !call->wants_help)
        return call->command->run(call, err);
    print_help(program, call->command);
    return true;
}

static bool prepare_process(struct error *err)
{
    /* A file that took the place of a closed stdout would get the results written into it. */
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) /* NOLINT(*-cloexec-open) */
            return error_system(err, "can't open /dev/null");
    /* An inherited SIG_IGN would discard the exit statuses of children. */
    signal(SIGCHLD, SIG_DFL);
    /* A write past `ulimit -f` is an error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    return sodium_init() >= 0 || error_set(err, ERROR_FAILED, "libsodium did not start");
}

int command_main(const char *program, const struct command *const *commands, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    struct invocation call = {.arena = &arena, .argv = argv + (argv[0] != NULL)};
    struct error err = {0};

    if (prepare_process(&err) && dispatch(program, commands, &call, &err) &&
        ((fflush(stdout) == 0 && !ferror(stdout)) || error_system(&err, "can't write to stdout")))
        return call.status;

    if (err.kind == ERROR_USAGE && !err.help[0])
        error_help(&err, "see `%s %s%s--help`", program, call.command ? call.command->name : "",
                   call.command ? " " : "");
    error_print(&err);
    if (call.command && call.command->failure_status)
        return call.command->failure_status;
    return err.kind == ERROR_UNTRUSTED ? STATUS_NO : STATUS_FAILED;
}
