/* The table of properties, and how trials add up to verdicts. */
#include "check/check.h"

#include <unistd.h>

#include "base/command.h"
#include "base/message.h"
#include "check/site.h"

const struct property *const properties[PROPERTY_COUNT] = {
    &property_isolation, &property_grants,    &property_minimal, &property_reproducible,
    &property_ceilings,  &property_ephemeral, &property_options,
};

const char *grade_verdict(enum grade grade)
{
    return grade == GRADE_HOLDS ? "holds" : (grade == GRADE_FAILS ? "fails" : "not shown");
}

__attribute__((format(printf, 3, 0))) static void settle(struct check *check, enum grade grade,
                                                         const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_vprintf(&text, format, arguments);
    check->grade = grade;
    check->evidence = arena_text(check->arena, buffer_text(&text));
}

bool trial_conclude(struct check *check, bool holds, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    settle(check, holds ? GRADE_HOLDS : GRADE_FAILS, format, arguments);
    va_end(arguments);
    return true;
}

bool trial_excuse(struct check *check, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    settle(check, GRADE_EXCUSED, format, arguments);
    va_end(arguments);
    return true;
}

static struct trial_result carry_out(struct check *check, const struct trial *trial)
{
    struct error err = {0};

    check->grade = GRADE_UNTRIED;
    check->evidence = "The trial came to no conclusion.";
    if (check->obstacle)
        return (struct trial_result){trial, GRADE_UNTRIED, "Not tried: no probe can boot here."};

    /* A breach that was seen stays one, whatever goes wrong afterwards. */
    if ((site_set_policy(check, NULL, &err) && trial->run(check, &err)) ||
        check->grade == GRADE_FAILS)
        return (struct trial_result){trial, check->grade, check->evidence};
    return (struct trial_result){
        trial, GRADE_UNTRIED, arena_printf(check->arena, "Nothing either way (%s).", err.message)};
}

struct assessment property_assess(struct check *check, size_t index, uint32_t chosen)
{
    const struct property *property = properties[index];
    struct assessment assessment = {.number = (unsigned)index + 1, .property = property};

    for (const struct trial *trial = property->trials; trial->name; trial++, chosen >>= 1) {
        if (!(chosen & 1)) {
            assessment.grade = LARGER(assessment.grade, GRADE_EXCUSED);
            continue;
        }
        if (message_is_terminal(STDERR_FILENO))
            message_status(
                arena_printf(check->arena, "hutch: trying %s/%s", property->name, trial->name));
        struct trial_result result = carry_out(check, trial);
        assessment.grade = LARGER(assessment.grade, result.grade);
        *list_push(check->arena, &assessment.results) = result;
    }
    message_status(NULL);
    return assessment;
}

int assessments_status(const struct assessments *assessments)
{
    enum grade worst = GRADE_HOLDS;

    LIST_EACH (assessment, assessments)
        worst = LARGER(worst, assessment->grade);
    return worst == GRADE_FAILS ? STATUS_NO
                                : (worst == GRADE_UNTRIED ? STATUS_FAILED : STATUS_FINE);
}
