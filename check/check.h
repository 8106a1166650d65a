/* `hutch check`: the properties, the trials that try to break each, and what a trial works with. */
#pragma once

#include "base/text.h"
#include "builder/make/build.h"
#include "check/platform.h"
#include "launch/monitor/monitor.h"
#include "verify/plan.h"

/* From best to worst. A property gets the worst of its trials'. */
enum grade {
    GRADE_HOLDS,
    GRADE_EXCUSED, /* not shown, because the flags or the policy chose to do without */
    GRADE_UNTRIED, /* not shown, because the trial or its control could not be carried out */
    GRADE_FAILS,
};

/* "holds", "not shown" or "fails". */
const char *grade_verdict(enum grade grade);

struct server {
    int fd;
    const char *host;
    unsigned port;
};

/* Trials run in the check's own folder, and name all that they make relative to it. */
struct check {
    struct arena *arena;
    const struct monitor_kind *monitor;
    bool emulate;
    struct platform platform;
    struct strings fallbacks; /* those that the host's own policy accepts */
    bool has_proxy;           /* by the system's policy, where that binds the check */
    bool allows_host_steps;   /* by the system's policy */
    const char *obstacle;     /* why no probe can boot here; or NULL */

    const char *folder;
    struct secret_key key; /* the throwaway one */
    struct server granted; /* the one that the rogue's plan names */
    struct new_image plain, rogue;
    struct plan rogue_plan;
    unsigned runs;

    /* What the current trial found. */
    enum grade grade;
    const char *evidence;
};

struct trial {
    const char *name; /* NULL ends a table */
    const char *tried;

    /* Ends with trial_conclude() or trial_excuse(). After an error nothing has been shown. */
    bool (*run)(struct check *check, struct error *err);
};

/* Both are true, so that a trial can return them. The evidence reads the same either way. */
bool trial_conclude(struct check *check, bool holds, const char *format, ...) PRINTF_LIKE(3);
bool trial_excuse(struct check *check, const char *format, ...) PRINTF_LIKE(2);

/* What must work if a finding is to mean anything. False, with an error, unless IS_MET. */
#define trial_control(is_met, err, ...) \
    ((is_met) || error_set((err), ERROR_FAILED, "the control failed: " __VA_ARGS__))

struct property {
    const char *name, *claim, *enforced_by;
    const struct trial *trials;
};

#define PROPERTY_COUNT 7
extern const struct property property_isolation, property_grants, property_minimal,
    property_reproducible, property_ceilings, property_ephemeral, property_options;
extern const struct property *const properties[PROPERTY_COUNT];

struct trial_result {
    const struct trial *trial;
    enum grade grade;
    const char *evidence;
};

struct assessment {
    unsigned number; /* from 1 */
    const struct property *property;
    enum grade grade;
    struct LIST_OF(struct trial_result) results;
};

struct assessments LIST_OF(struct assessment);

/* Bit N stands for a property's trial N. */
#define ALL_TRIALS UINT32_MAX

/* Carries out the CHOSEN trials of the property at INDEX. It holds only if all are chosen. */
struct assessment property_assess(struct check *check, size_t index, uint32_t chosen);

/* 1 if anything fails; else 2 if anything went untried; else 0. */
int assessments_status(const struct assessments *assessments);
