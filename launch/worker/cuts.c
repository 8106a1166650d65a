/* What a client is told of a call that the host ends. The supervisor links this too. */
#include "launch/worker/protocol.h"

const struct worker_cut_reason worker_cuts[] = {
    [WORKER_CUT_TIME] = {CALL_CUT_LIMIT, "the run reached its time limit"},
    [WORKER_CUT_OUTPUT] = {CALL_CUT_LIMIT, "the run reached its output limit"},
    [WORKER_CUT_STOPPED] = {CALL_CUT_ENDED, "the run was stopped"},
    [WORKER_CUT_ENDED] = {CALL_CUT_ENDED, "the run has ended"},
    [WORKER_CUT_ROLLED_BACK] = {CALL_CUT_ROLLED_BACK, "the run was rolled back during the call"},
};
