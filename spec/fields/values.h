/* The types of a spec's single values: how each is checked, cleaned, shown and described. */
#pragma once

#include <stdint.h>

#include "spec/findings/findings.h"

/* One value on its way through a type's reader. */
struct field_reading {
    struct arena *arena;
    const struct value_type *type;
    const char *text; /* as written; the reader leaves its clean form here */
    uint64_t number;

    /* After a refusal. The problem continues `limits.memory is "256", which ...`. */
    enum rule_id rule;
    const char *problem, *help;
    const char *fix; /* text to put in its place, or NULL */
    enum fix_safety safety;
};

struct field_choice {
    const char *name, *help; /* a NULL name ends a table */
};

enum storage { STORE_TEXT, STORE_NUMBER, STORE_FLAG };

struct value_type {
    const char *noun; /* "a size" */
    bool (*read)(struct field_reading *reading);
    const char *pattern;                /* for JSON Schema; it lets through all that `read` does */
    const struct field_choice *choices; /* all that is allowed; or, beside a pattern, some of it */

    /* For names: the characters that may come first and later, and the rule in words. */
    const char *first, *later, *rule;
    size_t longest;

    /* For numbers: the exact form in JSON, and a form for people. */
    enum storage storage;
    const char *(*exact)(struct arena *arena, uint64_t number);
    const char *(*show)(struct arena *arena, uint64_t number);
};

/* Each of these is false, so that a reader can return it. */
bool reading_refuse(struct field_reading *reading, enum rule_id rule, const char *problem,
                    const char *help);
bool reading_propose(struct field_reading *reading, enum rule_id rule, const char *problem,
                     enum fix_safety safety, const char *fix);

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* A copy with its ASCII letters in one case. */
char *value_lower_case(struct arena *arena, const char *text);
char *value_upper_case(struct arena *arena, const char *text);

/* words.c */
extern const struct value_type type_text, type_line, type_script, type_flag;
extern const struct value_type type_name, type_grant_name, type_package, type_variable;
extern const struct value_type type_allowance, type_profile, type_feature;
extern const struct value_type type_installer, type_npm_package, type_module;

/* quantities.c */
extern const struct value_type type_format, type_port, type_cpus, type_size, type_speed;
extern const struct value_type type_duration, type_time_limit, type_rate, type_count;

/* paths.c */
extern const struct value_type type_guest_path, type_host_path, type_inner_path, type_bound_path;
extern const struct value_type type_exclude, type_remove;

/* addresses.c */
extern const struct value_type type_url, type_repository, type_image;
extern const struct value_type type_destination, type_request;
extern const struct value_type type_header, type_parameter, type_prefix;
