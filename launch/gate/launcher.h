/*
 * The gate's calls to its launcher; launch/network/protocol.h lists them. Each waits for its
 * answer. A gate whose launcher has gone exits on the spot, since nothing can be recorded any more.
 */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"

/* Sends a JSON object of the caller's own. ANSWER_OUT may be NULL. */
MUST_USE bool launcher_ask(struct arena *arena, const struct buffer *question,
                           const cJSON **answer_out);

/* The order that came while the gate awaited an answer, or else the next one if IS_READABLE. */
const cJSON *launcher_take_order(struct arena *arena, bool is_readable);

/* Ends an order. ERR is NULL if it was carried out. */
void launcher_end_order(const struct error *err);
