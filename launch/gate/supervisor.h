/*
 * The gate's calls to its supervisor; protocol.h lists them. Each waits for its answer. A gate
 * whose supervisor has gone exits on the spot, since nothing can be recorded any more.
 */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"

/* Sends a JSON object of the caller's own. ANSWER_OUT may be NULL. */
MUST_USE bool supervisor_ask(struct arena *arena, const struct buffer *question,
                             const cJSON **answer_out);

/*
 * The instruction that came while the gate awaited an answer, or else the next one if IS_READABLE,
 * or NULL. The caller owns *FD_OUT: the descriptor that came with it, or -1.
 */
const cJSON *supervisor_take_instruction(struct arena *arena, bool is_readable, int *fd_out);

/* Ends an instruction. ERR is NULL if it was carried out. */
void supervisor_report(const struct error *err);
