/* Whether to try a request again, and when. */
#include "builder/fetch/retry.h"

#include "base/attributes.h"

#define DELAY_MS_MAX UINT64_C(60000)
#define DOUBLINGS_MAX 16u

struct retry_rule {
    unsigned attempts;
    uint64_t first_delay_ms;    /* each later one is twice as long */
    uint64_t asked_seconds_max; /* to a build, a server that asks for more is down */
};

/* Their waits come to under two seconds, to a minute, and to five minutes. */
static const struct retry_rule brief = {4, 250, 60};
static const struct retry_rule limited = {8, 500, 60};
static const struct retry_rule patient = {12, 500, 600};

bool retry_decide(const struct retry_case *facts, uint64_t *delay_ms_out)
{
    const struct retry_rule *rule = facts->cause == RETRY_RATE ? &limited : &brief;

    if (facts->is_patient && facts->cause != RETRY_NO_CONTACT)
        rule = &patient;
    if (facts->cause == RETRY_NEVER || facts->attempts >= rule->attempts ||
        facts->asked_seconds > rule->asked_seconds_max)
        return false;

    uint64_t own = (rule->first_delay_ms << SMALLER(facts->attempts, DOUBLINGS_MAX)) / 2;
    *delay_ms_out = LARGER(1000 * facts->asked_seconds, SMALLER(own, DELAY_MS_MAX));
    return true;
}
