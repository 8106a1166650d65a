/* An engine's limits for a container. */
#include "launch/oci/resources.h"

#define DEFAULT_CPU_PERIOD_US 100000

/* Engines write 0 or nothing for a limit that they don't set, and -1 for none. */
static uint64_t amount(const cJSON *group, const char *key)
{
    double value = cJSON_GetNumberValue(json_get(group, key));

    if (value < 0 || value > (double)UNITS_MAX)
        return LIMIT_NONE;
    return value >= 1 ? (uint64_t)value : 0;
}

static const char *list(const cJSON *group, const char *key)
{
    const char *text = json_text(group, key);

    return text && *text ? text : NULL;
}

struct engine_resources resources_read(const cJSON *resources)
{
    const cJSON *cpu = json_get(resources, "cpu");
    uint64_t quota = amount(cpu, "quota");
    uint64_t period = amount(cpu, "period");

    if (period == 0 || period == LIMIT_NONE)
        period = DEFAULT_CPU_PERIOD_US;
    return (struct engine_resources){
        .millicpus = quota == 0 || quota == LIMIT_NONE ? quota : LARGER(1000 * quota / period, 1),
        .memory = amount(json_get(resources, "memory"), "limit"),
        .shares = amount(cpu, "shares"),
        .cpus = list(cpu, "cpus"),
        .nodes = list(cpu, "mems"),
    };
}

struct engine_resources resources_of_config(const cJSON *config)
{
    return resources_read(json_get(json_get(config, "linux"), "resources"));
}
