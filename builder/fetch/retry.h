/* Whether to try a request again, and when. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum retry_cause {
    RETRY_NEVER,      /* another attempt would end in the same way */
    RETRY_NO_CONTACT, /* the server was not reached, or fell silent */
    RETRY_FAULT,      /* it failed, or dropped the connection */
    RETRY_RATE,       /* it said that it limits rates */
};

struct retry_case {
    enum retry_cause cause;
    unsigned attempts;      /* that have failed */
    uint64_t asked_seconds; /* by Retry-After, or 0 */
    bool is_patient;        /* see struct http_request */
};

/* False means giving up. */
bool retry_decide(const struct retry_case *facts, uint64_t *delay_ms_out);
