/* One text for all specs with the same meaning. */
#pragma once

#include "base/buffer.h"
#include "spec/spec.h"

/* Appends the canonical form, which is a spec in JSON. */
void spec_canonical(const struct spec *spec, struct buffer *out);
