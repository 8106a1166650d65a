/* Writes a plan. Its bytes are part of an image's digest, so they change only with PLAN_FORMAT. */
#include "base/json_writer.h"
#include "verify/plan_fields.h"

static bool is_set(const struct grant *grant, const struct grant_field *field)
{
    const void *member = (const char *)grant + field->offset;

    if (field->type == FIELD_NUMBER)
        return *(const uint64_t *)member;
    if (field->type == FIELD_STRINGS)
        return ((const struct strings *)member)->count;
    return field->type == FIELD_FLAG ? *(const bool *)member : *(const char *const *)member != NULL;
}

static uint64_t format_for(const struct plan *plan)
{
    LIST_EACH (grant, &plan->grants)
        for (const struct grant_field *field = grant_fields; field->key; field++)
            if (field->is_optional && is_set(grant, field))
                return PLAN_FORMAT;
    return plan->grace_ms || plan->forks || plan->has_executor || plan->writable.count ||
                   plan_workspace(plan)
               ? PLAN_FORMAT
               : 1;
}

static void write_grant(struct json_writer *json, const struct grant *grant)
{
    json_begin_object(json, NULL);
    json_put_text(json, "kind", grant_kind_name(grant->kind));
    for (const struct grant_field *field = grant_fields; field->key; field++) {
        const void *member = (const char *)grant + field->offset;
        if (!(field->kinds & 1u << grant->kind) || (field->is_optional && !is_set(grant, field)))
            continue;
        if (field->type == FIELD_NUMBER)
            json_put_number(json, field->key, *(const uint64_t *)member);
        else if (field->type == FIELD_FLAG)
            json_put_bool(json, field->key, *(const bool *)member);
        else if (field->type == FIELD_STRINGS)
            json_put_strings(json, field->key, member);
        else
            json_put_text(json, field->key, *(const char *const *)member);
    }
    json_end_object(json);
}

static void write_limits(struct json_writer *json, const struct plan *plan)
{
    const struct limits *limits = &plan->limits;

    json_begin_object(json, "limits");
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        if (limits->value[i] == LIMIT_NONE)
            json_put_text(json, limit_fields[i].key, NULL);
        else
            json_put_number(json, limit_fields[i].key, limits->value[i]);
    }
    if (plan->grace_ms)
        json_put_number(json, "grace_ms", plan->grace_ms);
    if (plan->forks)
        json_put_number(json, "forks", plan->forks);
    json_end_object(json);
}

void plan_write(const struct plan *plan, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", format_for(plan));
    json_put_text(&json, "name", plan->name);
    json_put_text(&json, "architecture", plan->architecture);
    json_put_strings(&json, "command", &plan->command);
    json_put_bool(&json, "arguments", plan->takes_arguments);
    if (plan->has_executor)
        json_put_number(&json, "executor", PLAN_EXECUTOR_VERSION);
    json_put_strings(&json, "env", &plan->env);
    json_put_text(&json, "workdir", plan->workdir);
    if (plan->writable.count)
        json_put_strings(&json, "writable", &plan->writable);
    json_put_text(&json, "kernel_profile", plan->kernel_profile);
    json_put_strings(&json, "kernel_features", &plan->kernel_features);
    write_limits(&json, plan);

    json_begin_array(&json, "grants");
    LIST_EACH (grant, &plan->grants)
        write_grant(&json, grant);
    json_end_array(&json);

    json_begin_array(&json, "bands");
    LIST_EACH (band, &plan->bands) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", band->name);
        json_put_strings(&json, "grants", &band->grants);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}
