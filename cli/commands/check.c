/* hutch check: tries to break each of a sandbox's seven properties on this host. */
#include "check/check.h"

#include <string.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/message.h"
#include "check/images.h"
#include "check/site.h"
#include "check/verdicts.h"
#include "verify/monitor_choice.h"

struct check_request {
    uint32_t chosen[PROPERTY_COUNT]; /* the trials of each */
    bool as_json;
};

static bool choose_trial(struct arena *arena, const struct property *property, const char *name,
                         uint32_t *chosen, struct error *err)
{
    struct strings names = {0};

    for (unsigned i = 0; property->trials[i].name; i++) {
        *list_push(arena, &names) = property->trials[i].name;
        if (text_equal(name, property->trials[i].name)) {
            *chosen |= 1U << i;
            return true;
        }
    }
    error_set(err, ERROR_USAGE, "%s has no trial \"%s\"", property->name, text_printable(name).s);
    return error_help(err, "its trials: %s", strings_join(arena, &names, ", "));
}

static bool choose(struct arena *arena, const char *operand, struct check_request *request,
                   struct error *err)
{
    const char *slash = strchr(operand, '/');
    const char *word = arena_copy(arena, operand, strcspn(operand, "/"));
    struct strings names = {0};

    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        *list_push(arena, &names) = properties[i]->name;
        if (!text_equal(word, properties[i]->name) &&
            !text_equal(word, arena_printf(arena, "%zu", i + 1)))
            continue;
        if (slash)
            return choose_trial(arena, properties[i], slash + 1, &request->chosen[i], err);
        request->chosen[i] = ALL_TRIALS;
        return true;
    }
    error_set(err, ERROR_USAGE, "there is no property \"%s\"", text_printable(word).s);
    return error_help(err, "give a number from 1 to %d, or one of: %s", PROPERTY_COUNT,
                      strings_join(arena, &names, ", "));
}

static bool print(struct buffer *text, struct error *err)
{
    bool is_printed = fd_write(STDOUT_FILENO, text->data, text->size, err) ||
                      error_wrap(err, "printing the report");

    buffer_clear(text);
    return is_printed;
}

static bool assess(struct check *check, void *context, int *status_out, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct check_request *request = context;
    bool in_colour = message_wants_colour(STDOUT_FILENO);
    struct assessments assessments = {0};

    if (!check->obstacle && !images_build(check, err))
        return false;
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        if (!request->chosen[i])
            continue;
        struct assessment assessment = property_assess(check, i, request->chosen[i]);
        *list_push(check->arena, &assessments) = assessment;
        if (!request->as_json && !check->obstacle)
            verdicts_put_property(&assessment, in_colour, &text);
        if (!print(&text, err))
            return false;
    }
    if (request->as_json)
        verdicts_put_json(check, &assessments, &text);
    else
        verdicts_put_summary(check, &assessments, in_colour, &text);
    *status_out = assessments_status(&assessments);
    return print(&text, err) &&
           (!check->obstacle ||
            error_set(err, ERROR_FAILED, "no probe can boot here: %s", check->obstacle));
}

static bool run(struct invocation *call, struct error *err)
{
    struct check check = {.arena = call->arena, .emulate = option_given(call, "emulate")};
    struct check_request request = {.as_json = option_wants_json(call)};

    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        request.chosen[i] = call->operands.count == 0 ? ALL_TRIALS : 0;
    LIST_EACH (word, &call->operands)
        if (!choose(call->arena, *word, &request, err))
            return false;
    return site_consult_host(&check, option_value(call, "monitor"), err) &&
           site_visit(&check, assess, &request, &call->status, err);
}

static const struct command_option options[] = {
    OPTION_MONITOR("boot the probes on this monitor, as `run` would"),
    {.name = "emulate", .help = "boot without KVM, which leaves isolation not shown"},
    OPTION_FORMAT_JSON,
    {0},
};

const struct command command_check = {
    .name = "check",
    .group = GROUP_HOST,
    .summary = "try to break the sandbox's seven properties on this host",
    .operands = "[PROPERTY[/TRIAL]...]",
    .description =
        "Builds hostile probes, runs them through the ordinary launcher against canaries\n"
        "of its own, and says of each property whether it holds, fails or is not shown.\n"
        "The properties are isolation, grants, minimal, reproducible, ceilings, ephemeral\n"
        "and options, or 1 to 7. The status is 1 if one fails, and 2 if a trial could not\n"
        "be carried out. Your keys, policy and state are left alone.",
    .examples = "hutch check\n"
                "hutch check --emulate --format json grants ceilings/time",
    .options = options,
    .max_operands = SIZE_MAX,
    .run = run,
};
