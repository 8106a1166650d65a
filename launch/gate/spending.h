/* What a run has used of its caps on traffic. Its forks' gates map the same, and have no lock. */
#pragma once

#include "launch/gate/meter.h"
#include "verify/plan.h"

struct spending {
    meter_bucket rate, query_rate, bandwidth;
    _Atomic uint64_t bytes; /* moved so far, both ways */

    /* By grant. */
    meter_bucket grant_rates[PLAN_GRANTS_MAX], grant_query_rates[PLAN_GRANTS_MAX];
    _Atomic uint64_t requests[PLAN_GRANTS_MAX]; /* that have needed it */
};
