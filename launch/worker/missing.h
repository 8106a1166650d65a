/* From what a guest's kernel said that it lacks, to the feature that would supply it. */
#pragma once

#include "base/buffer.h"

/*
 * Appends a line for each kernel feature that CONSOLE shows the program to have asked for. Many
 * programs only probe, so show them just when the program has failed. The console is the guest's
 * to write: it picks lines from a fixed table, and none of its own text is passed on.
 */
void missing_features_explain(struct bytes console, struct buffer *out);
